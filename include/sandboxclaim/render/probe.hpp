#pragma once

#include <sandboxclaim/render/volume_agent.hpp>

#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

inline constexpr int probe_port = 8080;

/// The short-lived objects with which `doctor` and `smoke` try a namespace. A pod runs `sandboxclaim probe`.
class probe_set {
public:
    /// Only `control` is let through to the listener. `shut_in` may not leave its pod, and `stranger` may not enter.
    static constexpr const char* listener = "listener";
    static constexpr const char* control = "control";
    static constexpr const char* shut_in = "shut-in";
    static constexpr const char* stranger = "stranger";

    /// `run` tells them from those of any other. `program` has the image, and how it is pulled and placed.
    probe_set(std::string namespace_name, const std::string& run, class_spec program)
        : namespace_(std::move(namespace_name)), name_("sandboxclaim-" + run), program_(std::move(program)) {
        program_.ports = {{"probe", probe_port}};
        program_.filesystem.read_only_root = true;
        if (!program_.resources.limits.empty()) return;
        program_.resources = decode<class_resources>({{"requests", json::object{{"cpu", "10m"}, {"memory", "16Mi"}}},
                                                      {"limits", json::object{{"cpu", "1"}, {"memory", "256Mi"}}}});
    }

    const std::string& name() const { return name_; }
    object_key key(resource type, std::string_view role) const {
        return {type, namespace_, fmt::format("{}-{}", name_, role)};
    }

    /// Denies all of them everything. It comes first, and owns the rest.
    json::object base_policy() const {
        return policy("base", {.pod_selector = {{{label::sandbox_id, name_}}}, .policy_types = {"Ingress", "Egress"}});
    }

    void set_owner(const api_object& base) { owners_ = {reference_to(resource::network_policy, base)}; }

    std::vector<json::object> openings() const {
        const auto peer = [this](std::vector<std::string> roles) {
            return k8s::policy_peer{with_role(std::move(roles))};
        };
        return {policy("in", {.pod_selector = with_role({listener}),
                              .policy_types = {"Ingress"},
                              .ingress = {{.from = {peer({control, shut_in})}}}}),
                policy("out", {.pod_selector = with_role({control, stranger}),
                               .policy_types = {"Egress"},
                               .egress = {{.to = {peer({listener})}}}})};
    }

    /// On one node, so that the control has the same route as those that are to be blocked.
    json::object pod(const std::string& role, std::vector<std::string> arguments) const {
        rendered_pod made{{.labels = outside_any_mesh()}, render_pod_spec({}, running(std::move(arguments)), {})};
        made.spec["affinity"] = on_one_node({{label::sandbox_id, name_}});
        return finished(role, std::move(made));
    }

    json::object content_pod(const std::string& role, std::vector<std::string> arguments,
                             const team_workspace& workspace, bool content_scoped) const {
        return finished(role, render_content_pod(running(std::move(arguments)), workspace, content_scoped));
    }

    object_meta metadata(std::string_view role) const {
        return {.name = key({}, role).name, .namespace_ = namespace_, .owner_references = owners_};
    }

    json::object policy(std::string_view role, const k8s::network_policy_spec& spec) const {
        return manifest(resource::network_policy, metadata(role), encode(spec));
    }

    label_selector with_role(std::vector<std::string> roles) const {
        return {{{label::sandbox_id, name_}}, {{label::component, "In", std::move(roles)}}};
    }

private:
    class_spec running(std::vector<std::string> arguments) const {
        class_spec program = program_;
        program.args = std::move(arguments);
        program.args.insert(program.args.begin(), "probe");
        return program;
    }

    json::object finished(const std::string& role, rendered_pod pod) const {
        object_meta named = metadata(role);
        named.labels = std::move(pod.metadata.labels);
        // So that a policy which excludes sandboxes excludes these.
        named.labels[label::sandbox_id] = name_;
        named.labels[label::component] = role;
        pod.spec["restartPolicy"] = "Never";
        pod.spec["activeDeadlineSeconds"] = 600;
        return manifest(resource::pod, named, std::move(pod.spec));
    }

    std::string namespace_;
    std::string name_;
    class_spec program_;
    std::vector<owner_reference> owners_;
};

}  // namespace sandboxclaim
