#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/stored.hpp>
#include <sandboxclaim/model/workspace.hpp>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

/// Sandboxes and the platform's other components own these.
inline constexpr auto reserved_directories = std::to_array<std::string_view>(
    {scratch_folder, sessions_folder, "arena/sources", "arena/repos", "arena/snapshots", "arena/deployed",
     "arena/template-sources", "arena/template-indexes", "skills", "manifests"});

/// In rising order.
inline constexpr auto workspace_roles = std::to_array<std::string_view>({"viewer", "editor", "owner"});

inline constexpr std::size_t max_mount_path_bytes = 1024;

namespace detail {

inline bool is_placeholder(std::string_view segment) {
    return segment == "{id}" || segment == "{user}";
}

/// Whether one path can be the other or lie inside it, whatever fills their placeholders.
inline bool may_overlap(std::string_view one, std::string_view other) {
    const auto left = segments_of(one);
    const auto right = segments_of(other);
    const auto [left_end, right_end] = std::ranges::mismatch(
        left, right, [](auto a, auto b) { return a == b || is_placeholder(a) || is_placeholder(b); });
    return left_end == left.end() || right_end == right.end();
}

}  // namespace detail

/// What is wrong with a path as a mount, a target or a role's pattern; empty when nothing is.
inline std::string path_fault(std::string_view path) {
    if (path.size() > max_mount_path_bytes) return fmt::format("is over {} bytes", max_mount_path_bytes);
    if (!is_clean_path(path)) return "must be relative, with no segment that is empty, '.', '..' or over 255 bytes";
    if (std::ranges::any_of(path, [](char c) { return c >= 0 && c < ' '; })) return "has a control character";
    if (std::ranges::contains(segments_of(path), store_folder)) {
        return fmt::format("has the segment {}, which holds versions", store_folder);
    }
    for (const std::string_view reserved : reserved_directories) {
        if (detail::may_overlap(path, reserved)) return fmt::format("could reach or contain {}/", reserved);
    }
    return {};
}

/// Empty for a role that is sound by itself and overlaps none of `others` with another name.
inline std::string role_fault(const mount_role& role, std::span<const mount_role> others) {
    if (!is_dns_label(role.name) || role.name == scratch_role || role.name == session_role) {
        return "its name must be a DNS label other than scratch and session";
    }
    if (!std::ranges::contains(workspace_roles, role.min_role)) return "its minRole must be viewer, editor or owner";
    const std::string named = "its path " + printable(abridge(role.path, max_name_length));
    const auto segments = segments_of(role.path);
    const bool stray_braces = std::ranges::any_of(segments, [](std::string_view one) {
        return !detail::is_placeholder(one) && one.find_first_of("{}") != std::string::npos;
    });
    if (stray_braces || std::ranges::count(segments, "{id}") != 1 || std::ranges::count(segments, "{user}") > 1) {
        return named + " must have one whole segment {id}, at most one {user}, and no other braces";
    }
    if (const std::string fault = path_fault(role.path); !fault.empty()) return named + " " + fault;
    for (const mount_role& other : others) {
        if (other.name != role.name && detail::may_overlap(role.path, other.path)) {
            return fmt::format("{} overlaps that of role {}", named, other.name);
        }
    }
    return {};
}

/// The operator's roles are valid together or not at all.
inline verdict check_roles(std::span<const mount_role> roles) {
    for (const mount_role& role : roles) {
        const bool repeated = std::ranges::count(roles, role.name, &mount_role::name) > 1;
        const std::string fault = repeated ? "it is given twice" : role_fault(role, roles);
        if (!fault.empty()) return refusal{reason::invalid_mount_role, fmt::format("role {}: {}", role.name, fault)};
    }
    return std::nullopt;
}

/// A Workspace's role, or else the operator's. An unsound role of the Workspace spoils none of the operator's.
inline result<mount_role> find_role(const std::string& name, const std::vector<mount_role>& operators,
                                    const team_workspace& workspace) {
    const std::string named = to_string(workspace.key_as(resource::workspace));
    const std::vector<mount_role>& own = workspace.spec.sandbox_mount_roles;
    const mount_role* role = find_named(own, name);
    if (!role) {
        if (const mount_role* inherited = find_named(operators, name)) return *inherited;
        return refusal{reason::unknown_mount_role,
                       fmt::format("neither the daemon nor {} has a mount role {}", named, name)};
    }
    std::vector<mount_role> others = operators;
    std::erase_if(others, [&](const mount_role& replaced) { return find_named(own, replaced.name); });
    for (const mount_role& other : own) {
        if (role_fault(other, {}).empty()) others.push_back(other);
    }
    const std::string fault = role_fault(*role, others);
    if (fault.empty()) return *role;
    return refusal{reason::invalid_mount_role, fmt::format("role {} of {}: {}", name, named, fault)};
}

/// The directory that a sound role gives an id and a user.
inline result<claim_mount> resolve_mount(const mount_role& role, const std::string& id, const std::string& user) {
    std::vector<std::string_view> segments = segments_of(role.path);
    for (std::string_view& segment : segments) {
        if (!detail::is_placeholder(segment)) continue;
        const std::string& value = segment == "{id}" ? id : user;
        if (!is_plain_name(value)) {
            return refusal{reason::invalid_mount,
                           fmt::format("{} must be one path segment, and not '.' or '..'", segment)};
        }
        segment = value;
    }
    const std::string path = fmt::format("{}", fmt::join(segments, "/"));
    if (const std::string fault = path_fault(path); !fault.empty()) {
        return refusal{reason::invalid_mount, fmt::format("the directory {} {}", printable(path), fault)};
    }
    return claim_mount{role.name, id, path, role.needs_directory()};
}

}  // namespace sandboxclaim
