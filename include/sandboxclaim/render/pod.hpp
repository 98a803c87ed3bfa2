#pragma once

#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/exit_message.hpp>
#include <sandboxclaim/policy/storage.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim {

inline constexpr int termination_grace_seconds = 10;

namespace detail {

inline constexpr std::string_view workspace_volume_name = "sandboxclaim-workspace";

/// The kubelet expands `$(NAME)` and turns `$$` into `$`. This undoes both, and leaves any other `$` as written.
inline std::string literal(std::string_view text) {
    std::string escaped;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view pair = text.substr(at, 2);
        if (pair == "$$" || pair == "$(") escaped += '$';
        escaped += text[at];
    }
    return escaped;
}

template <class T>
void set_unless_empty(json::object& into, std::string_view name, const T& value) {
    if (!value.empty()) into[name] = encode(value);
}

/// Adds to a list that may not be there yet.
inline void add_to(json::object& into, std::string_view list, json::object item) {
    json::value& found = into[list];
    (found.is_array() ? found.get_array() : found.emplace_array()).emplace_back(std::move(item));
}

inline json::object& first_container(json::object& pod) {
    return pod["containers"].as_array().front().as_object();
}

inline json::object readiness_probe(const class_spec& offered) {
    number_or_name port = offered.readiness.port.value_or(offered.ports.front().port);
    if (const auto* name = std::get_if<std::string>(&port)) port = find_named(offered.ports, *name)->port;

    json::object probe{{"periodSeconds", 1}, {"failureThreshold", 10}};
    json::object target{{"port", encode(port)}};
    if (offered.readiness.http_get) set_unless_empty(target, "path", offered.readiness.http_get->path);
    probe[offered.readiness.http_get ? "httpGet" : "tcpSocket"] = std::move(target);
    return probe;
}

inline json::object sandbox_container(const class_spec& offered) {
    json::object container{{"name", sandbox_container_name},
                           {"image", offered.image},
                           {"imagePullPolicy", name_of(offered.image_pull_policy)},
                           {"resources", encode(offered.resources)}};
    if (!offered.ports.empty()) container["readinessProbe"] = readiness_probe(offered);
    container["securityContext"] = json::object{{"allowPrivilegeEscalation", false},
                                                {"readOnlyRootFilesystem", offered.filesystem.read_only_root},
                                                {"runAsNonRoot", true},
                                                {"capabilities", json::object{{"drop", json::array{"ALL"}}}}};
    auto args = offered.args;
    for (std::string& argument : args) argument = literal(argument);
    set_unless_empty(container, "args", args);

    auto env = offered.env;
    for (class_variable& variable : env) variable.value = literal(variable.value);
    set_unless_empty(container, "env", env);

    if (offered.ports.empty()) return container;
    json::array& ports = container["ports"].emplace_array();
    for (const class_port& port : offered.ports) {
        ports.emplace_back(json::object{{"name", port.name}, {"containerPort", port.port}, {"protocol", "TCP"}});
    }
    return container;
}

inline void add_volumes(json::object& pod, json::object& container, const claim_spec& claim, const class_spec& offered,
                        const std::optional<workspace_place>& place) {
    std::vector<json::value> volumes;
    std::vector<json::value> mounts;
    if (place && offered.filesystem.workspace) {
        volumes.emplace_back(json::object{{"name", workspace_volume_name},
                                          {"persistentVolumeClaim", json::object{{"claimName", place->volume_claim}}}});
        mounts.emplace_back(json::object{{"name", workspace_volume_name},
                                         {"mountPath", offered.filesystem.workspace->mount_path},
                                         {"subPath", place->sub_path},
                                         {"readOnly", access_of(claim, offered) != mount_access::read_write}});
    }
    for (const scratch_volume& scratch : offered.filesystem.scratch) {
        json::object directory{{"sizeLimit", scratch.size_limit.text()}};
        if (scratch.medium == scratch_medium::memory) directory["medium"] = "Memory";
        volumes.emplace_back(json::object{{"name", scratch.name}, {"emptyDir", std::move(directory)}});
        mounts.emplace_back(json::object{{"name", scratch.name}, {"mountPath", scratch.mount_path}});
    }
    set_unless_empty(pod, "volumes", volumes);
    set_unless_empty(container, "volumeMounts", mounts);
}

}  // namespace detail

/// The labels of a pod that mounts this place, beyond its own.
inline string_map placement_labels(const std::optional<workspace_place>& place) {
    return place && place->one_node ? string_map{{label::one_node, "true"}} : string_map();
}

/// The affinity that keeps the pods with these labels together. The first may go anywhere, as it matches its own rule.
inline json::object on_one_node(string_map labels) {
    json::array rules;
    rules.emplace_back(json::object{{"labelSelector", encode(label_selector{std::move(labels)})},
                                    {"topologyKey", "kubernetes.io/hostname"}});
    json::object affinity;
    affinity["podAffinity"].emplace_object()["requiredDuringSchedulingIgnoredDuringExecution"] = std::move(rules);
    return affinity;
}

/// The baseline that every sandbox gets, with what its class adds. The class has passed `check_class`.
inline json::object render_pod_spec(const claim_spec& claim, const class_spec& offered,
                                    const std::optional<workspace_place>& place) {
    json::object pod{{"automountServiceAccountToken", false},
                     {"enableServiceLinks", false},
                     {"terminationGracePeriodSeconds", termination_grace_seconds}};
    pod["securityContext"] = json::object{{"runAsNonRoot", true},
                                          {"runAsUser", sandbox_user},
                                          {"runAsGroup", sandbox_user},
                                          {"fsGroup", sandbox_user},
                                          // Otherwise each start would walk the whole shared volume.
                                          {"fsGroupChangePolicy", "OnRootMismatch"},
                                          {"seccompProfile", json::object{{"type", "RuntimeDefault"}}}};
    detail::set_unless_empty(pod, "runtimeClassName", offered.runtime_class_name);
    detail::set_unless_empty(pod, "priorityClassName", offered.priority_class_name);
    detail::set_unless_empty(pod, "nodeSelector", offered.node_selector);
    detail::set_unless_empty(pod, "tolerations", offered.tolerations);
    detail::set_unless_empty(pod, "imagePullSecrets", offered.image_pull_secrets);

    if (place && place->one_node) pod["affinity"] = on_one_node(placement_labels(place));
    json::object container = detail::sandbox_container(offered);
    detail::add_volumes(pod, container, claim, offered, place);
    pod["containers"].emplace_array().emplace_back(std::move(container));
    return pod;
}

}  // namespace sandboxclaim
