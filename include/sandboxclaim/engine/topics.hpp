#pragma once

#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/provenance.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <boost/container_hash/hash.hpp>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

/// Topics are told apart by hash. A collision costs one needless step.
using topic_hash = std::size_t;

inline topic_hash hash_of(const std::string& name) {
    return std::hash<std::string>()(name);
}

inline topic_hash hash_of(const object_key& key) {
    auto hash = static_cast<topic_hash>(key.type);
    boost::hash_combine(hash, hash_of(key.namespace_));
    boost::hash_combine(hash, hash_of(key.name));
    return hash;
}

}  // namespace sandboxclaim

/// A topic names a group of objects. The store is indexed by topic, and a task is woken by a change to any object or
/// topic that it read.
namespace sandboxclaim::topic {

inline std::string session(const object_key& runtime, std::string_view session_id) {
    return fmt::format("session/{}/{}/{}", runtime.namespace_, runtime.name, session_id);
}

inline std::string pods(std::string_view namespace_, std::string_view claim) {
    return fmt::format("pods/{}/{}", namespace_, claim);
}

/// Policies that select one sandbox id or, with none, might select any pod.
inline std::string policies(std::string_view namespace_, std::string_view sandbox_id) {
    return fmt::format("policies/{}/{}", namespace_, sandbox_id);
}

/// Those of the latter whose selector has this as its first label or, with an empty key, has none.
inline std::string policies_by_label(std::string_view namespace_, std::string_view key, std::string_view value) {
    return fmt::format("labelled/{}/{}={}", namespace_, key, value);
}

inline std::string owners(std::string_view namespace_) {
    return fmt::format("owners/{}", namespace_);
}

inline std::string runtimes_like(const agent_runtime& runtime) {
    return fmt::format("runtimes/{}/{}", runtime.metadata.namespace_, runtime.spec.pod_overrides.service_account_name);
}

/// Claims that mount this shared directory.
inline std::string mounts(std::string_view namespace_, std::string_view path) {
    return fmt::format("mounts/{}/{}", namespace_, path);
}

/// Claims that mount a configured directory below this one.
inline std::string mounts_below(std::string_view namespace_, std::string_view path) {
    return fmt::format("below/{}/{}", namespace_, path);
}

/// Claims that are settling, and have this directory or target.
inline std::string settling(std::string_view namespace_, std::string_view path) {
    return fmt::format("settling/{}/{}", namespace_, path);
}

/// Claims with this target that have been released, and are still in their grace.
inline std::string released(std::string_view namespace_, std::string_view target) {
    return fmt::format("released/{}/{}", namespace_, target);
}

/// Claims with a mount or a target, from their first binding until they have settled.
inline std::string work(std::string_view namespace_) {
    return fmt::format("work/{}", namespace_);
}

/// Claims, or the Deployments of proxies and volume agents, that wait for room in a ResourceQuota.
inline std::string over_quota(resource type, std::string_view namespace_) {
    return fmt::format("quota/{}/{}", static_cast<int>(type), namespace_);
}

/// Indexes nothing, and changes with the daemon's certificates.
inline std::string authority() {
    return "authority";
}

/// These two index nothing. One changes with the state of a runtime's spares, and one with the claims that have slots.
inline std::string spares(const object_key& runtime) {
    return fmt::format("spares/{}/{}", runtime.namespace_, runtime.name);
}

inline std::string slots(const object_key& runtime) {
    return fmt::format("slots/{}/{}", runtime.namespace_, runtime.name);
}

inline std::string registries(std::string_view namespace_) {
    return fmt::format("registries/{}", namespace_);
}

inline std::string ended_records(std::string_view namespace_) {
    return fmt::format("ended/{}", namespace_);
}

/// Admission policies that concern claims.
inline std::string claim_policies() {
    return "claim-policies";
}

inline std::string bindings(std::string_view policy) {
    return fmt::format("bindings/{}", policy);
}

inline std::vector<std::string> groups_of(const sandbox_claim& claim) {
    const std::string& namespace_ = claim.metadata.namespace_;
    std::vector<std::string> groups{session(claim.runtime_key(), claim.spec.session_id)};
    if (waits_for_quota(claim)) groups.push_back(over_quota(resource::claim, namespace_));
    if (!claim.spec.has_lasting_files()) return groups;
    if (claim.ever_bound() && !claim.settled()) groups.push_back(work(namespace_));
    const std::string directory = directory_of(claim);
    if (claim.spec.shared_mount()) groups.push_back(mounts(namespace_, directory));
    if (claim.spec.configured_mount()) {
        for (const std::string_view above : ancestors_of(directory)) groups.push_back(mounts_below(namespace_, above));
    }
    const std::string& target = claim.spec.target_path;
    if (claim.live() && claim.status.release_at && !target.empty()) groups.push_back(released(namespace_, target));
    if (!claim.settling()) return groups;
    groups.push_back(settling(namespace_, directory));
    if (!target.empty() && target != directory) groups.push_back(settling(namespace_, target));
    return groups;
}

inline std::vector<std::string> groups_of(const k8s::network_policy& policy) {
    const std::string& namespace_ = policy.metadata.namespace_;
    const string_map& wanted = policy.spec.pod_selector.match_labels;
    if (const std::string_view id = value_at(wanted, label::sandbox_id); !id.empty()) return {policies(namespace_, id)};
    return {policies(namespace_, ""),
            wanted.empty() ? policies_by_label(namespace_, "", "")
                           : policies_by_label(namespace_, wanted.begin()->first, wanted.begin()->second)};
}

inline std::vector<std::string> groups_of(resource type, const api_object* object) {
    if (!object) return {};
    const std::string& namespace_ = object->metadata.namespace_;
    switch (type) {
        case resource::claim: return groups_of(*as<sandbox_claim>(object));
        case resource::pod:
            return {pods(
                namespace_,
                claim_of_sandbox(object->metadata.name).value_or(value_at(object->metadata.labels, label::claim)))};
        case resource::deployment:
            if (!waits_for_quota(*as<k8s::deployment>(object)) || claim_of_sandbox(object->metadata.name)) return {};
            return {over_quota(type, namespace_)};
        case resource::network_policy: return groups_of(*as<k8s::network_policy>(object));
        case resource::workspace: return {owners(as<team_workspace>(object)->spec.namespace_.name)};
        case resource::runtime: return {runtimes_like(*as<agent_runtime>(object))};
        case resource::registry: return {registries(namespace_)};
        case resource::ended_record: return {ended_records(namespace_)};
        case resource::policy_binding: return {bindings(as<k8s::policy_binding>(object)->spec.policy_name)};
        case resource::admission_policy:
            if (concerns_claims(*as<k8s::admission_policy>(object))) return {claim_policies()};
            return {};
        default: return {};
    }
}

}  // namespace sandboxclaim::topic
