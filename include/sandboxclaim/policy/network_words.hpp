#pragma once

#include <sandboxclaim/model/json_field.hpp>
#include <sandboxclaim/model/network.hpp>

#include <string>
#include <vector>

/// The parts of a NetworkPolicy, for people.
namespace sandboxclaim::in_words {

inline std::string requirement(const label_requirement& one) {
    if (one.operator_ == "Exists") return "the label " + one.key;
    if (one.operator_ == "DoesNotExist") return "no label " + one.key;
    return fmt::format("{} {} ({})", one.key, one.operator_ == "In" ? "in" : "not in", fmt::join(one.values, ", "));
}

/// Empty, or a phrase that starts with " with ".
inline std::string selector(const label_selector& wanted) {
    std::vector<std::string> parts;
    for (const auto& [key, value] : wanted.match_labels) parts.push_back(fmt::format("{}={}", key, value));
    for (const label_requirement& one : wanted.match_expressions) parts.push_back(requirement(one));
    return parts.empty() ? "" : fmt::format(" with {}", fmt::join(parts, " and "));
}

inline std::string namespaces(const label_selector& wanted) {
    const std::string_view name = value_at(wanted.match_labels, label::namespace_name);
    if (!name.empty() && wanted.match_labels.size() == 1 && wanted.match_expressions.empty())
        return fmt::format("namespace {}", name);
    return "any namespace" + selector(wanted);
}

inline std::string peer(const k8s::policy_peer& one, const std::string& namespace_) {
    if (one.ip_block) {
        const json_field block(*one.ip_block);
        return fmt::format("the addresses {}{}", block["cidr"].text(),
                           block["except"].is_empty() ? "" : " except " + json::serialize(block["except"].value()));
    }
    label_selector pods = one.pod_selector.value_or(label_selector());
    const bool no_sandboxes =
        std::erase(pods.match_expressions, label_requirement{label::sandbox_id, "DoesNotExist"}) > 0;
    return fmt::format("{}{}{} in {}", pods.selects_everything() ? "all pods" : "pods", selector(pods),
                       no_sandboxes ? ", other than sandboxes," : "",
                       one.namespace_selector ? namespaces(*one.namespace_selector) : "namespace " + namespace_);
}

inline std::string ports(const std::vector<k8s::policy_port>& allowed) {
    std::vector<std::string> parts;
    for (const k8s::policy_port& one : allowed) {
        const auto text = [](const auto& port) { return fmt::format("{}", port); };
        parts.push_back(fmt::format("{} {}{}", one.protocol, one.port ? std::visit(text, *one.port) : "(any port)",
                                    one.end_port ? fmt::format("-{}", *one.end_port) : ""));
    }
    return parts.empty() ? "any port" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace sandboxclaim::in_words
