#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/model/decode_object.hpp>

#include <string>

/// A seal tells the leader that another replica created a claim, which spares it a fresh read of the admission policy.
/// It grants nothing: the policy must still be in force as far as the watches know.
namespace sandboxclaim {

/// Empty where there can be none. It names one spare, and a spare is handed out once, so a copy is of no use.
inline std::string seal_of(const environment& world, const sandbox_claim& claim) {
    const std::string& secret = world.install().lease_uid;
    if (!claim.warm() || !claim.spec.needs_proof() || secret.empty() || !world.crypto()) return {};
    return world.crypto()->sha256(
        fmt::format("{} {} {}", to_string(claim.key()), json::serialize(encode(claim.spec)), secret));
}

inline bool is_sealed(const environment& world, const sandbox_claim& claim) {
    const std::string_view found = value_at(claim.metadata.annotations, annotation::seal);
    return !found.empty() && found == seal_of(world, claim);
}

/// Seals the claim that `create` makes, if it is one that can be.
inline void seal(const environment& world, cluster_request& create) {
    if (world.install().leads || create.key.type != resource::claim || create.key.name.empty()) return;
    const std::string made = seal_of(world, decode<sandbox_claim>(create.body));
    if (!made.empty()) create.body["metadata"].as_object()["annotations"] = json::object{{annotation::seal, made}};
}

}  // namespace sandboxclaim
