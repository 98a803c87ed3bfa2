#pragma once

#include <sandboxclaim/policy/addresses.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/outfit.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/render/network.hpp>
#include <sandboxclaim/render/workload.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim {

inline constexpr std::int32_t proxy_port = 3128;
inline constexpr const char* proxy_component = "egress-proxy";

inline string_map one_proxy(const sandbox_claim& claim) {
    return {{label::sandbox_id, proxy_label_of(claim.sandbox_id())}};
}

/// It counts among the sandboxes, so that the baseline policy covers it and no agent's selector takes it for a client.
inline string_map proxy_pod_labels(const sandbox_claim& claim, const class_spec& program) {
    string_map labels = every_sandbox();
    labels.merge(one_proxy(claim));
    labels.merge(outside_any_mesh());
    labels[label::claim] = proxy_label_of(claim.metadata.name);
    labels[label::name] = proxy_component;
    labels.insert(program.pod_labels.begin(), program.pod_labels.end());
    return labels;
}

inline object_meta proxy_metadata(const sandbox_claim& claim) {
    object_meta metadata = sandbox_metadata(claim);
    metadata.name = proxy_name_of(claim.metadata.name);
    return metadata;
}

/// What the sandbox's own policy gains.
inline k8s::policy_rule rule_to_proxy(const sandbox_claim& claim) {
    return {.to = {{.pod_selector = label_selector{one_proxy(claim)}}}, .ports = {{"TCP", proxy_port}}};
}

namespace detail {

inline k8s::policy_peer addresses_in(std::string_view cidr, std::span<const address_range> left_out = {}) {
    json::object block{{"cidr", cidr}};
    for (const address_range& range : left_out) {
        json::value& list = block["except"];
        (list.is_array() ? list.get_array() : list.emplace_array()).emplace_back(range.cidr);
    }
    return {.ip_block = json::value(std::move(block))};
}

}  // namespace detail

/// It answers its own sandbox alone. It refuses special addresses itself, and this does so again.
inline k8s::network_policy_spec render_proxy_policy(const sandbox_claim& claim, const egress_proxy_settings& proxy) {
    k8s::policy_rule outward{.to = {detail::addresses_in("0.0.0.0/0", special_ipv4_ranges),
                                    detail::addresses_in(global_ipv6_range, special_ipv6_ranges)},
                             .ports = {{"TCP"}}};
    for (const std::string& host : proxy.test_hosts) {
        const std::string ip = host.substr(host.find('=') + 1);
        outward.to.push_back(detail::addresses_in(ip + (ip.contains(':') ? "/128" : "/32")));
    }
    return {
        .pod_selector = {one_proxy(claim)},
        .policy_types = {"Ingress", "Egress"},
        .ingress = {{.from = {{.pod_selector = label_selector{one_sandbox(claim)}}}, .ports = {{"TCP", proxy_port}}}},
        .egress = {detail::cluster_dns_rule(), std::move(outward)}};
}

inline k8s::service_spec render_proxy_service(const sandbox_claim& claim) {
    return {.selector = one_proxy(claim),
            .ports = {{"proxy", "TCP", proxy_port, proxy_port}},
            .cluster_ip = claim.status.proxy_ip};
}

/// Its hosts are its arguments, so any change of them ends the pod, and every tunnel with it.
inline rendered_pod render_proxy_pod(const sandbox_claim& claim, const egress_proxy_settings& proxy,
                                     const outfit& bound) {
    class_spec program = proxy.program;
    program.args = {
        proxy_component,
        fmt::format("--listen={}", address_of(claim.status.proxy_ip.contains(':') ? "::" : "0.0.0.0", proxy_port))};
    // For `kubectl port-forward`, so that the policy need admit nobody else.
    program.args.emplace_back("--metrics-listen=127.0.0.1:9090");
    // A listed name that does not exist would otherwise be tried under the cluster's and the node's domains.
    program.env = {{"LOCALDOMAIN", "."}};
    for (const std::string& host : bound.hosts) program.args.push_back("--allow-host=" + host);
    for (const std::string& host : proxy.test_hosts) program.args.push_back("--insecure-test-host=" + host);
    program.args.insert(program.args.end(), proxy.program.args.begin(), proxy.program.args.end());
    program.ports = {{"proxy", proxy_port}};
    program.filesystem = {.read_only_root = true};

    rendered_pod pod{{.labels = proxy_pod_labels(claim, program), .annotations = program.pod_annotations},
                     render_pod_spec({}, program, {})};
    detail::first_container(pod.spec)["name"] = proxy_component;
    pod.seal();
    return pod;
}

inline json::object render_proxy_deployment(const sandbox_claim& claim, rendered_pod pod) {
    // A rolling update would keep a host open for as long as the new pod could not start.
    return render_deployment(label_selector{one_proxy(claim)}, {{"type", "Recreate"}}, std::move(pod));
}

}  // namespace sandboxclaim
