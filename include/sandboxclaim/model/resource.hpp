#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// Every kind of Kubernetes object that the library reads or writes.
enum class resource : std::uint8_t {
    claim,
    sandbox_class,
    cluster_sandbox_class,
    runtime,
    registry,
    workspace,
    deployment,
    pod,
    service,
    network_policy,
    volume_claim,
    ended_record,
    admission_policy,
    policy_binding,
    version_request,
    lease,
    event,
    token_review,
    self_review,
    authority_copy,
    secret,
    account,
    persistent_volume,
    definition,
    access_review,
    connection,
    session_shelf,
    sandbox,
};

struct resource_info {
    resource type;
    std::string_view api_version;
    std::string_view kind;
    std::string_view plural;
    bool namespaced;
};

inline constexpr std::string_view own_api_version = "omnia.altairalabs.ai/v1alpha1";

inline constexpr auto resource_table = std::to_array<resource_info>({
    {resource::claim, own_api_version, "SandboxClaim", "sandboxclaims", true},
    {resource::sandbox_class, own_api_version, "SandboxClass", "sandboxclasses", true},
    {resource::cluster_sandbox_class, own_api_version, "ClusterSandboxClass", "clustersandboxclasses", false},
    {resource::runtime, own_api_version, "AgentRuntime", "agentruntimes", true},
    {resource::registry, own_api_version, "ToolRegistry", "toolregistries", true},
    {resource::workspace, own_api_version, "Workspace", "workspaces", false},
    {resource::deployment, "apps/v1", "Deployment", "deployments", true},
    {resource::pod, "v1", "Pod", "pods", true},
    {resource::service, "v1", "Service", "services", true},
    {resource::network_policy, "networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", true},
    {resource::volume_claim, "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true},
    {resource::ended_record, "v1", "ConfigMap", "configmaps", true},
    {resource::admission_policy, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy",
     "validatingadmissionpolicies", false},
    {resource::policy_binding, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding",
     "validatingadmissionpolicybindings", false},
    {resource::version_request, own_api_version, "VersionRequest", "versionrequests", true},
    {resource::lease, "coordination.k8s.io/v1", "Lease", "leases", true},
    {resource::event, "v1", "Event", "events", true},
    {resource::token_review, "authentication.k8s.io/v1", "TokenReview", "tokenreviews", false},
    {resource::self_review, "authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", false},
    {resource::authority_copy, "v1", "ConfigMap", "configmaps", true},
    {resource::secret, "v1", "Secret", "secrets", true},
    {resource::account, "v1", "ServiceAccount", "serviceaccounts", true},
    {resource::persistent_volume, "v1", "PersistentVolume", "persistentvolumes", false},
    {resource::definition, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", false},
    {resource::access_review, "authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", false},
    {resource::connection, own_api_version, "Connection", "connections", true},
    {resource::session_shelf, "v1", "ConfigMap", "configmaps", true},
    {resource::sandbox, "agents.x-k8s.io/v1beta1", "Sandbox", "sandboxes", true},
});

constexpr const resource_info& info_of(resource type) {
    return resource_table.at(static_cast<std::size_t>(type));
}

/// Empty for the core group.
constexpr std::string_view group_of(resource type) {
    const std::string_view version = info_of(type).api_version;
    return version == "v1" ? "" : version.substr(0, version.find('/'));
}

/// One object or, with no name, a collection. No namespace means cluster scope, or all namespaces.
struct object_key {
    resource type{};
    std::string namespace_{};
    std::string name{};

    auto operator<=>(const object_key&) const = default;
};

/// As people write it: `Service team/mirror`.
inline std::string to_string(const object_key& key) {
    std::string text(info_of(key.type).kind);
    if (!key.namespace_.empty()) text += " " + key.namespace_;
    if (!key.name.empty()) text += (key.namespace_.empty() ? " " : "/") + key.name;
    return text;
}

}  // namespace sandboxclaim
