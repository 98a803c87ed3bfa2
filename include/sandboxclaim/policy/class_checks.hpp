#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// Keys that select sandboxes, weaken the pod's baseline, or have a webhook add containers or credentials.
inline bool is_reserved_pod_key(std::string_view key) {
    static constexpr auto exact = std::to_array<std::string_view>(
        {"pod-template-hash", label::instance, label::component, label::part_of, label::managed_by});
    static constexpr auto starts =
        std::to_array<std::string_view>({"io.kubernetes.", "io.katacontainers.", "dev.gvisor."});
    static constexpr auto domains = std::to_array<std::string_view>(
        {"omnia.altairalabs.ai", "istio.io", "linkerd.io", "hashicorp.com", "dapr.io", "kuma.io", "cni.cncf.io",
         "projectcalico.org", "cilium.io", "security.beta.kubernetes.io", "security.alpha.kubernetes.io",
         "workload.identity", "amazonaws.com"});
    const std::size_t slash = key.find('/');
    const std::string_view prefix = key.substr(0, slash == std::string::npos ? 0 : slash);
    return std::ranges::contains(exact, key) || key.contains("inject") ||
           std::ranges::any_of(starts, [key](auto start) { return key.starts_with(start); }) ||
           std::ranges::any_of(domains, [prefix](auto domain) {
               return prefix == domain || prefix.ends_with(fmt::format(".{}", domain));
           });
}

inline bool is_proxy_variable(std::string_view name) {
    static constexpr auto names =
        std::to_array<std::string_view>({"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "FTP_PROXY"});
    return std::ranges::any_of(names, [name](auto one) { return std::ranges::equal(name, one, {}, detail::to_upper); });
}

/// Without the slash that it may end in.
inline std::string_view trimmed_path(std::string_view path) {
    return path.substr(0, path.find_last_not_of('/') + 1);
}

/// The innermost scratch volume that a file lies in, or null.
inline const scratch_volume* scratch_holding(const class_spec& offered, std::string_view file) {
    const scratch_volume* found = nullptr;
    if (!file.starts_with('/') || !is_clean_path(file.substr(1))) return nullptr;
    for (const scratch_volume& volume : offered.filesystem.scratch) {
        const std::string_view root = trimmed_path(volume.mount_path);
        if (file != root && is_within(file, root) && (!found || root.size() > trimmed_path(found->mount_path).size()))
            found = &volume;
    }
    return found;
}

inline refusal invalid_class(const sandbox_class& checked, std::string_view problem) {
    return {reason::invalid_class, fmt::format("{}: {}", to_string(checked.key()), problem)};
}

namespace class_check {

inline verdict unreadable(const sandbox_class& checked) {
    return checked.defect.empty() ? verdict() : invalid_class(checked, checked.defect);
}

inline verdict incomplete(const sandbox_class& checked) {
    if (checked.spec.image.empty()) return invalid_class(checked, "spec.image is required");
    if (checked.spec.ports.empty()) return invalid_class(checked, "spec.ports needs at least one port");
    return std::nullopt;
}

inline verdict unknown_readiness_port(const sandbox_class& checked) {
    const auto& port = checked.spec.readiness.port;
    const std::string* name = port ? std::get_if<std::string>(&*port) : nullptr;
    if (!name || find_named(checked.spec.ports, *name)) return std::nullopt;
    return invalid_class(checked, fmt::format("spec.readiness.port: {} is not in spec.ports", *name));
}

inline verdict unbounded(const sandbox_class& checked) {
    const auto& limits = checked.spec.resources.limits;
    for (const std::string_view needed : {"cpu", "memory"}) {
        const auto found = limits.find(needed);
        // The kubelet reads a limit of zero as no limit.
        if (checked.spec.trusted || (found != limits.end() && found->second.is_positive())) continue;
        return invalid_class(checked, fmt::format("spec.resources.limits.{} must be above zero", needed));
    }
    for (const scratch_volume& volume : checked.spec.filesystem.scratch) {
        if (volume.size_limit.is_positive()) continue;
        return invalid_class(checked,
                             fmt::format("the sizeLimit of scratch volume {} must be above zero", volume.name));
    }
    return std::nullopt;
}

inline verdict sets_reserved_name(const sandbox_class& checked) {
    for (const class_variable& variable : checked.spec.env) {
        if (is_proxy_variable(variable.name)) return invalid_class(checked, "spec.env may not set " + variable.name);
    }
    for (const string_map* entries : {&checked.spec.pod_labels, &checked.spec.pod_annotations}) {
        for (const auto& [key, value] : *entries) {
            if (is_reserved_pod_key(key)) return invalid_class(checked, key + " is a reserved pod label or annotation");
        }
    }
    return std::nullopt;
}

inline verdict stray_state_file(const sandbox_class& checked) {
    for (const class_connection& role : checked.spec.connections) {
        if (!role.session || role.session->state_file.empty() ||
            scratch_holding(checked.spec, role.session->state_file))
            continue;
        return invalid_class(
            checked,
            fmt::format("the session.stateFile of role {} is not under one of spec.filesystem.scratch", role.role));
    }
    return std::nullopt;
}

}  // namespace class_check

/// The CRD refuses most of this too. Safety does not rest on that: a cluster's CRDs may be another's.
inline verdict check_class(const sandbox_class& checked) {
    using namespace class_check;
    return first_refusal(checked, unreadable, incomplete, unknown_readiness_port, unbounded, sets_reserved_name,
                         stray_state_file);
}

}  // namespace sandboxclaim
