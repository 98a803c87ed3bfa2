#pragma once

#include <sandboxclaim/model/decode_object.hpp>

#include <optional>
#include <string>
#include <string_view>

/// A topic names one object or one group of them. The store is indexed by topic, and a task is woken by a change
/// to any topic that it read.
namespace sandboxclaim::topic {

inline std::string of_object(const object_key& key) {
    return fmt::format("{}/{}/{}", static_cast<int>(key.type), key.namespace_, key.name);
}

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

inline std::string owners(std::string_view namespace_) {
    return fmt::format("owners/{}", namespace_);
}

inline std::string runtimes_like(const agent_runtime& runtime) {
    return fmt::format("runtimes/{}/{}", runtime.metadata.namespace_, runtime.spec.pod_overrides.service_account_name);
}

/// The group that an object is in, if its kind has groups.
inline std::optional<std::string> group_of(resource type, const api_object& object) {
    const std::string& namespace_ = object.metadata.namespace_;
    switch (type) {
        case resource::claim: {
            const auto& claim = static_cast<const sandbox_claim&>(object);
            return session(claim.runtime_key(), claim.spec.session_id);
        }
        case resource::pod: return pods(namespace_, value_at(object.metadata.labels, label::claim));
        case resource::network_policy: {
            const auto& selector = static_cast<const k8s::network_policy&>(object).spec.pod_selector;
            return policies(namespace_, value_at(selector.match_labels, label::sandbox_id));
        }
        case resource::workspace: return owners(static_cast<const team_workspace&>(object).spec.namespace_.name);
        case resource::runtime: return runtimes_like(static_cast<const agent_runtime&>(object));
        default: return std::nullopt;
    }
}

}  // namespace sandboxclaim::topic
