#pragma once

#include <sandboxclaim/machine/build_memory.hpp>
#include <sandboxclaim/machine/sync_status.hpp>
#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/readiness.hpp>

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>

namespace sandboxclaim {

/// What replies have told us about a claim that no watch shows. Losing it costs only a repeated request.
struct reconcile_memory {
    confirmations confirmed{};
    build_memory build{};
    /// The API server's words, if it refused the last write.
    std::optional<std::string> rejection{};
    /// Set if its start is a silent one, for which it has matched its registry.
    std::optional<instant> silent_until{};

    /// The last look at the mounted directory.
    instant inspected_at = instant::min();
    volume_outcome inspected{};

    /// When the claim was first seen to have ended. After an outage that is later than its end.
    std::optional<instant> ended_at{};
    /// The promotion before a reap or, once the claim has ended, the last job on its directory.
    /// Apart, because it is large and few claims have one.
    std::shared_ptr<const sync_attempt> attempt{};
    int attempts{};
    bool pod_outlived_attempt{};
    /// What the API server last said of the pods of a claim that has ended, and when.
    bool pods_stopped{};
    instant pods_listed_at = instant::min();
    bool ended_record_exists{};
    std::optional<std::string> ended_record_failure{};
    /// The sandbox ids of released claims whose promotion has been tried, for this claim to start from.
    std::set<std::string> taken_up{};

    /// Comes before each step.
    void notice_claim(const sandbox_claim& claim, instant now) {
        sandbox_id_ = claim.sandbox_id();
        if (ended_at) return;
        if (!claim.live()) ended_at = now;
        // A use since the promotion may have changed the files.
        const std::pair present{claim.status.last_used_at, claim.status.release_at};
        if (std::exchange(deadlines_, present) == present && !ended_at) return;
        attempt.reset();
        attempts = 0;
        confirmed = {};
    }

    void record(const action& done, const action_reply& reply) {
        confirmed.record(done, reply);
        build.record(done, reply);
        if (const auto* request = std::get_if<volume_request>(&done)) record_job(*request, reply);
        const auto* request = std::get_if<cluster_request>(&done);
        if (!request) return;
        rejection = reply.result == outcome::rejected ? std::optional(reply.message) : std::nullopt;
        const resource type = request->key.type;
        if (request->action == verb::list) record_pods(reply);
        if (type == resource::ended_record) {
            ended_record_exists = reply.result == outcome::already_exists;
            ended_record_failure = reply.result == outcome::ok ? std::nullopt : std::optional(reply.message);
        }
    }

private:
    void record_job(const volume_request& request, const action_reply& reply) {
        const auto* promoted = std::get_if<job::promote>(&request.job);
        if (std::holds_alternative<job::prepare>(request.job)) return;
        if (std::holds_alternative<job::inspect>(request.job)) {
            inspected_at = reply.at;
            inspected = reply.files.result;
        } else if (promoted && promoted->work.sandbox_id != sandbox_id_) {
            taken_up.insert(promoted->work.sandbox_id);
        } else {
            attempt = std::make_shared<sync_attempt>(sync_attempt{reply.files, reply.at});
            ++attempts;
            pod_outlived_attempt = promoted && promoted->when == job::occasion::ending;
        }
    }

    void record_pods(const action_reply& reply) {
        if (reply.result != outcome::ok) return;
        pods_stopped = std::ranges::all_of(decode<k8s::pod_page>(reply.body).items, &k8s::pod::stopped);
        pods_listed_at = reply.at;
    }

    std::pair<std::optional<instant>, std::optional<instant>> deadlines_;
    std::string sandbox_id_;
};

}  // namespace sandboxclaim
