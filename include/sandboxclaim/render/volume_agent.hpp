#pragma once

#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/volume_agent.hpp>
#include <sandboxclaim/render/workload.hpp>

#include <string>
#include <utility>

namespace sandboxclaim {

inline constexpr const char* agent_content_path = "/content";
inline constexpr const char* agent_credentials_path = "/tls";

inline string_map volume_agent_labels() {
    return {{label::managed_by, manager_name}, {label::component, volume_agent_component}};
}

/// It answers the daemon's pods, and reaches nothing.
inline k8s::network_policy_spec render_volume_agent_policy(const installation& install) {
    k8s::network_policy_spec spec{.pod_selector = {volume_agent_labels()}, .policy_types = {"Ingress", "Egress"}};
    if (const auto daemon = account_named(install.user)) {
        spec.ingress.push_back({.from = {detail::pods_in(daemon->namespace_, {{label::name, manager_name}})},
                                .ports = {{"TCP", volume_agent_port}}});
    }
    return spec;
}

/// A pod of our own program, under the sandboxes' baseline, that sees a namespace's whole content volume as if it were
/// the shared export.
inline rendered_pod render_content_pod(class_spec program, const team_workspace& workspace, bool content_scoped) {
    const std::string below = fmt::format("/{}/{}", workspace.metadata.name, workspace.spec.namespace_.name);
    program.filesystem = {.workspace = class_workspace{agent_content_path + (content_scoped ? below : "")},
                          .read_only_root = true};
    const workspace_place whole{.volume_claim = content_volume_key(workspace).name,
                                .one_node = workspace.storage()->is_on_one_node()};
    rendered_pod pod{{.labels = outside_any_mesh(), .annotations = program.pod_annotations},
                     render_pod_spec({}, program, whole)};
    pod.metadata.labels.merge(placement_labels(whole));
    pod.metadata.labels.merge(program.pod_labels);
    pod.metadata.annotations[annotation::volume] = whole.volume_claim;
    return pod;
}

/// `secret` holds its certificate and key, and the authority behind the daemon's.
inline rendered_pod render_volume_agent(class_spec program, const team_workspace& workspace, bool content_scoped,
                                        const std::string& secret) {
    program.args.insert(program.args.begin(), volume_agent_component);
    program.ports = {{"jobs", volume_agent_port}};
    rendered_pod pod = render_content_pod(std::move(program), workspace, content_scoped);
    for (const auto& [key, value] : volume_agent_labels()) pod.metadata.labels[key] = value;
    detail::add_to(pod.spec, "volumes", {{"name", "tls"}, {"secret", json::object{{"secretName", secret}}}});
    json::object& container = detail::first_container(pod.spec);
    container["name"] = volume_agent_component;
    detail::add_to(container, "volumeMounts",
                   {{"name", "tls"}, {"mountPath", agent_credentials_path}, {"readOnly", true}});
    pod.seal();
    return pod;
}

/// Two agents may overlap, since every job takes its locks on the volume.
inline json::object render_volume_agent_deployment(rendered_pod pod) {
    return render_deployment(
        label_selector{volume_agent_labels()},
        {{"type", "RollingUpdate"}, {"rollingUpdate", json::object{{"maxUnavailable", 0}, {"maxSurge", 1}}}},
        std::move(pod));
}

}  // namespace sandboxclaim
