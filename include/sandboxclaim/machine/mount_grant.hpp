#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/policy/provenance.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What an acquire may conclude from the claims and records that it finds for its handle.
namespace sandboxclaim {

inline const std::vector<object_key>& policy_collections() {
    static const std::vector<object_key> keys{{resource::admission_policy}, {resource::policy_binding}};
    return keys;
}

/// A mount passes from a claim to a caller or a replacement only if the daemon wrote that claim.
inline refusal foreign_mount(const sandbox_claim& claim) {
    return {reason::mount_not_granted,
            fmt::format("{} mounts role {}, and nothing shows that the daemon wrote it; delete it",
                        to_string(claim.key()), claim.spec.role())};
}

inline verdict check_redeclaration(const sandbox_claim& claim, const claim_spec& wanted) {
    if (same_mount(claim.spec, wanted)) return std::nullopt;
    return refusal{reason::declaration_mismatch,
                   fmt::format("{} holds this handle with {}; release it first", to_string(claim.key()),
                               claim.spec.role() == wanted.role() ? "another id, directory or user"
                                                                  : fmt::format("role {}", claim.spec.role()))};
}

/// Refuses to give a handle something else, unasked, in place of a mount that has ended.
inline verdict check_not_ended(const claim_spec& wanted, const call_observation& seen) {
    std::string_view role = seen.ended ? seen.ended->data.role : wanted.role();
    // Its record may not be written yet.
    for (const sandbox_claim* going : seen.deleting) {
        if (going->spec.handle == wanted.handle && going->has_finalizer() && going->spec.shared_mount()) {
            role = going->spec.role();
        }
    }
    if (role == wanted.role()) return std::nullopt;
    return refusal{reason::sandbox_ended,
                   fmt::format("the sandbox for handle {} mounted role {} and has ended; declare a mount again",
                               wanted.handle, role)};
}

/// Whether `old`, of the session that a declaration replaces, is to go in favour of `claim`.
inline bool is_superseded(const sandbox_claim& old, const sandbox_claim& claim) {
    return &old != &claim && old.spec.configured_mount() && old.written_by_operator() &&
           same_mount(old.spec, claim.spec);
}

}  // namespace sandboxclaim
