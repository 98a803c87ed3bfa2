#include "../support/standing.hpp"

namespace sandboxclaim::test::workspaces {
namespace {

constexpr const char* in_container = "/spec/containers/0";

/// The code and field of each finding.
std::string audited(const workspace_objects& found, const audit_options& options = {}) {
    lines told;
    for (const audit_finding& one : audit_workspace(found, options)) {
        CHECK_FALSE(one.fix.empty());
        told.push_back(name_of(one.code) + (one.field.empty() ? "" : " ") + one.field);
    }
    return joined(told);
}

/// Changes the template and the pod alike, so that there is no drift.
workspace_objects built_with(const std::string& pointer, const std::string& patch) {
    workspace_objects found = running();
    change(found.pod, pointer, patch);
    change(found.sandbox, "/spec/podTemplate" + pointer, patch);
    return found;
}

std::string audited_with_policy(const std::string& spec) {
    workspace_objects found = running();
    add_policy(found, spec);
    return audited(found);
}

std::string to_namespace(const std::string& name, const std::string& ports) {
    return "{egress: [{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " + name +
           "}}}], ports: " + ports + "}]}";
}

void each_part_of(json::value& whole, const std::function<void(json::value&)>& visit) {
    visit(whole);
    if (whole.is_array()) {
        for (json::value& item : whole.get_array()) each_part_of(item, visit);
    } else if (whole.is_object()) {
        for (auto& field : whole.get_object()) each_part_of(field.value(), visit);
    }
}

}  // namespace

TEST_CASE("the step profile passes the audit, and the standard one is told what to turn off") {
    CHECK(audited(running()) == "");
    CHECK(audited(running("workspace: {pvc: {enabled: false}}")) == "");
    const audit_findings usual = audit_workspace(running("{}", profile::standard));
    REQUIRE(usual.size() == 2);
    CHECK(usual[0].field == "spec.volumes[2].projected");
    CHECK(usual[0].fix.ends_with("workspace.credentials.projectedToken.enabled=false"));
    CHECK(usual[1].field == "spec.egress[2].to[0]");
    CHECK(usual[1].fix.ends_with("networkPolicy.rag.enabled=false"));
    CHECK(audited(running(
              "{workspace: {credentials: {projectedToken: {enabled: false}}}, networkPolicy: {rag: {enabled: false}}}",
              profile::standard)) == "");
}

TEST_CASE("the audit wants a running pod that its Sandbox owns") {
    const auto with_pod = [](const std::string& patch) {
        workspace_objects found = running();
        change(found.pod, "", patch);
        return audited(found);
    };
    CHECK(with_pod("status: {phase: Pending}") == "NotRunning status.phase");
    CHECK(with_pod("status: {containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}") ==
          "NotRunning status.containerStatuses[0].state.waiting.reason");
    CHECK(with_pod("metadata: {deletionTimestamp: 2030-01-01T00:00:00Z}") == "NotRunning metadata.deletionTimestamp");
    for (const std::string owners : {"null", "[{kind: Sandbox, uid: s0}]", "[{kind: Job, uid: s1}]"})
        CHECK(with_pod("metadata: {ownerReferences: " + owners + "}") == "NotOwned metadata.ownerReferences");

    workspace_objects found = running();
    found.pod = nullptr;
    CHECK(audited(found) == "Missing");
    CHECK(audited(found, {.pod_may_be_absent = true}) == "");
    found.sandbox = nullptr;
    CHECK(audited(found, {.pod_may_be_absent = true}) == "Missing");
}

TEST_CASE("the audit names each weakness of a pod once") {
    const std::string own = "NotHardened spec.containers[0].securityContext.";
    const std::string context = std::string(in_container) + "/securityContext";
    const std::vector<std::array<std::string, 3>> cases{
        {"/spec", "hostNetwork: true", "NotHardened spec.hostNetwork"},
        {"/spec", "{hostPID: true, hostIPC: true}", "NotHardened spec.hostPID; NotHardened spec.hostIPC"},
        {"/spec", "shareProcessNamespace: true", "NotHardened spec.shareProcessNamespace"},
        {"/metadata", "annotations: {v1.multus-cni.io/default-network: a}",
         "NotHardened metadata.annotations.v1.multus-cni.io/default-network"},
        {in_container, "livenessProbe: {exec: {command: [a]}}", "NotHardened spec.containers[0].livenessProbe.exec"},
        {in_container, "startupProbe: {tcpSocket: {host: a}}",
         "NotHardened spec.containers[0].startupProbe.tcpSocket.host"},
        {in_container, "readinessProbe: {httpGet: {port: 80}}", ""},
        {in_container, "lifecycle: {preStop: {exec: {command: [a]}}}",
         "NotHardened spec.containers[0].lifecycle.preStop"},
        {"/spec", "hostNetwork: false", ""},
        {"/spec", "automountServiceAccountToken: null", "NotHardened spec.automountServiceAccountToken"},
        {"/spec/securityContext", "runAsGroup: 0", "NotHardened spec.securityContext.runAsGroup"},
        {"/spec/securityContext", "supplementalGroups: [0]", "NotHardened spec.securityContext.supplementalGroups[0]"},
        {"/spec/securityContext", "seccompProfile: null", "NotHardened spec.securityContext.seccompProfile.type"},
        {context, "runAsUser: 0", own + "runAsUser"},
        {context, "seccompProfile: {type: Unconfined}", own + "seccompProfile.type"},
        {context, "privileged: true", own + "privileged"},
        {context, "allowPrivilegeEscalation: null", own + "allowPrivilegeEscalation"},
        {context, "readOnlyRootFilesystem: false", own + "readOnlyRootFilesystem"},
        {context, "capabilities: {add: [NET_RAW]}", own + "capabilities.add"},
        {context, "capabilities: {drop: [NET_RAW]}", own + "capabilities.drop"},
        {in_container, "ports: [{hostPort: 80}]", "NotHardened spec.containers[0].ports[0].hostPort"},
        {in_container, "env: [{name: KEY, value: a}]", "Environment spec.containers[0].env[0]"},
        {in_container, "envFrom: [{secretRef: {name: a}}]", "Environment spec.containers[0].envFrom[0]"},
        {in_container, "name: other", "ExtraContainer spec.containers[0]; Missing spec.containers"},
        {"/spec/volumes/1", "{emptyDir: null, secret: {secretName: a}}", "ForbiddenVolume spec.volumes[1].secret"},
        {"/spec/volumes/1", "{emptyDir: null, hostPath: {path: /}}", "ForbiddenVolume spec.volumes[1].hostPath"}};
    for (const auto& one : cases) CHECK(audited(built_with(one[0], one[1])) == one[2]);
    for (const std::string list : {"initContainers", "ephemeralContainers"})
        CHECK(
            audited(built_with("/spec", list + ": [{name: side}]")).starts_with("ExtraContainer spec." + list + "[0]"));
}

TEST_CASE("the audit finds a weakness that only the next pod will have") {
    workspace_objects found = running();
    change(found.sandbox, "/spec/podTemplate/spec", "hostPID: true");
    CHECK(audited(found) == "Drift spec.hostPID; NotHardened spec.podTemplate.spec.hostPID");
}

TEST_CASE("a pod has drifted when it differs from its template, in either direction") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"workspace: {container: {imagePullPolicy: Always}}", "Drift spec.containers[0].imagePullPolicy"},
        {"workspace: {container: {resources: {limits: {cpu: 2}}}}", "Drift spec.containers[0].resources.limits.cpu"},
        {"workspace: {pvc: {name: other}}", "Drift spec.volumes[0].persistentVolumeClaim.claimName"},
        {"workspace: {mountPath: /work}", "Drift spec.containers[0].volumeMounts[0].mountPath"},
        {"sandbox: {runtimeClassName: gvisor}", "Drift spec.runtimeClassName"},
        {"serviceAccount: {name: other}", "Drift spec.serviceAccountName"}};
    for (const auto& one : cases) {
        workspace_objects usual = running();
        workspace_objects changed = running(one.first);
        std::swap(usual.pod, changed.pod);
        CHECK(audited(usual) == one.second);
        CHECK(audited(changed) == one.second);
    }
    workspace_objects found = running();
    found.pod = running("workspace: {credentials: {projectedToken: {enabled: true}}}").pod;
    CHECK(audited(found) ==
          "Drift spec.volumes[2]; Drift spec.containers[0].volumeMounts[2]; ForbiddenVolume spec.volumes[2].projected");
}

