#include "../support/yaml.hpp"

#include <sandboxclaim/render/network.hpp>
#include <sandboxclaim/render/volume_claim.hpp>
#include <sandboxclaim/render/workload.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

using test::yaml;

sandbox_claim claim_of(const std::string& runtime = "agent", const std::string& uid = "u1") {
    sandbox_claim claim;
    claim.metadata = {.name = "c", .namespace_ = "team", .uid = uid};
    claim.spec = {.agent_runtime_ref = {runtime}, .session_id = "s1"};
    return claim;
}

class_spec offering(const std::string& fields) {
    return decode<class_spec>(yaml("{image: x, ports: [{name: mcp, port: 80}, {name: ui, port: 81}], " + fields + "}"));
}

json::value pod_of(const std::string& fields, const std::optional<workspace_place>& place = std::nullopt) {
    return render_pod_spec(claim_of().spec, offering(fields), place);
}

TEST_CASE("the barest class gets the whole baseline and nothing else") {
    CHECK(pod_of("trusted: true") == yaml(R"(
        automountServiceAccountToken: false
        enableServiceLinks: false
        terminationGracePeriodSeconds: 10
        securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532,
                          fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: sandbox
            image: x
            imagePullPolicy: IfNotPresent
            resources: {}
            ports: [{name: mcp, containerPort: 80, protocol: TCP}, {name: ui, containerPort: 81, protocol: TCP}]
            readinessProbe: {periodSeconds: 1, failureThreshold: 10, tcpSocket: {port: 80}}
            securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: false, runAsNonRoot: true,
                              capabilities: {drop: [ALL]}}
    )"));
}

TEST_CASE("each field of a class reaches the pod") {
    const std::vector<std::array<std::string, 3>> rows{
        {"imagePullPolicy: Never", "/containers/0/imagePullPolicy", "Never"},
        {"args: [-v, $HOME, $(HOME), $$]", "/containers/0/args", "[-v, $HOME, $$(HOME), $$$]"},
        {"env: [{name: A, value: $(B)}]", "/containers/0/env", "[{name: A, value: $$(B)}]"},
        {"resources: {requests: {cpu: 50m}, limits: {cpu: 2}}", "/containers/0/resources",
         "{requests: {cpu: 50m}, limits: {cpu: '2'}}"},
        {"readiness: {port: ui}", "/containers/0/readinessProbe/tcpSocket", "{port: 81}"},
        {"readiness: {port: 9, httpGet: {path: /up}}", "/containers/0/readinessProbe/httpGet", "{port: 9, path: /up}"},
        {"filesystem: {readOnlyRoot: true}", "/containers/0/securityContext/readOnlyRootFilesystem", "true"},
        {"filesystem: {scratch: [{name: a, mountPath: /a, sizeLimit: 1Gi}, {name: b, mountPath: /b, sizeLimit: 1Mi, "
         "medium: Memory}]}",
         "/volumes", "[{name: a, emptyDir: {sizeLimit: 1Gi}}, {name: b, emptyDir: {sizeLimit: 1Mi, medium: Memory}}]"},
        {"filesystem: {scratch: [{name: a, mountPath: /a, sizeLimit: 1Gi}]}", "/containers/0/volumeMounts",
         "[{name: a, mountPath: /a}]"},
        {"runtimeClassName: kata", "/runtimeClassName", "kata"},
        {"priorityClassName: low", "/priorityClassName", "low"},
        {"nodeSelector: {pool: a}", "/nodeSelector", "{pool: a}"},
        {"tolerations: [{key: a, operator: Exists}]", "/tolerations", "[{key: a, operator: Exists}]"},
        {"imagePullSecrets: [{name: pull}]", "/imagePullSecrets", "[{name: pull}]"}};
    for (const auto& row : rows) CHECK(pod_of(row[0]).at_pointer(row[1]) == yaml("{is: " + row[2] + "}").at("is"));
}

TEST_CASE("the workspace is the claim's own directory, read-only if the class says so") {
    const std::string workspace = "filesystem: {workspace: {mountPath: /w}}";
    const workspace_place place{"content", "ws/team/sandboxes/c"};
    CHECK(pod_of(workspace, place).at_pointer("/volumes/0/persistentVolumeClaim") == yaml("{claimName: content}"));
    CHECK(pod_of(workspace, place).at_pointer("/containers/0/volumeMounts/0") ==
          yaml("{name: sandboxclaim-workspace, mountPath: /w, subPath: ws/team/sandboxes/c, readOnly: false}"));
    CHECK(pod_of(workspace + ", mounts: [{role: scratch, access: ReadOnly}]", place)
              .at_pointer("/containers/0/volumeMounts/0/readOnly") == true);
}

TEST_CASE("a pod has valid labels, is selected by both policies, and by no other claim's") {
    const sandbox_claim claim = claim_of(std::string(253, 'r'));
    const class_spec offered = offering("podLabels: {tier: low}, podAnnotations: {note: hello}");
    const json::value pod = render_deployment(claim, render_pod(claim, offered, std::nullopt)).at("template");
    const object_meta metadata = decode<api_object>(pod.as_object()).metadata;
    for (const auto& entry : metadata.labels) CHECK(is_label_value(entry.second));
    CHECK(
        contains_all(metadata.labels, {{"tier", "low"}, {label::session, "s1"}, {"istio.io/dataplane-mode", "none"}}));
    CHECK(metadata.annotations.at("note") == "hello");
    CHECK(render_baseline_policy().pod_selector.matches(metadata.labels));
    CHECK(render_policy(claim, {}, offered, {}).pod_selector.matches(metadata.labels));
    CHECK_FALSE(render_policy(claim_of("agent", "u2"), {}, offered, {}).pod_selector.matches(metadata.labels));
}

TEST_CASE("only the runtime's own pods may call, and never a sandbox") {
    auto runtime = decode<agent_runtime>(yaml("{metadata: {name: agent}}"));
    const auto admits = [&](const string_map& labels) { return client_selector_of(runtime).matches(labels); };
    const string_map sandbox = pod_labels(claim_of(), offering("podLabels: {app: bot}"));
    CHECK(admits({{label::platform_component, "agent"}, {label::instance, "agent"}}));
    CHECK_FALSE(admits({{label::platform_component, "agent"}, {label::instance, "other"}}));
    CHECK_FALSE(admits(sandbox));

    runtime.spec.sandbox.client_selector = label_selector{{{"app", "bot"}}};
    CHECK(admits({{"app", "bot"}}));
    CHECK_FALSE(admits({{label::platform_component, "agent"}, {label::instance, "agent"}}));
    CHECK_FALSE(admits(sandbox));
}

TEST_CASE("the content PVC is what the Workspace asks for") {
    const auto storage =
        decode<workspace_storage>(yaml("{storageClass: nfs, size: 1Ti, accessModes: [ReadWriteOnce]}"));
    CHECK(render_content_volume({resource::volume_claim, "team", "v"}, storage).at("spec") ==
          yaml("{storageClassName: nfs, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ti}}}"));
}

}  // namespace
}  // namespace sandboxclaim
