#pragma once

#include <sandboxclaim/machine/build.hpp>

#include <optional>
#include <string>
#include <utility>

/// What a sandbox's objects need when no claim looks after them.
namespace sandboxclaim {

/// The claim that a workload, Service or NetworkPolicy was made for, if the garbage collector no longer knows.
inline std::optional<object_key> disowned_by(const api_object& object) {
    const std::string_view claim = value_at(object.metadata.labels, label::claim);
    const bool ours = is_managed(object) && is_object_name(claim) &&
                      (object.metadata.name == sandbox_name_of(claim) || object.metadata.name == proxy_name_of(claim));
    if (!ours || !object.metadata.owner_references.empty() || object.deleting()) return std::nullopt;
    return object_key{resource::claim, object.metadata.namespace_, std::string(claim)};
}

/// Removes it once its claim has gone, since it would run outside every limit. `claim` is null if none has that name.
inline plan clear_orphan(resource type, const api_object& object, const sandbox_claim* claim,
                         const confirmations& confirmed) {
    const auto owner = disowned_by(object);
    if (!owner || (claim && belongs_to(object, *claim))) return {};
    return confirmed.owed({*owner}).value_or(plan{.actions = {remove_request(type, object, remove_if::unchanged)}});
}

/// A pod can outlive its claim's own policy, so the baseline is needed for as long as there is one.
inline plan keep_baseline(const std::string& namespace_, const k8s::network_policy* found) {
    auto write = baseline_request(namespace_, found);
    if (!write) return {};
    std::string lock = to_string(write->key);
    return {.actions = {std::move(*write)}, .lock = std::move(lock)};
}

}  // namespace sandboxclaim