TEST_CASE("a device or an affinity that the template dropped is drift") {
    const std::string gpu = "resources: {requests: {a.io/gpu: '1'}, limits: {a.io/gpu: '1'}}";
    workspace_objects found = running("workspace: {container: {resources: {limits: {a.io/gpu: 1}}}}");
    change(found.pod, in_container, gpu);
    CHECK(audited(found) == "");
    found.sandbox = running().sandbox;
    CHECK(audited(found) == "Drift spec.containers[0].resources.limits.a.io/gpu");
    change(found.sandbox, std::string("/spec/podTemplate") + in_container, "resources: null");
    CHECK(audited(found) == "Drift spec.containers[0].resources.limits.a.io/gpu");
    found = running();
    change(found.pod, "/spec", "{affinity: {nodeAffinity: {a: b}}, nodeSelector: {of: its-runtime-class}}");
    CHECK(audited(found) == "Drift spec.affinity");
}

TEST_CASE("what the API server fills in or rewrites is no drift") {
    workspace_objects found = running("workspace: {container: {resources: {limits: {cpu: 1000m, memory: 1024Mi}}}}");
    change(found.pod, "/spec",
           "{nodeName: n1, dnsPolicy: ClusterFirst, priority: 0, serviceAccount: agent-runner, "
           "tolerations: [{key: node.kubernetes.io/not-ready}], imagePullSecrets: [{name: of-the-account}]}");
    change(found.pod, in_container, "{terminationMessagePolicy: File, resources: {limits: {cpu: '1', memory: 1Gi}}}");
    change(found.pod, "/spec/containers/0/volumeMounts/0", "readOnly: null");
    CHECK(audited(found) == "");
}

