#pragma once

#include <sandboxclaim/model/standing.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/render/pod.hpp>
#include <sandboxclaim/render/rbac.hpp>
#include <sandboxclaim/render/volume_claim.hpp>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::standing {

inline constexpr const char* object_prefix = "agent-workspace";

/// Without `managed-by`, which would make the daemon take these objects for its own.
inline string_map labels_of(const values& given) {
    string_map labels = given.sandbox.labels();
    labels[label::name] = object_prefix;
    return labels;
}

inline void set_command(json::object& container, std::vector<std::string> command) {
    for (std::string& word : command) word = detail::literal(word);
    detail::set_unless_empty(container, "command", command);
}

inline void add_token(json::object& pod, json::object& container, const token_values& token) {
    json::object source;
    source["serviceAccountToken"] = {
        {"audience", token.audience}, {"expirationSeconds", token.expiration_seconds}, {"path", "token"}};
    json::object volume{{"name", "platform-token"}};
    volume["projected"].emplace_object()["sources"].emplace_array().emplace_back(std::move(source));
    container["volumeMounts"].as_array().emplace_back(
        json::object{{"name", volume["name"]}, {"mountPath", token.mount_path}, {"readOnly", true}});
    pod["volumes"].as_array().emplace_back(std::move(volume));
}

/// The baseline of a claim's pod, with a workspace's user, volumes and token.
inline json::object render_pod(const values& given) {
    const workspace_values& workspace = given.workspace;
    class_spec program{.image = workspace.container.image,
                       .image_pull_policy = workspace.container.image_pull_policy,
                       .image_pull_secrets = workspace.container.image_pull_secrets,
                       .args = workspace.container.args,
                       .filesystem = {.read_only_root = true, .scratch = {{"tmp", "/tmp", amount("1Gi")}}},
                       .resources = workspace.container.resources,
                       .runtime_class_name = given.sandbox.runtime_class_name};
    if (workspace.pvc.enabled) {
        program.filesystem.workspace = class_workspace{workspace.mount_path};
    } else {
        program.filesystem.scratch.push_back({"workspace", workspace.mount_path, workspace.pvc.size});
    }
    json::object pod = render_pod_spec({}, program, workspace_place{.volume_claim = workspace.pvc.name});
    for (const char* identity : {"runAsUser", "runAsGroup", "fsGroup"}) pod["securityContext"].at(identity) = user;
    pod["serviceAccountName"] = given.service_account.name;

    json::object& container = pod["containers"].at(0).as_object();
    container["name"] = container_name;
    container["volumeMounts"].at(0).as_object().erase("subPath");
    set_command(container, workspace.container.command);
    if (workspace.container.keep_stdin_open && workspace.container.runs_entrypoint()) container["stdin"] = true;
    if (workspace.credentials.projected_token.enabled) add_token(pod, container, workspace.credentials.projected_token);
    return pod;
}

inline json::object render_sandbox(const values& given) {
    object_meta pod{.labels = labels_of(given)};
    pod.labels.merge(outside_any_mesh());
    json::object spec;
    spec["podTemplate"] = json::object{{"metadata", encode(pod)}, {"spec", render_pod(given)}};
    if (given.workspace.shutdown_time.empty()) return spec;
    spec["shutdownTime"] = given.workspace.shutdown_time;
    spec["shutdownPolicy"] = name_of(given.workspace.shutdown_policy);
    return spec;
}

/// To any pod there, since distributions label their resolvers in different ways.
inline k8s::policy_rule dns_rule() {
    k8s::policy_rule rule = detail::cluster_dns_rule();
    rule.to.front().pod_selector.reset();
    return rule;
}

inline k8s::policy_rule rule_for(const peer_values& peer) {
    k8s::policy_peer pods = detail::pods_in(peer.namespace_, peer.pod_labels);
    if (peer.pod_labels.empty()) pods.pod_selector.reset();
    return {.to = {std::move(pods)}, .ports = {{"TCP", peer.port}}};
}

inline k8s::network_policy_spec render_approved_egress(const network_values& network) {
    k8s::network_policy_spec spec{.policy_types = {"Egress"}};
    if (network.allow_dns) spec.egress.push_back(dns_rule());
    spec.egress.push_back(rule_for(network.gateway));
    if (network.rag.enabled) spec.egress.push_back(rule_for(network.rag));
    for (const external_egress& external : network.allowed_egress_cidrs) {
        k8s::policy_rule& rule = spec.egress.emplace_back();
        rule.to.emplace_back().ip_block.emplace(encode(string_map{{"cidr", external.cidr}}));
        for (const std::int32_t port : external.ports) rule.ports.push_back({"TCP", port});
    }
    return spec;
}

