#pragma once

#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <cstddef>
#include <vector>

namespace sandboxclaim {

/// A runtime, and what it refers to. Null means that the object was not found.
struct runtime_context {
    const agent_runtime* runtime{};
    const tool_registry* registry{};
    /// The owner of the runtime's namespace.
    const team_workspace* workspace{};
};

/// Everything that a decision about one claim rests on. It borrows from the store, for one step.
struct claim_observation : runtime_context {
    const settings* install{};
    bool has_volume_port{};

    const sandbox_claim* claim{};
    const sandbox_class* offered{};
    const api_object* content_volume{};
    service_map allowed_services{};

    sandbox_objects objects{};
    const k8s::network_policy* baseline{};
    /// Policies of the namespace, other than ours, that might select the sandbox.
    std::vector<const k8s::network_policy*> other_policies{};

    /// The claim has a slot, though its phase may not show that yet.
    bool admitted{};
    /// Until then: the live claims of its session, in order of precedence.
    std::vector<const sandbox_claim*> session{};
};

/// Everything that the answer to one call rests on.
struct call_observation : runtime_context {
    /// How many runtimes of the namespace name the same ServiceAccount in `podOverrides`, or like this one name none.
    std::size_t runtimes_alike{};

    /// The session's live claims in order of precedence, and its Failed ones.
    std::vector<const sandbox_claim*> session{};
    std::vector<const sandbox_claim*> failed{};

    /// The live claim for an acquire's handle, or the claim that a touch names.
    const sandbox_claim* claim{};
    const sandbox_class* offered{};
    sandbox_objects objects{};
    /// Other acquires of this process that wait for the same handle.
    std::size_t other_waiters{};
};

}  // namespace sandboxclaim