TEST_CASE("no finding quotes a variable's value or a command") {
    workspace_objects found = built_with(in_container, "{env: [{name: KEY, value: hunter2}], args: [hunter2]}");
    change(found.pod, in_container, "{env: [{name: KEY, value: hunter3}], args: [hunter3], command: [hunter4]}");
    const audit_findings findings = audit_workspace(found);
    CHECK(findings.size() == 4);
    CHECK(!json::serialize(encode(findings)).contains("hunter"));
}

TEST_CASE("the audit passes policies that add nothing, whatever they are called") {
    for (const std::string& harmless :
         lines{"{podSelector: {}, policyTypes: [Ingress, Egress]}",
               "{podSelector: {matchLabels: {app: other}}, egress: [{}]}", "{policyTypes: [Ingress], egress: [{}]}",
               "{policyTypes: [Egress], ingress: [{}]}", to_namespace("inference", "[{port: 8080}]"),
               to_namespace("kube-system", "[{port: 53, protocol: UDP}]")})
        CHECK_MESSAGE(audited_with_policy(harmless) == "", harmless);

    workspace_objects merged = running();
    merged.policies.erase(merged.policies.begin());
    change(merged.policies.at(0), "", "{metadata: {name: mine}, spec: {policyTypes: [Ingress, Egress]}}");
    CHECK(audited(merged) == "");
}

