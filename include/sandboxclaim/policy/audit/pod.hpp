#pragma once

#include <sandboxclaim/model/standing.hpp>
#include <sandboxclaim/policy/audit/finding.hpp>

#include <algorithm>
#include <string>
#include <utility>

namespace sandboxclaim {

/// What a pod, or a template of one, must be like for a step to run in it.
class pod_audit {
public:
    audit_findings findings;

    /// `pod` has `metadata` and `spec`.
    pod_audit(std::string object, const json_field& pod) : object_(std::move(object)), spec_(pod["spec"]) {
        check_pod(pod["metadata"]);
        check_containers();
        for (const json_field& volume : spec_["volumes"].items()) check_volume(volume);
    }

private:
    void add(audit_code code, const json_field& at, std::string problem, std::string fix) {
        audit_finding found{code, object_, at.path(), std::move(problem), std::move(fix)};
        // Containers share the pod's security context.
        if (!std::ranges::contains(findings, found)) findings.push_back(std::move(found));
    }

    void require(const json_field& at, const json::value& wanted) {
        if (at.value() == wanted) return;
        add(audit_code::not_hardened, at, "is " + at.shown(),
            fmt::format("set it to {} in the Sandbox's template", json::serialize(wanted)));
    }

    void forbid(const json_field& at, const json::value& harmless = nullptr) {
        if (at.is_empty() || at.value() == harmless) return;
        add(audit_code::not_hardened, at, "is " + at.shown(), "remove it from the Sandbox's template");
    }

    void check_pod(const json_field& metadata) {
        for (const char* shared : {"hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace"})
            forbid(spec_[shared], false);
        require(spec_["automountServiceAccountToken"], false);
        const json_field context = spec_["securityContext"];
        forbid(context["sysctls"]);
        if (context["fsGroup"].is_set()) require(context["fsGroup"], standing::user);
        for (const json_field& group : context["supplementalGroups"].items()) forbid(group, standing::user);
        // No NetworkPolicy covers an interface of another network.
        for (const char* network : {"k8s.v1.cni.cncf.io/networks", "v1.multus-cni.io/default-network"})
            forbid(metadata["annotations"][network]);
    }

    void check_containers() {
        bool has_workspace = false;
        for (const std::string_view list : {"containers", "initContainers", "ephemeralContainers"}) {
            for (const json_field& container : spec_[list].items()) {
                if (list == "containers" && container["name"].text() == standing::container_name) {
                    has_workspace = true;
                } else {
                    add(audit_code::extra_container, container,
                        fmt::format("{} is not the workspace's container", container["name"].shown()),
                        list == "ephemeralContainers" ? "delete the pod, and its controller makes a clean one"
                                                      : "remove it from the template, or stop whatever injects it");
                }
                check_privileges(container);
                check_environment(container);
                check_handlers(container);
            }
        }
        if (has_workspace) return;
        add(audit_code::missing, spec_["containers"], fmt::format("none is called {}", standing::container_name),
            "give the template's one container that name");
    }

    void check_privileges(const json_field& container) {
        const json_field own = container["securityContext"];
        const auto effective = [&](std::string_view name) {
            return own[name].is_set() ? own[name] : spec_["securityContext"][name];
        };
        require(effective("runAsNonRoot"), true);
        require(effective("runAsUser"), standing::user);
        require(effective("runAsGroup"), standing::user);
        require(effective("seccompProfile")["type"], "RuntimeDefault");
        const json_field armor = effective("appArmorProfile")["type"];
        if (armor.text() == "Unconfined") forbid(armor);
        forbid(effective("seLinuxOptions")["type"], "container_t");
        require(own["allowPrivilegeEscalation"], false);
        require(own["readOnlyRootFilesystem"], true);
        forbid(own["privileged"], false);
        forbid(own["procMount"], "Default");
        forbid(own["capabilities"]["add"]);
        const json_field dropped = own["capabilities"]["drop"];
        if (!std::ranges::contains(dropped.items(), "ALL", &json_field::text)) require(dropped, json::array{"ALL"});
        for (const json_field& port : container["ports"].items()) forbid(port["hostPort"], 0);
    }

    /// The kubelet acts on these whenever they are due, which may be while a step holds a credential.
    void check_handlers(const json_field& container) {
        const auto unwanted = [this](const json_field& at, const char* problem) {
            if (!at.is_empty()) add(audit_code::not_hardened, at, problem, "remove it from the Sandbox's template");
        };
        for (const char* hook : {"postStart", "preStop"})
            unwanted(container["lifecycle"][hook], "acts outside any step");
        for (const char* probe : {"startupProbe", "livenessProbe", "readinessProbe"}) {
            unwanted(container[probe]["exec"], "runs a command outside any step");
            for (const char* call : {"httpGet", "tcpSocket"})
                unwanted(container[probe][call]["host"], "has the node connect there, past every policy");
        }
    }

    void check_environment(const json_field& container) {
        const std::string fix = "remove it from the Sandbox's template; a step brings its own credential";
        for (const json_field& variable : container["env"].items())
            add(audit_code::environment, variable, variable["name"].shown() + " may hold a credential", fix);
        for (const json_field& source : container["envFrom"].items())
            add(audit_code::environment, source, "imports variables that may hold credentials", fix);
    }

    void check_volume(const json_field& volume) {
        for (const std::string& kind : volume.keys()) {
            if (kind == "name" || kind == "emptyDir" || kind == "persistentVolumeClaim" || !volume[kind].is_set())
                continue;
            const bool is_platform_token = kind == "projected" && volume["name"].text() == "platform-token";
            add(audit_code::forbidden_volume, volume[kind],
                fmt::format("volume {} is neither an emptyDir nor a PersistentVolumeClaim", volume["name"].shown()),
                is_platform_token ? "render with --profile step, or workspace.credentials.projectedToken.enabled=false"
                                  : "remove the volume from the template, or stop whatever injects it");
        }
    }

    std::string object_;
    json_field spec_;
};

}  // namespace sandboxclaim
