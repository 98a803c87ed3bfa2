#pragma once

#include <sandboxclaim/model/claim.hpp>

#include <cstdint>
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

struct registry_spec {
    std::vector<registry_sandbox> sandboxes{};
};
BOOST_DESCRIBE_STRUCT(registry_spec, (), (sandboxes))

struct tool_registry : api_object {
    registry_spec spec{};
    /// Whole, because most of it is the platform's and a write must keep that.
    json::value status{};
};
BOOST_DESCRIBE_STRUCT(tool_registry, (api_object), (spec, status))

}  // namespace sandboxclaim
