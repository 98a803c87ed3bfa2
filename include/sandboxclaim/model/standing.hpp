#pragma once

#include <sandboxclaim/model/sandbox_class.hpp>

#include <cstdint>
#include <string>
#include <vector>

/// What describes a standing workspace: its values, with their defaults, and the catalog of approved destinations.
namespace sandboxclaim::standing {

inline constexpr int user = 10001;
inline constexpr const char* container_name = "workspace";
/// On the policy that opens catalog destinations: a JSON list of each range, with its ports and last approved day.
inline constexpr const char* approvals_annotation = "platform.ai/approved-egress";

inline quantity amount(std::string_view text) {
    return quantity::parse(text).value_or(quantity());
}

/// When a day such as `2030-01-31` is over in UTC.
inline std::optional<instant> end_of_day(std::string_view day) {
    const auto start = parse_rfc3339(fmt::format("{}T00:00:00Z", day));
    return start ? std::optional(*start + std::chrono::days(1)) : std::nullopt;
}

struct namespace_values {
    bool create = true;
    std::string name = "ai-agents";
};
BOOST_DESCRIBE_STRUCT(namespace_values, (), (create, name))

struct sandbox_values {
    std::string id = "agent-lab";
    std::string tenant{};
    std::string owner{};
    std::string cost_center{};
    std::string environment = "local";
    std::string compliance_profile{};
    std::string data_classification{};
    bool external_egress_allowed = true;
    std::string runtime_class_name{};

    /// For those who attribute costs. Nothing here reads them.
    string_map labels() const {
        string_map all{{"platform.ai/sandbox-id", id},
                       {"platform.ai/tenant", tenant},
                       {"platform.ai/owner", owner},
                       {"platform.ai/cost-center", cost_center},
                       {"platform.ai/environment", environment},
                       {"platform.ai/compliance-profile", compliance_profile},
                       {"platform.ai/data-classification", data_classification}};
        std::erase_if(all, [](const auto& entry) { return entry.second.empty(); });
        return all;
    }
};
BOOST_DESCRIBE_STRUCT(sandbox_values, (),
                      (id, tenant, owner, cost_center, environment, compliance_profile, data_classification,
                       external_egress_allowed, runtime_class_name))

struct account_values {
    bool create = true;
    std::string name = "agent-runner";
};
BOOST_DESCRIBE_STRUCT(account_values, (), (create, name))

struct rbac_values {
    bool create = true;
    std::string viewer_group{};
};
BOOST_DESCRIBE_STRUCT(rbac_values, (), (create, viewer_group))

struct quota_values {
    quantity requests_cpu = amount("4");
    quantity requests_memory = amount("8Gi");
    quantity limits_cpu = amount("8");
    quantity limits_memory = amount("16Gi");
    quantity pods = amount("20");
    quantity persistent_volume_claims = amount("4");
    quantity secrets = amount("10");
    quantity config_maps = amount("30");
};
BOOST_DESCRIBE_STRUCT(quota_values, (),
                      (requests_cpu, requests_memory, limits_cpu, limits_memory, pods, persistent_volume_claims,
                       secrets, config_maps))

struct limit_values {
    quantity default_request_cpu = amount("100m");
    quantity default_request_memory = amount("128Mi");
    quantity default_cpu = amount("1");
    quantity default_memory = amount("1Gi");

    class_resources resources() const {
        return {{{"cpu", default_request_cpu}, {"memory", default_request_memory}},
                {{"cpu", default_cpu}, {"memory", default_memory}}};
    }
};
BOOST_DESCRIBE_STRUCT(limit_values, (), (default_request_cpu, default_request_memory, default_cpu, default_memory))

struct volume_values {
    bool enabled = true;
    std::string name = "agent-workspace";
    std::vector<std::string> access_modes{"ReadWriteOnce"};
    quantity size = amount("10Gi");
    std::string storage_class_name{};
};
BOOST_DESCRIBE_STRUCT(volume_values, (), (enabled, name, access_modes, size, storage_class_name))

struct container_values {
    std::string image = "busybox:1.37.0";
    pull_policy image_pull_policy = pull_policy::if_not_present;
    std::vector<name_reference> image_pull_secrets{};
    std::vector<std::string> command{};
    std::vector<std::string> args{};
    /// With no command or arguments, so that an entrypoint that is a shell waits, where it would exit at once.
    bool keep_stdin_open = true;
    class_resources resources = limit_values().resources();