TEST_CASE("the audit finds every rule that lets more out, or anything in") {
    for (const std::string& open :
         lines{"{egress: [{to: [{ipBlock: {cidr: 203.0.113.0/24}}], ports: [{port: 8080}]}]}",
               "{egress: [{to: [{podSelector: {}}], ports: [{port: 8080}]}]}",
               "{egress: [{to: [{namespaceSelector: {}}], ports: [{port: 53}]}]}",
               "{egress: [{to: [{namespaceSelector: {matchLabels: {name: inference}}}], ports: [{port: 8080}]}]}",
               std::string("{egress: [{to: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, "
                           "operator: In, values: [inference, other]}]}}], ports: [{port: 8080}]}]}"),
               to_namespace("inference", "[]"), to_namespace("inference", "[{port: 8080, endPort: 8081}]"),
               to_namespace("inference", "[{port: http}]"), to_namespace("inference", "[{port: 8080, protocol: UDP}]"),
               to_namespace("inference", "[{port: 53}]"), to_namespace("kube-system", "[{port: 53}, {port: 443}]")})
        CHECK_MESSAGE(audited_with_policy(open) == "OpenPolicy spec.egress[0].to[0]", open);
    CHECK(audited_with_policy("{ingress: [{from: [{podSelector: {}}]}], egress: [{ports: [{port: 53}]}]}") ==
          "OpenPolicy spec.ingress[0]; OpenPolicy spec.egress[0]");
    CHECK(audited_with_policy("{egres: [{}]}") == "OpenPolicy spec");
}

TEST_CASE("a policy's name does not make up for what it leaves open") {
    CHECK(audited(running("networkPolicy: {enabled: false}")) ==
          "OpenPolicy metadata.labels; OpenPolicy metadata.labels");
    workspace_objects found = running();
    change(found.policies.at(0), "/spec", "podSelector: {matchLabels: {app: other}}");
    CHECK(audited(found) == "OpenPolicy metadata.labels");
}

TEST_CASE("the audit wants the gateway within reach") {
    const workspace_objects found = running("networkPolicy: {gateway: {namespace: gw, port: 9000}}");
    CHECK(audited(found, {.gateway_namespace = "gw", .gateway_port = 9000}) == "");
    for (const audit_options& other : {audit_options{.gateway_namespace = "gw"}, audit_options{.gateway_port = 9000}})
        CHECK(audited(found, other) == "OpenPolicy spec.egress[0].to[0]; GatewayUnreachable spec.egress");
}

TEST_CASE("a rule for other pods of the gateway's namespace is not the gateway's") {
    const auto with_selector = [](const std::string& selector) {
        workspace_objects found = running();
        found.policies.at(1).at_pointer("/spec/egress/0/to/0/podSelector") = yaml(selector);
        return audited(found, {.gateway_labels = {{"app", "gw"}, {"tier", "front"}}});
    };
    for (const char* fitting : {"{}", "matchLabels: {app: gw}", "matchLabels: {app: gw, zone: a}",
                                "matchExpressions: [{key: app, operator: Exists}]"})
        CHECK(with_selector(fitting) == "");
    for (const char* other : {"matchLabels: {app: db}", "matchExpressions: [{key: tier, operator: DoesNotExist}]"})
        CHECK(with_selector(other) == "OpenPolicy spec.egress[0].to[0]; GatewayUnreachable spec.egress");
}

TEST_CASE("the audit takes a value of any type in any place") {
    workspace_objects found = running("{}", profile::standard);
    const auto spoil = [&](json::value& part) {
        for (json::value other : {json::value(), json::value(7), json::value(json::array_kind)}) {
            part.swap(other);
            CHECK_NOTHROW(audit_workspace(found));
            part.swap(other);
        }
    };
    for (json::value* whole : {&found.sandbox.at("spec"), &found.pod, &found.policies.at(1)})
        each_part_of(*whole, spoil);
}

}  // namespace sandboxclaim::test::workspaces
