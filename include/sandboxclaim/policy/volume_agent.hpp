#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace sandboxclaim {

inline constexpr int volume_agent_port = 8444;
inline constexpr const char* volume_agent_component = "volume-agent";

inline object_key volume_agent_key(resource type, const std::string& namespace_) {
    return {type, namespace_, "sandboxclaim-volume-agent"};
}

/// The name in its certificate, which so is of no use in another namespace.
inline std::string volume_agent_host(std::string_view namespace_) {
    return fmt::format("{}.volume-agent.sandboxclaim", namespace_);
}

/// What one namespace has of a content volume and of the pod that works on it. Any of them may be null.
struct volume_agent_objects {
    const team_workspace* workspace{};
    const api_object* content{};
    const k8s::deployment* deployment{};
    std::vector<const k8s::pod*> pods{};

    /// Null unless the namespace has storage.
    const workspace_storage* storage() const { return workspace ? workspace->storage() : nullptr; }
};

/// Where the agent listens. Once storage is off, whichever is left serves the claims that are ending.
inline result<std::string> find_volume_agent(const volume_agent_objects& found) {
    std::vector<const k8s::pod*> pods = found.pods;
    std::erase_if(pods, [&](const k8s::pod* pod) {
        return pod->deleting() || value_at(pod->metadata.labels, label::component) != volume_agent_component ||
               (found.storage() &&
                value_at(pod->metadata.annotations, annotation::volume) != content_volume_key(*found.workspace).name);
    });
    // The older of two is about to go.
    std::ranges::sort(pods, std::greater(), [](const k8s::pod* pod) { return pod->metadata.creation_timestamp; });
    for (const k8s::pod* pod : pods) {
        if (pod->ready() && !pod->status.pod_ip.empty()) return address_of(pod->status.pod_ip, volume_agent_port);
    }
    if (const verdict trouble = workload_trouble(pods, found.deployment)) {
        return refusal{reason::waiting_for_storage, fmt::format("the namespace's volume agent is not ready ({}): {}",
                                                                name_of(trouble->why), trouble->message)};
    }
    return refusal{reason::starting, "waiting for the namespace's volume agent to be ready"};
}

}  // namespace sandboxclaim
