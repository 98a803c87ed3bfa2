#pragma once

#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/policy/lifetime.hpp>

#include <utility>

namespace sandboxclaim {

/// Records a use of the claim, if a write is due.
inline plan renewal(const sandbox_claim& claim, instant now, const sandbox_settings& limits) {
    const claim_status status = renewed(claim.status, now, limits);
    return status == claim.status ? plan{} : plan{.actions = {status_request(claim, status)}};
}

class touch_machine {
public:
    touch_machine(service_account caller, touch_call call)
        : talk_(std::move(caller), call.agent_runtime), call_(std::move(call)) {}

    const dialogue& talk() const { return talk_; }
    object_key claim_key() const { return {resource::claim, talk_.caller_namespace(), call_.claim}; }

    void record(const action& done, const cluster_reply& reply) { talk_.record(done, reply); }

    plan step(const call_observation& seen, instant now) const {
        if (auto refused = talk_.screen_for_claim(seen, claim_key())) return std::move(*refused);
        const sandbox_claim& claim = *seen.claim;
        plan next = renewal(claim, now, settings_of(seen.runtime));
        next.reply = no_content();
        return talk_.in_turn(std::move(next), claim.spec.session_id);
    }

private:
    dialogue talk_;
    touch_call call_;
};

}  // namespace sandboxclaim