inline string_map render_addresses(const values& given) {
    const auto url = [](const std::string& written, std::string_view service, const peer_values& peer) {
        return written.empty() ? fmt::format("http://{}.{}.svc.cluster.local:{}", service, peer.namespace_, peer.port)
                               : written;
    };
    const network_values& network = given.network_policy;
    string_map data{{"GATEWAY_URL", url(given.platform.gateway_url, "inference-gateway", network.gateway)}};
    if (network.rag.enabled) data["RAG_URL"] = url(given.platform.rag_url, "rag-service", network.rag);
    return data;
}

/// The objects of one workspace, in an order in which they can be applied: the pod's limits come before the pod.
class renderer {
public:
    explicit renderer(const values& given) : given_(given) {}

    std::vector<json::object> render() && {
        if (given_.namespace_.create) add_namespace();
        if (given_.service_account.create)
            add("v1", "ServiceAccount", named(given_.service_account.name))["automountServiceAccountToken"] = false;
        if (given_.rbac.create) add_roles();
        add_limits();
        add("v1", "ConfigMap", part("addresses"))["data"] = encode(render_addresses(given_));
        if (given_.workspace.pvc.enabled) add_volume(given_.workspace.pvc);
        if (given_.network_policy.enabled) add_policies(given_.network_policy);
        made_.push_back(manifest(resource::sandbox, named(given_.sandbox.id), render_sandbox(given_)));
        return std::move(made_);
    }

private:
    object_meta named(std::string name) const {
        return {.name = std::move(name), .namespace_ = given_.namespace_.name, .labels = labels_of(given_)};
    }

    object_meta part(std::string_view role) const { return named(fmt::format("{}-{}", object_prefix, role)); }

    json::object& add(std::string_view api_version, std::string_view kind, const object_meta& metadata) {
        return made_.emplace_back(
            json::object{{"apiVersion", api_version}, {"kind", kind}, {"metadata", encode(metadata)}});
    }

    void add_namespace() {
        object_meta metadata{.name = given_.namespace_.name, .labels = labels_of(given_)};
        metadata.labels["pod-security.kubernetes.io/enforce"] = "restricted";
        add("v1", "Namespace", metadata);
    }

    void add_role(std::string_view role, json::array rules, json::object subject) {
        std::ranges::move(render_role(part(role), std::move(rules), std::move(subject)), std::back_inserter(made_));
    }

    void add_roles() {
        json::array own;
        own.push_back(role_rule("", {"configmaps"}, {"get"}, {part("addresses").name}));
        add_role(
            "runner", std::move(own),
            {{"kind", "ServiceAccount"}, {"name", given_.service_account.name}, {"namespace", given_.namespace_.name}});
        if (given_.rbac.viewer_group.empty()) return;
        const std::vector<std::string> reading{"get", "list", "watch"};
        add_role("viewer",
                 {role_rule("", {"pods", "pods/log", "configmaps", "persistentvolumeclaims", "events"}, reading),
                  role_rule(group_of(resource::sandbox), {"sandboxes"}, reading),
                  role_rule(group_of(resource::network_policy), {"networkpolicies"}, reading)},
                 {{"kind", "Group"}, {"name", given_.rbac.viewer_group}});
    }

    void add_limits() {
        const quota_values& quota = given_.resource_quota;
        add("v1", "ResourceQuota", part("quota"))["spec"].emplace_object()["hard"] =
            encode(map_of<quantity>{{"requests.cpu", quota.requests_cpu},
                                    {"requests.memory", quota.requests_memory},
                                    {"limits.cpu", quota.limits_cpu},
                                    {"limits.memory", quota.limits_memory},
                                    {"pods", quota.pods},
                                    {"persistentvolumeclaims", quota.persistent_volume_claims},
                                    {"secrets", quota.secrets},
                                    {"configmaps", quota.config_maps}});
        const class_resources usual = given_.limit_range.resources();
        add("v1", "LimitRange", part("limits"))["spec"].emplace_object()["limits"].emplace_array().emplace_back(
            json::object{
                {"type", "Container"}, {"defaultRequest", encode(usual.requests)}, {"default", encode(usual.limits)}});
    }

    void add_volume(const volume_values& volume) {
        const workspace_storage storage{
            .storage_class = volume.storage_class_name, .size = volume.size, .access_modes = volume.access_modes};
        json::object& claim = made_.emplace_back(render_content_volume({}, storage));
        claim["metadata"] = encode(named(volume.name));
    }

    void add_policies(const network_values& network) {
        made_.push_back(manifest(resource::network_policy, part("default-deny"),
                                 encode(k8s::network_policy_spec{.policy_types = {"Ingress", "Egress"}})));
        object_meta approved = part("approved-egress");
        if (!network.allowed_egress_cidrs.empty())
            approved.annotations[approvals_annotation] = json::serialize(encode(network.allowed_egress_cidrs));
        made_.push_back(manifest(resource::network_policy, approved, encode(render_approved_egress(network))));
    }

    const values& given_;
    std::vector<json::object> made_;
};

/// The values have passed `check_values`.
inline std::vector<json::object> render_workspace(const values& given) {
    return renderer(given).render();
}

}  // namespace sandboxclaim::standing
