#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/policy/declaration.hpp>

#include <chrono>

namespace sandboxclaim {

/// In a rush, a claim may be built with no status, and go straight to `Bound`. That saves a sixth of its writes. Its
/// NetworkPolicy, which is stored before its pod is asked for, shows the next leader that it has a slot.
inline constexpr duration longest_silence = std::chrono::seconds(2);

inline bool matches_registry(const claim_observation& seen) {
    if (!seen.runtime) return false;
    const claim_spec& spec = seen.claim->spec;
    const auto declared = declared_spec(*seen.runtime, seen.registry, spec.session_id, spec.handle, seen.offered);
    return declared && matches_declared(spec, *declared);
}

/// Not where `Pending` records who wrote the claim, nor before a job on the volume, which may outlast the silence.
inline bool may_start_silently(const claim_observation& seen) {
    const sandbox_claim& claim = *seen.claim;
    return seen.admitted && !claim.status.phase && !claim.warm() && !claim.spec.needs_proof() && seen.offered &&
           !(seen.offered->spec.filesystem.workspace && seen.install->has_volume_port) &&
           claim.metadata.generation.value_or(1) <= 1 && matches_registry(seen);
}

}  // namespace sandboxclaim
