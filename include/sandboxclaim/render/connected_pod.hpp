#pragma once

#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/policy/enrolment.hpp>
#include <sandboxclaim/policy/store_route.hpp>
#include <sandboxclaim/render/proxy.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// What a pod with Connections is given, beyond its class.
struct pod_links {
    outfit bound{};
    /// Where it fetches or stores a session. Unset if it does neither.
    std::optional<store_route> store{};
    /// What it reaches by itself, and so must not ask its proxy for.
    std::vector<std::string> direct{};
    /// Our own image.
    const class_spec* program{};
};

inline std::vector<std::string> reached_directly(const service_map& allowed) {
    std::vector<std::string> hosts{"localhost", "127.0.0.1", "::1", ".svc", ".cluster.local"};
    for (const auto& [key, service] : allowed) {
        hosts.insert(hosts.end(), {key.name, key.name + "." + key.namespace_});
        if (!service->headless() && !service->spec.cluster_ip.empty()) hosts.push_back(service->spec.cluster_ip);
    }
    return hosts;
}

namespace detail {

inline constexpr const char* grant_folder = "/run/sandboxclaim-grant";

/// Tools differ in which case they read.
inline void add_proxy_variables(class_spec& offered, const std::string& proxy_ip, const pod_links& links) {
    const std::string url = "http://" + address_of(proxy_ip, proxy_port);
    std::vector<std::string> direct = links.direct;
    if (links.store) direct.push_back(links.store->ip);
    const std::string exceptions = fmt::format("{}", fmt::join(direct, ","));
    for (const class_variable& one :
         {class_variable{"HTTP_PROXY", url}, {"HTTPS_PROXY", url}, {"NO_PROXY", exceptions}})
        offered.env.insert(offered.env.end(), {one, {ascii_lower_case(one.name), one.value}});
}

inline void add_secrets(json::object& pod, const std::vector<connection_secret>& secrets) {
    for (std::size_t at = 0; at < secrets.size(); ++at) {
        const connection_secret& secret = secrets[at];
        if (secret.file.empty()) {
            const json::object source{{"secretKeyRef", json::object{{"name", secret.name}, {"key", secret.key}}}};
            add_to(first_container(pod), "env", {{"name", secret.variable}, {"valueFrom", source}});
            continue;
        }
        const std::string volume = fmt::format("sandboxclaim-secret-{}", at);
        json::object source{{"secretName", secret.name}, {"defaultMode", 0440}};
        add_to(source, "items", {{"key", secret.key}, {"path", "value"}});
        add_to(pod, "volumes", {{"name", volume}, {"secret", std::move(source)}});
        add_to(first_container(pod), "volumeMounts",
               {{"name", volume}, {"mountPath", secret.file}, {"subPath", "value"}, {"readOnly", true}});
    }
}

/// The init container, which alone mounts the grant, and shares one volume with the sandbox.
inline void add_session_fetch(json::object& pod, const sandbox_claim& claim, class_spec program,
                              std::vector<std::string> args, const scratch_volume& shared) {
    program.args = {fetch_container_name, fmt::format("--grant={}/{}", grant_folder, grant_file)};
    program.args.insert(program.args.end(), args.begin(), args.end());
    program.filesystem.read_only_root = true;
    json::object fetch = sandbox_container(program);
    fetch["name"] = fetch_container_name;
    fetch["terminationMessagePolicy"] = "FallbackToLogsOnError";
    add_to(fetch, "volumeMounts", {{"name", "sandboxclaim-grant"}, {"mountPath", grant_folder}, {"readOnly", true}});
    add_to(fetch, "volumeMounts", {{"name", shared.name}, {"mountPath", shared.mount_path}});
    add_to(pod, "initContainers", std::move(fetch));

    // An agent's pod outlives the Secret by far, and its container has to be able to restart.
    const json::object source{
        {"secretName", claim.grant_key().name}, {"defaultMode", 0440}, {"optional", !claim.spec.enrolment}};
    add_to(pod, "volumes", {{"name", "sandboxclaim-grant"}, {"secret", source}});
}

/// `offered` already has whatever is particular to the kind of claim. It is not sealed yet.
inline rendered_pod linked_pod(const sandbox_claim& claim, class_spec offered,
                               const std::optional<workspace_place>& place, const pod_links& links) {
    offered.args.insert(offered.args.end(), links.bound.args.begin(), links.bound.args.end());
    add_proxy_variables(offered, claim.status.proxy_ip, links);
    for (const name_reference& secret : links.program->image_pull_secrets) {
        if (links.store && !find_named(offered.image_pull_secrets, secret.name))
            offered.image_pull_secrets.push_back(secret);
    }
    rendered_pod pod = render_pod(claim, offered, place);
    add_secrets(pod.spec, links.bound.secrets);
    if (links.store && !links.store->host.empty())
        add_to(pod.spec, "hostAliases", {{"ip", links.store->ip}, {"hostnames", json::array{links.store->host}}});
    return pod;
}

}  // namespace detail

