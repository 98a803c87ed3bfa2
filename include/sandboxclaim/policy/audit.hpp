#pragma once

#include <sandboxclaim/policy/audit/drift.hpp>
#include <sandboxclaim/policy/audit/network.hpp>
#include <sandboxclaim/policy/audit/pod.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// A standing workspace as the API server, or a set of files, has it. What does not exist is null.
struct workspace_objects {
    std::string namespace_{};
    /// Of the Sandbox, and so of its pod.
    std::string name{};
    json::value sandbox{};
    json::value pod{};
    /// All those of the namespace.
    std::vector<json::value> policies{};

    object_key key_as(resource type) const { return {type, namespace_, name}; }
    std::string pod_uid() const { return std::string(json_field(pod)["metadata"]["uid"].text()); }
    json_field pod_template() const { return json_field(sandbox)["spec"]["podTemplate"]; }
};

inline audit_findings audit_ownership(const workspace_objects& found) {
    const json_field owners = json_field(found.pod)["metadata"]["ownerReferences"];
    const json_field uid = json_field(found.sandbox)["metadata"]["uid"];
    const auto is_the_sandbox = [&](const json_field& owner) {
        return owner["kind"].text() == info_of(resource::sandbox).kind && !uid.is_empty() &&
               owner["uid"].value() == uid.value();
    };
    if (std::ranges::any_of(owners.items(), is_the_sandbox)) return {};
    return {{audit_code::not_owned, to_string(found.key_as(resource::pod)), owners.path(),
             "does not name the UID of " + to_string(found.key_as(resource::sandbox)),
             "delete the pod, and the controller makes the Sandbox's own"}};
}

inline audit_findings audit_drift(const workspace_objects& found) {
    const std::string fix = fmt::format("replace the pod, which keeps its volume: sandboxclaim smoke -n {} {}",
                                        found.namespace_, found.name);
    return drift_audit(to_string(found.key_as(resource::pod)), fix, json_field(found.sandbox), json_field(found.pod))
        .findings;
}

/// By the labels of the pod, or of its template if there is no pod.
inline network_audit audit_network(const workspace_objects& found, const audit_options& options) {
    const json_field pod = found.pod.is_null() ? found.pod_template() : json_field(found.pod);
    return {found.key_as(resource::pod), pod["metadata"].as<object_meta>().labels, found.policies, options};
}

namespace detail {

inline audit_findings audit_state(const workspace_objects& found, const audit_options& options) {
    const std::string sandbox = to_string(found.key_as(resource::sandbox));
    const std::string pod = to_string(found.key_as(resource::pod));
    const std::string look = fmt::format("see why: kubectl describe -n {} sandboxes.{}/{} pod/{}", found.namespace_,
                                         group_of(resource::sandbox), found.name, found.name);
    audit_findings findings;
    if (found.sandbox.is_null()) {
        findings.push_back({audit_code::missing, sandbox, "", "does not exist",
                            "install agent-sandbox, and apply what sandboxclaim workspace render prints"});
    } else if (found.pod.is_null() && !options.pod_may_be_absent) {
        findings.push_back({audit_code::missing, pod, "", "does not exist", look});
    }
    for (const auto& [name, object] : {std::pair(&sandbox, &found.sandbox), std::pair(&pod, &found.pod)}) {
        const json_field deleted = json_field(*object)["metadata"]["deletionTimestamp"];
        if (deleted.is_set())
            findings.push_back({audit_code::not_running, *name, deleted.path(), "is set", "wait for its successor"});
    }
    const json_field phase = json_field(found.pod)["status"]["phase"];
    if (!found.pod.is_null() && phase.text() != "Running")
        findings.push_back({audit_code::not_running, pod, phase.path(), "is " + phase.shown(), look});
    for (const json_field& container : json_field(found.pod)["status"]["containerStatuses"].items()) {
        // A pod whose container crashes over and over stays Running.
        const json_field why = container["state"]["waiting"]["reason"];
        if (why.is_set()) findings.push_back({audit_code::not_running, pod, why.path(), "is " + why.shown(), look});
    }
    return findings;
}

/// What the pod shares with its template is told once, of the pod.
inline audit_findings audit_pod_and_template(const workspace_objects& found) {
    audit_findings findings;
    if (!found.pod.is_null())
        findings = pod_audit(to_string(found.key_as(resource::pod)), json_field(found.pod)).findings;
    if (found.sandbox.is_null()) return findings;
    const json_field planned = found.pod_template();
    pod_audit next(to_string(found.key_as(resource::sandbox)), planned);
    for (audit_finding& one : next.findings) {
        const auto is_same = [&](const audit_finding& told) {
            return told.problem == one.problem && planned.path() + "." + told.field == one.field;
        };
        if (std::ranges::none_of(findings, is_same)) findings.push_back(std::move(one));
    }
    return findings;
}

}  // namespace detail

/// Every reason not to run a step in this workspace. It cannot tell whether the network plugin enforces the policies.
inline audit_findings audit_workspace(const workspace_objects& found, const audit_options& options = {}) {
    audit_findings findings = detail::audit_state(found, options);
    if (found.sandbox.is_null() && found.pod.is_null()) return findings;
    const auto add = [&](audit_findings more) { std::ranges::move(more, std::back_inserter(findings)); };
    if (!found.sandbox.is_null() && !found.pod.is_null()) {
        add(audit_ownership(found));
        add(audit_drift(found));
    }
    add(detail::audit_pod_and_template(found));
    network_audit network = audit_network(found, options);
    add(std::move(network.inward));
    for (egress_opening& opening : network.outward) findings.push_back(std::move(opening.finding));
    if (network.reaches_gateway) return findings;
    findings.push_back(
        {audit_code::gateway_unreachable, to_string({resource::network_policy, found.namespace_}), "spec.egress",
         fmt::format("no rule lets the pod reach the gateway in namespace {} on TCP {}", options.gateway_namespace,
                     options.gateway_port),
         "render with the gateway's networkPolicy.gateway.namespace, port and podLabels, and audit for the same"});
    return findings;
}

}  // namespace sandboxclaim
