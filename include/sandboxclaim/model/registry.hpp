#pragma once

#include <sandboxclaim/model/claim.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

struct registry_sandbox {
    std::string name{};
    class_reference class_{};
    std::string target_path{};
    std::int32_t max_instances = 1;
    /// `scratch` or `session`.
    std::string workspace{};
    std::vector<connection_binding> connections{};
};
BOOST_DESCRIBE_STRUCT(registry_sandbox, (), (name, class_, target_path, max_instances, workspace, connections))

struct sandbox_port {
    std::string name{};
    std::string port{};
};
BOOST_DESCRIBE_STRUCT(sandbox_port, (), (name, port))

/// A source of tools. Only one that runs in a sandbox is any concern of ours.
struct registry_handler {
    std::string name{};
    std::optional<sandbox_port> sandbox{};
};
BOOST_DESCRIBE_STRUCT(registry_handler, (), (name, sandbox))

struct registry_spec {
    std::vector<registry_sandbox> sandboxes{};
    std::vector<registry_handler> handlers{};
};
BOOST_DESCRIBE_STRUCT(registry_spec, (), (sandboxes, handlers))

struct tool_registry : api_object {
    registry_spec spec{};
    /// Whole, because most of it is the platform's and a write must keep that.
    json::value status{};
};
BOOST_DESCRIBE_STRUCT(tool_registry, (api_object), (spec, status))

}  // namespace sandboxclaim
