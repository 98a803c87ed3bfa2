#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/labels.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

/// `spec.sandbox` of an AgentRuntime.
struct sandbox_settings {
    bool enabled{};
    std::int32_t max_concurrent = 4;
    std::int32_t max_per_session = 2;
    duration idle_timeout = std::chrono::minutes(15);
    duration release_grace = std::chrono::minutes(2);
    duration mount_release_grace = std::chrono::minutes(5);
    std::optional<label_selector> client_selector{};
    std::vector<connection_binding> connections{};
};
BOOST_DESCRIBE_STRUCT(sandbox_settings, (),
                      (enabled, max_concurrent, max_per_session, idle_timeout, release_grace, mount_release_grace,
                       client_selector, connections))

struct registry_reference {
    std::string name{};
    std::string namespace_{};
};
BOOST_DESCRIBE_STRUCT(registry_reference, (), (name, namespace_))

struct pod_identity {
    std::string service_account_name{};
};
BOOST_DESCRIBE_STRUCT(pod_identity, (), (service_account_name))

struct runtime_spec {
    registry_reference tool_registry_ref{};
    pod_identity pod_overrides{};
    sandbox_settings sandbox{};
};
BOOST_DESCRIBE_STRUCT(runtime_spec, (), (tool_registry_ref, pod_overrides, sandbox))

struct agent_runtime : api_object {
    runtime_spec spec{};

    object_key key() const { return key_as(resource::runtime); }

    /// Nothing when the runtime names no registry, or one in another namespace.
    std::optional<object_key> registry_key() const {
        const registry_reference& named = spec.tool_registry_ref;
        if (!is_object_name(named.name)) return std::nullopt;
        if (!named.namespace_.empty() && named.namespace_ != metadata.namespace_) return std::nullopt;
        return object_key{resource::registry, metadata.namespace_, named.name};
    }
};
BOOST_DESCRIBE_STRUCT(agent_runtime, (api_object), (spec))

}  // namespace sandboxclaim
