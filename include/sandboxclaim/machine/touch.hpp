#pragma once

#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/policy/lifetime.hpp>

#include <utility>

namespace sandboxclaim {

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
        return answering(talk_.use(seen, claim, renewed(claim.status, now, settings_of(seen.runtime))), no_content());
    }

private:
    dialogue talk_;
    touch_call call_;
};

}  // namespace sandboxclaim
