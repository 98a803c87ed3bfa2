#pragma once

#include <sandboxclaim/model/object.hpp>

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// With no names, it covers every object of those resources.
inline json::value role_rule(std::string_view group, const std::vector<std::string>& resources,
                             const std::vector<std::string>& verbs, const std::vector<std::string>& names = {}) {
    map_of<std::vector<std::string>> rule{
        {"apiGroups", {std::string(group)}}, {"resources", resources}, {"verbs", verbs}};
    if (!names.empty()) rule["resourceNames"] = names;
    return encode(rule);
}

/// A Role, and the RoleBinding of the same name that gives it to `subject`.
inline std::array<json::object, 2> render_role(const object_meta& metadata, json::array rules, json::object subject) {
    const std::string group = "rbac.authorization.k8s.io";
    json::object role{{"apiVersion", group + "/v1"}, {"kind", "Role"}, {"metadata", encode(metadata)}};
    json::object binding = role;
    role["rules"] = std::move(rules);
    binding["kind"] = "RoleBinding";
    binding["roleRef"] = {{"apiGroup", group}, {"kind", "Role"}, {"name", metadata.name}};
    binding["subjects"].emplace_array().emplace_back(std::move(subject));
    return {std::move(role), std::move(binding)};
}

}  // namespace sandboxclaim
