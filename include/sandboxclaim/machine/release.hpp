#pragma once

#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/policy/lifetime.hpp>

#include <optional>
#include <utility>

namespace sandboxclaim {

class release_machine {
public:
    release_machine(service_account caller, release_call call)
        : talk_(std::move(caller), call.agent_runtime), call_(std::move(call)) {}

    const dialogue& talk() const { return talk_; }
    const release_call& call() const { return call_; }

    void record(const action& done, const cluster_reply& reply) { talk_.record(done, reply); }

    plan step(const call_observation& seen, instant now) const {
        if (auto refused = talk_.screen(seen)) return std::move(*refused);
        plan next;
        for (const sandbox_claim* claim : seen.session) {
            if (call_.handle && claim->spec.handle != *call_.handle) continue;
            auto request = release(*claim, now, settings_of(seen.runtime));
            if (!request) request = talk_.second_look(seen, *claim);
            if (request) next.actions.emplace_back(std::move(*request));
        }
        return answering(talk_.in_turn(std::move(next), call_.session_id), no_content());
    }

private:
    std::optional<cluster_request> release(const sandbox_claim& claim, instant now,
                                           const sandbox_settings& limits) const {
        if (call_.immediate) return remove_request(resource::claim, claim, remove_if::same_object);
        // It has no files to come back to, and would take the next slot for a conversation that is over.
        if (!call_.cancel && !claim.ever_bound()) return remove_request(resource::claim, claim, remove_if::unchanged);

        claim_status status = claim.status;
        if (call_.cancel) {
            status.release_at.reset();
        } else if (!status.release_at) {
            status.release_at = release_deadline(claim.spec, now, limits);
        }
        return status == claim.status ? std::nullopt : std::optional(status_request(claim, status));
    }

    dialogue talk_;
    release_call call_;
};

}  // namespace sandboxclaim
