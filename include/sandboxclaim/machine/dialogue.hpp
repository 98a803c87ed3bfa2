#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/runtime_checks.hpp>

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// What every call of the Sandbox API shares: who is asking, and how it is refused.
///
/// A call's machine has `step(observation, now)`, which may be asked again at any time and whose plan may be
/// dropped, and `record(action, reply)`, which hears how each action went.
class dialogue {
public:
    dialogue(service_account caller, std::string runtime) : caller_(std::move(caller)), runtime_(std::move(runtime)) {}

    const std::string& caller_namespace() const { return caller_.namespace_; }
    object_key runtime_key() const { return {resource::runtime, caller_.namespace_, runtime_}; }

    void record(const action& done, const cluster_reply& reply) {
        confirmed_.record(done, reply);
        const auto* request = std::get_if<cluster_request>(&done);
        if (!request) return;
        if (request->key.type == resource::claim && !reply.body.empty()) {
            fetched_.push_back(decode<api_object>(reply.body).metadata.uid);
        }
        if (reply.result != outcome::rejected) return;
        rejection_ = refusal{is_quota_message(reply.message) ? reason::quota_exceeded : reason::objects_rejected,
                             "the API server refused: " + reply.message};
    }

    /// Ends the call unless it comes from the runtime's own ServiceAccount, or if the cluster has refused it.
    std::optional<plan> screen(const call_observation& seen) const {
        if (auto refused = check_caller(caller_, runtime_, seen.runtime, seen.workspace)) {
            std::vector<object_key> basis{runtime_key()};
            if (seen.runtime && seen.runtime->spec.pod_overrides.service_account_name.empty()) {
                basis.push_back({resource::workspace});
            }
            return refuse(seen, *refused, basis);
        }
        return rejection_ ? std::optional(refuse(seen, *rejection_)) : std::nullopt;
    }

    /// As `screen`, for a call that names a claim: it must be the runtime's, and live.
    std::optional<plan> screen_for_claim(const call_observation& seen, const object_key& key) const {
        if (auto refused = screen(seen)) return refused;
        const std::string named = to_string(key);
        if (!seen.claim) return refuse(seen, {reason::unknown_sandbox, named + " does not exist"}, {key});
        const sandbox_claim& claim = *seen.claim;
        if (claim.runtime_key() != runtime_key())
            return refuse(seen, {reason::wrong_caller, named + " belongs to another runtime"});
        if (claim.live()) return std::nullopt;
        const std::string how = claim.deleting() ? " is being deleted" : " has failed: " + claim.ready().message;
        return refuse(seen, {reason::sandbox_ended, named + how});
    }

    std::optional<plan> confirming(const std::vector<object_key>& basis) const { return confirmed_.owed(basis); }

    /// Refuses once the API server has confirmed the objects in `basis`.
    plan refuse(const call_observation& seen, const refusal& refused, const std::vector<object_key>& basis = {}) const {
        if (auto reads = confirming(basis)) return std::move(*reads);
        plan next{.reply = to_reply(refused)};
        if (seen.runtime) next.notices.push_back(notice_of(resource::runtime, *seen.runtime, refused));
        return next;
    }

    /// As `refuse`, where the refusal rests on claims that another replica may have just ended.
    plan refuse_by_claims(const call_observation& seen, const refusal& refused,
                          const std::vector<const sandbox_claim*>& claims) const {
        std::vector<object_key> basis;
        if (seen.install->replicated()) std::ranges::transform(claims, std::back_inserter(basis), &sandbox_claim::key);
        return refuse(seen, refused, basis);
    }

    /// A claim that seems to need no write may have been released, renewed or deleted through another replica. This is
    /// the read that tells, unless the call has had the claim from the API server already.
    std::optional<cluster_request> second_look(const call_observation& seen, const sandbox_claim& claim) const {
        if (!seen.install->replicated() || std::ranges::contains(fetched_, claim.metadata.uid)) return std::nullopt;
        return cluster_request{verb::get, claim.key()};
    }

    /// The plan that records a use of the claim, as `status` has it. It is empty when the use is on record.
    plan use(const call_observation& seen, const sandbox_claim& claim, const claim_status& status) const {
        if (status != claim.status) return in_turn({.actions = {status_request(claim, status)}}, claim.spec.session_id);
        auto read = second_look(seen, claim);
        return read ? plan{.actions = {std::move(*read)}} : plan{};
    }

    plan in_turn(plan next, const std::string& session) const {
        if (!next.actions.empty()) next.lock = session_lock(runtime_key(), session);
        return next;
    }

private:
    service_account caller_;
    std::string runtime_;
    confirmations confirmed_;
    /// The UIDs of the claims that replies have held.
    std::vector<std::string> fetched_;
    verdict rejection_;
};

/// Has a plan of requests end the call. One that reads cannot, since what it finds may change the answer.
inline plan answering(plan next, api_reply reply) {
    const auto reads = [](const action& one) { return std::get<cluster_request>(one).action == verb::get; };
    if (std::ranges::none_of(next.actions, reads)) next.reply = std::move(reply);
    return next;
}

inline api_reply no_content() {
    return {.status = 204};
}

}  // namespace sandboxclaim
