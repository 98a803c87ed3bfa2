#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/network.hpp>
#include <sandboxclaim/policy/class_checks.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace sandboxclaim {

inline constexpr const char* dns_namespace = "kube-system";
inline constexpr std::int32_t dns_port = 53;

/// The Services that a class names, as far as they exist.
using service_map = std::map<object_key, const k8s::service*>;

struct resolved_egress {
    std::vector<k8s::policy_rule> rules{};
    /// A Service that does not exist yet. It gets no rule.
    verdict missing{};
};

namespace detail {

inline k8s::policy_peer pods_in(const std::string& namespace_, string_map labels) {
    return {.pod_selector = label_selector{std::move(labels)},
            .namespace_selector = label_selector{{{label::namespace_name, namespace_}}}};
}

inline k8s::policy_rule cluster_dns_rule() {
    return {.to = {pods_in(dns_namespace, {{"k8s-app", "kube-dns"}})}, .ports = {{"UDP", dns_port}, {"TCP", dns_port}}};
}

inline verdict check_service_namespace(const sandbox_class& owner, const object_key& service, const settings& install) {
    if (!is_dns_label(service.name) || !is_dns_label(service.namespace_)) {
        return invalid_class(owner, to_string(service) + " is not a valid name");
    }
    if (!install.watches(service.namespace_)) {
        return invalid_class(owner, to_string(service) + " is outside the daemon's --watch-namespace");
    }
    if (owner.cluster_scoped() || service.namespace_ == owner.metadata.namespace_ ||
        std::ranges::contains(install.egress_namespaces, service.namespace_)) {
        return std::nullopt;
    }
    return invalid_class(owner, to_string(service) + " is in a namespace that --allow-egress-namespace does not list");
}

/// A rule with no selector or no port would mean every pod or every port, so neither is ever made.
inline result<k8s::policy_rule> service_rule(const sandbox_class& owner, const allowed_service& allowed,
                                             const k8s::service& service) {
    const std::string named = to_string(service.key_as(resource::service));
    if (service.spec.type == "ExternalName" || service.spec.selector.empty()) {
        return invalid_class(owner, named + " selects no pods, so no rule can be limited to it");
    }
    for (const std::int32_t port : allowed.ports) {
        if (std::ranges::contains(service.spec.ports, port, &k8s::service_port::port)) continue;
        return invalid_class(owner, fmt::format("{} has no port {}", named, port));
    }
    k8s::policy_rule rule{.to = {pods_in(service.metadata.namespace_, service.spec.selector)}};
    for (const k8s::service_port& port : service.spec.ports) {
        if (!allowed.ports.empty() && !std::ranges::contains(allowed.ports, port.port)) continue;
        rule.ports.push_back({port.protocol, port.target_port.value_or(port.port)});
    }
    if (rule.ports.empty()) return invalid_class(owner, named + " has no ports");
    return rule;
}

}  // namespace detail

/// The egress rules of a class's sandboxes in one namespace.
inline result<resolved_egress> resolve_egress(const sandbox_class& owner, const std::string& namespace_,
                                              const service_map& services, const settings& install) {
    resolved_egress egress;
    for (const allowed_service& allowed : owner.spec.egress.allowed_services) {
        const object_key key = allowed.key_from(namespace_);
        if (auto refused = detail::check_service_namespace(owner, key, install)) return *refused;
        const auto found = services.find(key);
        if (found == services.end()) {
            egress.missing = refusal{reason::waiting_for_service,
                                     fmt::format("{}, which the class allows, does not exist", to_string(key))};
            continue;
        }
        auto rule = detail::service_rule(owner, allowed, *found->second);
        if (!rule) return rule.error();
        egress.rules.push_back(std::move(*rule));
    }
    if (owner.spec.egress.dns) egress.rules.push_back(detail::cluster_dns_rule());
    return egress;
}

/// NetworkPolicies add up, so any other policy that allows these pods something opens the sandbox.
inline verdict check_not_widened(const k8s::network_policy& other, const string_map& pod_labels,
                                 const class_egress& egress) {
    const auto grants = [&](std::string_view type, const auto& rules) {
        return !rules.empty() && other.spec.governs(type);
    };
    const bool outward = grants("Egress", other.spec.egress);
    if ((!outward && !grants("Ingress", other.spec.ingress)) || !other.spec.pod_selector.matches(pod_labels) ||
        std::ranges::contains(egress.tolerated_policies, other.metadata.name)) {
        return std::nullopt;
    }
    return refusal{reason::policy_widened,
                   fmt::format("{} selects the sandbox and allows it more {}; exclude pods with the label {} from that "
                               "policy, or list it in the class's egress.toleratedPolicies",
                               to_string(other.key_as(resource::network_policy)), outward ? "egress" : "ingress",
                               label::sandbox_id)};
}

}  // namespace sandboxclaim
