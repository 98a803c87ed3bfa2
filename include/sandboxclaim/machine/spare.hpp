#pragma once

#include <sandboxclaim/machine/build.hpp>
#include <sandboxclaim/policy/spares.hpp>

#include <string>
#include <utility>

namespace sandboxclaim {

/// The claim that a spare is for, as far as it is known. Having no UID is what tells it from a real one.
inline sandbox_claim stand_in(const agent_runtime& runtime, const class_reference& offered, const std::string& name,
                              const spare_mark& mark) {
    sandbox_claim claim;
    claim.metadata = {.name = name,
                      .namespace_ = runtime.metadata.namespace_,
                      .annotations = {{annotation::spare, mark.text()}},
                      .owner_references = {reference_to(resource::runtime, runtime)}};
    claim.spec = {.agent_runtime_ref = {runtime.metadata.name}, .class_ref = offered, .sandbox_id = mark.sandbox_id};
    return claim;
}

/// Deletes what the runtime owns of a sandbox. The policy is what makes a spare of it, so that goes first if it may
/// have been used. Otherwise it goes last, so that the spare counts until its pod has been deleted.
inline plan remove_spare(const sandbox_objects& found, bool maybe_used) {
    plan next;
    for (const auto& [type, object] : found.named()) {
        if (!object || object->deleting() || !spare_owner(*object)) continue;
        next.actions.emplace_back(remove_request(type, *object, remove_if::unchanged));
    }
    if (!maybe_used) std::ranges::reverse(next.actions);
    return next;
}

/// Builds or repairs a spare. One that cannot be what its class asks for has to go.
inline result<plan> keep_spare(const claim_observation& seen, instant now) {
    const auto wanted = draw_blueprint(seen);
    if (!wanted) return wanted.error();
    construction work = build_sandbox(seen, *wanted, now);
    return plan{.actions = std::move(work.actions),
                .together = work.together,
                .ends_in_pair = work.ends_in_pair,
                .wake_at = work.wake_at,
                .lock = std::move(work.lock)};
}

}  // namespace sandboxclaim
