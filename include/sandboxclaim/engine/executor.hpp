#pragma once

#include <sandboxclaim/engine/census.hpp>
#include <sandboxclaim/engine/confirmer.hpp>
#include <sandboxclaim/engine/seal.hpp>
#include <sandboxclaim/machine/plan.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <variant>

namespace sandboxclaim {

/// Carries out one action through its port. The answer never comes inside `perform`.
class executor {
public:
    using handler = std::function<void(const action_reply&)>;

    executor(environment& world, store& objects, watch_set& watches)
        : world_(world), gateway_(world, objects, watches), confirmer_(world, gateway_) {}

    /// A write does not leave after `not_after`.
    void perform(action next, lane_id lane, instant not_after, const handler& on_reply) {
        if (auto* request = std::get_if<cluster_request>(&next)) {
            request->not_after = not_after;
            if (request->action == verb::create) seal(world_, *request);
            send(std::move(*request), on_reply);
        } else if (const auto* read = std::get_if<confirm>(&next)) {
            confirmer_.read(lane, read->key, [on_reply](const cluster_reply& reply) { on_reply({reply}); });
        } else if (const auto* query = std::get_if<session_query>(&next)) {
            world_.sessions()->is_gone(*query, world_.guarded([on_reply](bool gone) { on_reply({{}, {}, gone}); }));
        } else {
            run_job(std::get<volume_request>(std::move(next)), on_reply);
        }
    }

private:
    void send(cluster_request request, const handler& on_reply) {
        // What we wrote comes back through the store, and a sandbox's objects are large.
        const bool echoes = request.action != verb::get && request.action != verb::list &&
                            request.key.type != resource::claim && request.key.type != resource::lease;
        gateway::handler then = [this, key = request.key, echoes, on_reply](const cluster_reply& reply) {
            if (echoes && reply.result == outcome::ok) {
                on_reply({{outcome::ok}, {}, false, world_.now()});
                return;
            }
            const bool routine = reply.result == outcome::conflict || reply.result == outcome::already_exists ||
                                 reply.result == outcome::not_found;
            if (reply.result != outcome::ok) {
                world_.log({routine ? log_level::debug : log_level::warning,
                            "request failed",
                            {{"object", to_string(key)}, {"cause", reply.message}}});
            }
            on_reply({reply, {}, false, world_.now()});
        };
        gateway_.write(std::move(request), std::move(then));
    }

    void run_job(volume_request request, const handler& on_reply) {
        const std::uint64_t id = ++last_job_;
        const bool promotes = std::holds_alternative<job::promote>(request.job);
        const auto finish = [this, id, on_reply, promotes,
                             namespace_ = request.volume.namespace_](const volume_reply& reply) {
            const auto deadline = deadlines_.extract(id);
            if (!deadline) return;
            if (world_.meter()) measure_job(world_.meter(), namespace_, promotes, reply);
            // Only a failure that may pass makes the task wait before it goes on.
            const bool passing = reply.may_pass();
            if (passing)
                world_.log(
                    {log_level::warning, "file work failed", {{"namespace", namespace_}, {"cause", reply.message}}});
            const outcome failure = passing ? outcome::unavailable : outcome::rejected;
            on_reply(
                {{.result = reply.ok() ? outcome::ok : failure, .message = reply.message}, reply, false, world_.now()});
        };
        const duration limit = patience_for(request);
        deadlines_[id] = world_.clock().call_at(world_.now() + limit, [finish, limit] {
            finish({volume_outcome::overdue, "the content volume has not answered in " + format_go_duration(limit)});
        });
        world_.volume()->perform(std::move(request), world_.guarded(finish));
    }

    environment& world_;
    gateway gateway_;
    confirmer confirmer_;
    std::map<std::uint64_t, subscription> deadlines_;
    std::uint64_t last_job_ = 0;
};

}  // namespace sandboxclaim
