#pragma once

#include <sandboxclaim/model/labels.hpp>

#include <optional>
#include <string>
#include <vector>

/// Members start as the API server's defaults, so that a policy as written equals the policy as stored.
namespace sandboxclaim::k8s {

struct resource_rule {
    std::vector<std::string> api_groups{};
    std::vector<std::string> api_versions{};
    std::vector<std::string> operations{};
    std::vector<std::string> resources{};
    std::vector<std::string> resource_names{};
    std::string scope = "*";

    bool operator==(const resource_rule&) const = default;
};
BOOST_DESCRIBE_STRUCT(resource_rule, (), (api_groups, api_versions, operations, resources, resource_names, scope))

struct resource_match {
    std::vector<resource_rule> resource_rules{};
    std::vector<resource_rule> exclude_resource_rules{};
    label_selector namespace_selector{};
    label_selector object_selector{};
    std::string match_policy = "Equivalent";

    bool operator==(const resource_match&) const = default;
};
BOOST_DESCRIBE_STRUCT(resource_match, (),
                      (resource_rules, exclude_resource_rules, namespace_selector, object_selector, match_policy))

struct cel_rule {
    std::string expression{};

    bool operator==(const cel_rule&) const = default;
};
BOOST_DESCRIBE_STRUCT(cel_rule, (), (expression))

struct admission_policy_spec {
    std::string failure_policy = "Fail";
    resource_match match_constraints{};
    std::vector<cel_rule> match_conditions{};
    std::vector<cel_rule> variables{};
    std::vector<cel_rule> validations{};
    std::optional<json::value> param_kind{};

    bool operator==(const admission_policy_spec&) const = default;
};
BOOST_DESCRIBE_STRUCT(admission_policy_spec, (),
                      (failure_policy, match_constraints, match_conditions, variables, validations, param_kind))

struct admission_policy : api_object {
    admission_policy_spec spec{};
};
BOOST_DESCRIBE_STRUCT(admission_policy, (api_object), (spec))

struct policy_binding_spec {
    std::string policy_name{};
    std::vector<std::string> validation_actions{};
    resource_match match_resources{};
    std::optional<json::value> param_ref{};

    bool operator==(const policy_binding_spec&) const = default;
};
BOOST_DESCRIBE_STRUCT(policy_binding_spec, (), (policy_name, validation_actions, match_resources, param_ref))

struct policy_binding : api_object {
    policy_binding_spec spec{};
};
BOOST_DESCRIBE_STRUCT(policy_binding, (api_object), (spec))

}  // namespace sandboxclaim::k8s