/// An agent's pod, once its claim has its proxy's address.
inline rendered_pod render_connected_pod(const sandbox_claim& claim, const class_spec& offered,
                                         const std::optional<workspace_place>& place, const pod_links& links) {
    rendered_pod pod = detail::linked_pod(claim, offered, place, links);
    const std::string& file = links.bound.state_file;
    if (const scratch_volume* volume = scratch_holding(offered, file); volume && links.store)
        detail::add_session_fetch(pod.spec, claim, *links.program,
                                  {"--url=" + links.store->url, "--state-file=" + file}, *volume);
    pod.seal();
    return pod;
}

/// The class has passed `check_interactive`.
inline rendered_pod render_enrolment_pod(const sandbox_claim& claim, class_spec offered, const pod_links& links) {
    const scratch_volume copy{"sandboxclaim-grant-copy", grant_copy_folder, quantity::parse("1Mi").value_or(quantity()),
                              scratch_medium::memory};
    offered.filesystem.scratch.push_back(copy);
    if (!offered.readiness.port) offered.readiness.port = view_port_of(offered)->port;

    rendered_pod pod = detail::linked_pod(claim, std::move(offered), {}, links);
    detail::add_session_fetch(pod.spec, claim, *links.program,
                              {fmt::format("--copy-to={}/{}", grant_copy_folder, grant_file)}, copy);
    detail::first_container(pod.spec)["terminationMessagePolicy"] = "FallbackToLogsOnError";
    pod.spec["restartPolicy"] = "Never";
    pod.spec["terminationGracePeriodSeconds"] = enrolment_grace_seconds;
    pod.spec["activeDeadlineSeconds"] =
        std::chrono::ceil<std::chrono::seconds>(enrolment_times(claim).window()).count();
    pod.seal();
    return pod;
}

inline k8s::network_policy_spec render_enrolment_policy(const sandbox_claim& claim, const class_spec& offered,
                                                        std::vector<k8s::policy_peer> viewers,
                                                        std::vector<k8s::policy_rule> egress) {
    // A class chooses its pods' labels, so otherwise a sandbox could pass for a viewer.
    for (k8s::policy_peer& viewer : viewers) {
        label_selector pods = viewer.pod_selector.value_or(label_selector{});
        pods.match_expressions.push_back({label::sandbox_id, "DoesNotExist"});
        viewer.pod_selector = std::move(pods);
    }
    return {.pod_selector = {one_sandbox(claim)},
            .policy_types = {"Ingress", "Egress"},
            .ingress = {{.from = std::move(viewers), .ports = {{"TCP", view_port_of(offered)->port}}}},
            .egress = std::move(egress)};
}

/// `authority` may be empty.
inline json::object render_grant_secret(const sandbox_claim& claim, const std::string& token,
                                        const std::string& authority) {
    object_meta metadata = sandbox_metadata(claim);
    metadata.name = claim.grant_key().name;
    json::object files{{grant_file, token}};
    if (!authority.empty()) files[authority_file] = authority;
    return manifest(resource::secret, metadata, std::move(files), "stringData");
}

}  // namespace sandboxclaim