    bool runs_entrypoint() const { return command.empty() && args.empty(); }
};
BOOST_DESCRIBE_STRUCT(container_values, (),
                      (image, image_pull_policy, image_pull_secrets, command, args, keep_stdin_open, resources))

struct token_values {
    bool enabled = true;
    std::string audience = "inference-gateway";
    std::int32_t expiration_seconds = 600;
    std::string mount_path = "/var/run/platform";
};
BOOST_DESCRIBE_STRUCT(token_values, (), (enabled, audience, expiration_seconds, mount_path))

struct credential_values {
    token_values projected_token{};
};
BOOST_DESCRIBE_STRUCT(credential_values, (), (projected_token))

enum class shutdown_action : std::uint8_t { retain, delete_ };
BOOST_DESCRIBE_ENUM(shutdown_action, retain, delete_)

struct workspace_values {
    volume_values pvc{};
    std::string mount_path = "/workspace";
    container_values container{};
    std::string shutdown_time{};
    shutdown_action shutdown_policy = shutdown_action::retain;
    credential_values credentials{};
};
BOOST_DESCRIBE_STRUCT(workspace_values, (), (pvc, mount_path, container, shutdown_time, shutdown_policy, credentials))

struct platform_values {
    std::string gateway_url{};
    std::string rag_url{};
};
BOOST_DESCRIBE_STRUCT(platform_values, (), (gateway_url, rag_url))

/// Pods that the workspace may call. No labels means all those of the namespace.
struct peer_values {
    std::string namespace_ = "inference";
    std::int32_t port = 8080;
    string_map pod_labels{};
};
BOOST_DESCRIBE_STRUCT(peer_values, (), (namespace_, port, pod_labels))

struct rag_values : peer_values {
    bool enabled = true;
};
BOOST_DESCRIBE_STRUCT(rag_values, (peer_values), (enabled))

struct destination {
    std::string cidr{};
    std::vector<std::int32_t> ports{};
};
BOOST_DESCRIBE_STRUCT(destination, (), (cidr, ports))

struct external_egress : destination {
    std::string catalog_ref{};
    std::string expires_on{};
};
BOOST_DESCRIBE_STRUCT(external_egress, (destination), (catalog_ref, expires_on))

struct network_values {
    bool enabled = true;
    bool allow_dns = true;
    peer_values gateway{};
    rag_values rag{{.namespace_ = "rag"}};
    std::vector<external_egress> allowed_egress_cidrs{};
};
BOOST_DESCRIBE_STRUCT(network_values, (), (enabled, allow_dns, gateway, rag, allowed_egress_cidrs))

struct values {
    namespace_values namespace_{};
    sandbox_values sandbox{};
    account_values service_account{};
    rbac_values rbac{};
    quota_values resource_quota{};
    limit_values limit_range{};
    workspace_values workspace{};
    platform_values platform{};
    network_values network_policy{};
};
BOOST_DESCRIBE_STRUCT(values, (),
                      (namespace_, sandbox, service_account, rbac, resource_quota, limit_range, workspace, platform,
                       network_policy))

enum class profile : std::uint8_t { standard, step };

/// The profile's defaults, with what a user wrote on top. `reader` keeps the first fault.
inline values values_of(profile chosen, const json::object& written, decoder& reader) {
    values made;
    if (chosen == profile::step) {
        made.workspace.credentials.projected_token.enabled = false;
        made.sandbox.external_egress_allowed = false;
        made.network_policy.rag.enabled = false;
        made.network_policy.allow_dns = false;
        made.workspace.container.keep_stdin_open = false;
    }
    reader.read_fields(written, made);
    // Only now, so that a user's labels replace this one and do not join it.
    string_map& gateway_pods = made.network_policy.gateway.pod_labels;
    if (chosen == profile::step && gateway_pods.empty()) gateway_pods["app.kubernetes.io/name"] = "inference-gateway";
    // The default image's entrypoint is a shell.
    container_values& container = made.workspace.container;
    if (!container.keep_stdin_open && container.image == container_values().image && container.runs_entrypoint())
        container.command = {"sh", "-c", "trap exit TERM; while :; do sleep 86400 & wait; done"};
    return made;
}

struct catalog_entry {
    std::string id{};
    std::string status{};
    std::string expires_on{};
    /// Empty for all.
    std::vector<std::string> environments{};
    std::vector<destination> destinations{};
};
BOOST_DESCRIBE_STRUCT(catalog_entry, (), (id, status, expires_on, environments, destinations))

}  // namespace sandboxclaim::standing
