#pragma once

#include <sandboxclaim/model/object.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// The reviewed file that says which command each agent runs, and where.
namespace sandboxclaim::step {

inline constexpr std::int32_t most_timeout_seconds = 600;
inline constexpr std::int32_t most_output_bytes = 1024 * 1024;

struct agent_policy {
    std::string namespace_{};
    std::string sandbox{};
    std::vector<std::string> command{};
    std::int32_t timeout_seconds = 120;
    std::optional<json::value> cost_usd{};
    std::int32_t max_output_bytes = 64 * 1024;
    std::string working_directory = "/workspace";
    /// Starts our binary in the pod. With its own loader, it needs nothing of the workspace's image.
    std::vector<std::string> runner{"/opt/sandboxclaim/bin/ld.so", "/opt/sandboxclaim/bin/sandboxclaim"};

    object_key key_as(resource type) const { return {type, namespace_, sandbox}; }
};
BOOST_DESCRIBE_STRUCT(agent_policy, (),
                      (namespace_, sandbox, command, timeout_seconds, cost_usd, max_output_bytes, working_directory,
                       runner))

/// For the gateway to enforce. We only pass them on.
struct gateway_limits {
    std::vector<std::string> allowed_providers{};
    std::vector<std::string> allowed_models{};
    std::vector<std::string> allowed_tools{};
    std::vector<std::string> allowed_egress{};
    std::optional<std::int64_t> token_limit{};
    std::optional<json::value> cost_limit_usd{};
};
BOOST_DESCRIBE_STRUCT(gateway_limits, (),
                      (allowed_providers, allowed_models, allowed_tools, allowed_egress, token_limit, cost_limit_usd))

struct workflow_policy : gateway_limits {
    map_of<agent_policy> agents{};
};
BOOST_DESCRIBE_STRUCT(workflow_policy, (gateway_limits), (agents))

struct policy {
    std::string gateway_url{};
    /// Of the gateway's pods, for a Service that has only a name for it.
    std::optional<std::int32_t> gateway_port{};
    std::string classification = "internal";
    map_of<workflow_policy> workflows{};
};
BOOST_DESCRIBE_STRUCT(policy, (), (gateway_url, gateway_port, classification, workflows))

}  // namespace sandboxclaim::step
