#pragma once

#include <sandboxclaim/model/labels.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim::k8s {

struct service_port {
    std::string name{};
    std::string protocol = "TCP";
    std::int32_t port{};
    std::optional<number_or_name> target_port{};

    bool operator==(const service_port&) const = default;
};
BOOST_DESCRIBE_STRUCT(service_port, (), (name, protocol, port, target_port))

struct service_spec {
    std::string type = "ClusterIP";
    string_map selector{};
    std::vector<service_port> ports{};
    std::string cluster_ip{};
    std::vector<std::string> external_ips{};
    bool publish_not_ready_addresses{};

    bool operator==(const service_spec&) const = default;
};
BOOST_DESCRIBE_STRUCT(service_spec, (), (type, selector, ports, cluster_ip, external_ips, publish_not_ready_addresses))

struct service : api_object {
    service_spec spec{};

    bool headless() const { return spec.cluster_ip == "None"; }
};
BOOST_DESCRIBE_STRUCT(service, (api_object), (spec))

struct policy_port {
    std::string protocol = "TCP";
    std::optional<number_or_name> port{};
    std::optional<std::int32_t> end_port{};

    bool operator==(const policy_port&) const = default;
};
BOOST_DESCRIBE_STRUCT(policy_port, (), (protocol, port, end_port))

struct policy_peer {
    std::optional<label_selector> pod_selector{};
    std::optional<label_selector> namespace_selector{};
    std::optional<json::value> ip_block{};

    bool operator==(const policy_peer&) const = default;
};
BOOST_DESCRIBE_STRUCT(policy_peer, (), (pod_selector, namespace_selector, ip_block))

/// An empty list of peers or ports means all of them.
struct policy_rule {
    std::vector<policy_peer> from{};
    std::vector<policy_peer> to{};
    std::vector<policy_port> ports{};

    bool operator==(const policy_rule&) const = default;
};
BOOST_DESCRIBE_STRUCT(policy_rule, (), (from, to, ports))

struct network_policy_spec {
    label_selector pod_selector{};
    std::vector<std::string> policy_types{};
    std::vector<policy_rule> ingress{};
    std::vector<policy_rule> egress{};

    bool operator==(const network_policy_spec&) const = default;

    /// Whether it isolates its pods for `Ingress` or `Egress`. Rules of a type that it does not govern do nothing.
    bool governs(std::string_view type) const {
        if (policy_types.empty()) return type == "Ingress" || !egress.empty();
        return std::ranges::contains(policy_types, type);
    }
};
BOOST_DESCRIBE_STRUCT(network_policy_spec, (), (pod_selector, policy_types, ingress, egress))

struct network_policy : api_object {
    network_policy_spec spec{};
};
BOOST_DESCRIBE_STRUCT(network_policy, (api_object), (spec))

}  // namespace sandboxclaim::k8s
