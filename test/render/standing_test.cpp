#include "../support/standing.hpp"

#include <sandboxclaim/policy/standing_checks.hpp>

namespace sandboxclaim::test::workspaces {
namespace {

json::value rendered(const char* kind, const std::string& text = "{}", profile chosen = profile::standard) {
    json::array of_kind;
    for (const json::object& made : render_workspace(values_from(text, chosen))) {
        if (made.at("kind") == kind) of_kind.emplace_back(made);
    }
    return of_kind;
}

std::string kinds_for(const std::string& text) {
    lines kinds;
    for (const json::object& made : render_workspace(values_from(text)))
        kinds.emplace_back(made.at("kind").as_string());
    return joined(kinds);
}

json::value value_of(const std::string& text) {
    return yaml("it: " + text).at("it");
}

std::string faults_for(const std::string& text, const lines& catalog = {}, const char* now = "2030-01-15T00:00:00Z") {
    std::vector<standing::catalog_entry> entries;
    for (const std::string& patch : catalog) {
        json::value entry = yaml(
            "{id: git, status: approved, expiresOn: 2030-01-31, destinations: [{cidr: 203.0.113.0/24, ports: [22, "
            "443]}]}");
        change(entry, "", patch);
        entries.push_back(decode<standing::catalog_entry>(entry.as_object()));
    }
    return joined(check_values(values_from(text), entries, parse_rfc3339(now).value_or(instant())));
}

std::string with_range(const std::string& patch = "{}") {
    json::value range = yaml("{catalogRef: git, cidr: 203.0.113.0/24, ports: [443], expiresOn: 2030-01-31}");
    change(range, "", patch);
    return "networkPolicy: {allowedEgressCidrs: [" + json::serialize(range) + "]}";
}

}  // namespace

TEST_CASE("a workspace has one Sandbox, after everything that limits its pod") {
    CHECK(kinds_for("{}") ==
          "Namespace; ServiceAccount; Role; RoleBinding; ResourceQuota; LimitRange; ConfigMap; PersistentVolumeClaim; "
          "NetworkPolicy; NetworkPolicy; Sandbox");
    CHECK(kinds_for("{namespace: {create: false}, serviceAccount: {create: false}, rbac: {create: false}, "
                    "workspace: {pvc: {enabled: false}}, networkPolicy: {enabled: false}}") ==
          "ResourceQuota; LimitRange; ConfigMap; Sandbox");
    for (const json::object& made :
         render_workspace(values_from("{namespace: {name: team}, rbac: {viewerGroup: g}}"))) {
        const auto object = decode<api_object>(made);
        CHECK((made.at("kind") == "Namespace" ? object.metadata.name : object.metadata.namespace_) == "team");
        CHECK_FALSE(is_managed(object));
    }
}

TEST_CASE("a workspace's pod is hardened, keeps the image's entrypoint, and has its volume and token") {
    const json::value pod = rendered("Sandbox").at_pointer("/0/spec/podTemplate/spec");
    CHECK(pod.at("securityContext") ==
          value_of("{runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, "
                   "fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}"));
    CHECK(pod.at("automountServiceAccountToken") == false);
    CHECK_FALSE(pod.as_object().contains("runtimeClassName"));
    const json::object& container = pod.at("containers").at(0).as_object();
    CHECK(container.at("securityContext") == value_of("{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, "
                                                      "runAsNonRoot: true, capabilities: {drop: [ALL]}}"));
    for (const char* absent : {"command", "args", "env", "envFrom"}) CHECK_FALSE(container.contains(absent));
    CHECK(container.at("volumeMounts") ==
          value_of(
              "[{name: sandboxclaim-workspace, mountPath: /workspace, readOnly: false}, {name: tmp, mountPath: /tmp}, "
              "{name: platform-token, mountPath: /var/run/platform, readOnly: true}]"));
    CHECK(pod.at_pointer("/volumes/0/persistentVolumeClaim/claimName") == "agent-workspace");
    CHECK(pod.at_pointer("/volumes/2/projected/sources") ==
          value_of("[{serviceAccountToken: {audience: inference-gateway, expirationSeconds: 600, path: token}}]"));
}

TEST_CASE("a workspace's runtime class reaches its pod, and its command stays text") {
    const json::value pod =
        rendered("Sandbox", "{sandbox: {runtimeClassName: gvisor}, workspace: {container: {command: [a, $(HOME)]}}}")
            .at_pointer("/0/spec/podTemplate/spec");
    CHECK(pod.at("runtimeClassName") == "gvisor");
    CHECK(pod.at_pointer("/containers/0/command") == value_of("[a, $$(HOME)]"));
}

TEST_CASE("a workspace's account reads only its addresses, and its viewers change nothing") {
    const json::value roles = rendered("Role", "rbac: {viewerGroup: g}");
    CHECK(
        roles.at_pointer("/0/rules") ==
        value_of(
            "[{apiGroups: [''], resources: [configmaps], verbs: [get], resourceNames: [agent-workspace-addresses]}]"));
    for (const json::value& rule : roles.at_pointer("/1/rules").as_array())
        CHECK(rule.at("verbs") == value_of("[get, list, watch]"));
    CHECK(rendered("RoleBinding", "rbac: {viewerGroup: g}").at_pointer("/1/subjects") ==
          value_of("[{kind: Group, name: g}]"));
}

TEST_CASE("a workspace has a shutdown policy only with a shutdown time") {
    CHECK(rendered("Sandbox", "workspace: {shutdownPolicy: Delete}").at_pointer("/0/spec").as_object().size() == 1);
    const json::value bounded = rendered("Sandbox", "workspace: {shutdownTime: 2030-01-01T00:00:00Z}");
    CHECK(bounded.at_pointer("/0/spec/shutdownTime") == "2030-01-01T00:00:00Z");
    CHECK(bounded.at_pointer("/0/spec/shutdownPolicy") == "Retain");
}

TEST_CASE("a workspace may reach DNS, the gateway, RAG and its approved ranges, and nothing else") {
    const json::value policies = rendered("NetworkPolicy", with_range());
    CHECK(policies.at_pointer("/0/spec") == value_of("{podSelector: {}, policyTypes: [Ingress, Egress]}"));
    CHECK(policies.at_pointer("/1/spec/egress") == value_of(R"(
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}]
    ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: inference}}}]
    ports: [{protocol: TCP, port: 8080}]
  - to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: rag}}}]
    ports: [{protocol: TCP, port: 8080}]
  - {to: [{ipBlock: {cidr: 203.0.113.0/24}}], ports: [{protocol: TCP, port: 443}]})"));
}

TEST_CASE("the step profile leaves a workspace only the gateway's pods") {
    const json::value policies = rendered(
        "NetworkPolicy", "networkPolicy: {gateway: {namespace: gw, port: 9, podLabels: {app: g}}}", profile::step);
    CHECK(policies.at_pointer("/1/spec/egress") ==
          value_of("[{to: [{podSelector: {matchLabels: {app: g}}, namespaceSelector: {matchLabels: "
                   "{kubernetes.io/metadata.name: gw}}}], ports: [{protocol: TCP, port: 9}]}]"));
    CHECK(values_from("{}", profile::step).network_policy.gateway.pod_labels.size() == 1);
    CHECK(rendered("Sandbox", "{}", profile::step).at_pointer("/0/spec/podTemplate/spec/volumes").as_array().size() ==
          2);
    CHECK(rendered("ConfigMap", "platform: {gatewayUrl: 'http://10.0.0.9'}", profile::step).at_pointer("/0/data") ==
          value_of("{GATEWAY_URL: 'http://10.0.0.9'}"));
}

TEST_CASE("the step profile keeps no standard input open, and its default image still waits") {
    const auto container = [](const std::string& text, profile chosen) {
        return rendered("Sandbox", text, chosen).at_pointer("/0/spec/podTemplate/spec/containers/0").as_object();
    };
    CHECK(container("{}", profile::standard).at("stdin") == true);
    const json::object usual = container("{}", profile::step);
    CHECK((usual.contains("command") && !usual.contains("stdin")));
    const json::object own = container("workspace: {container: {image: mine}}", profile::step);
    CHECK((!own.contains("command") && !own.contains("stdin")));
}

TEST_CASE("a value that cannot work is refused by its name") {
    CHECK(faults_for("{}") == "");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"namespace: {name: Team}", "namespace.name: \"Team\""},
        {"sandbox: {id: ''}", "sandbox.id"},
        {"sandbox: {owner: a b}", "sandbox: \"a b\" cannot be the value of label platform.ai/owner"},
        {"sandbox: {runtimeClassName: gVisor}", "sandbox.runtimeClassName"},
        {"workspace: {container: {image: a b}}", "workspace.container.image"},
        {"workspace: {container: {resources: {requests: {memory: 1025Mi}}}}",
         "workspace.container.resources.requests.memory"},
        {"workspace: {container: {resources: {requests: {cpu: -1}}}}", "workspace.container.resources.requests.cpu"},
        {"resourceQuota: {limitsCpu: 999m}", "workspace.container.resources.limits.cpu: \"1\" is above resourceQuota"},
        {"limitRange: {defaultRequestCpu: 2}", "limitRange.defaultRequestCpu"},
        {"resourceQuota: {pods: 0}", "resourceQuota.pods"},
        {"resourceQuota: {pods: -1}", "resourceQuota.pods"},
        {"resourceQuota: {pods: '1.5'}", "resourceQuota.pods"},
        {"resourceQuota: {persistentVolumeClaims: 0}", "resourceQuota.persistentVolumeClaims"},
        {"resourceQuota: {secrets: -1}", "resourceQuota.secrets"},
        {"resourceQuota: {configMaps: 1}", "resourceQuota.configMaps"},
        {"resourceQuota: {limitsCpu: -8}", "workspace.container.resources.limits.cpu: \"1\" is above resourceQuota"},
        {"limitRange: {defaultRequestCpu: -1}", "limitRange.defaultRequestCpu"},
        {"workspace: {container: {resources: {limits: {gpu: 1}}}}", "workspace.container.resources.limits.gpu"},
        {"workspace: {container: {resources: {limits: {a.io/gpu: 500m}}}}", "workspace.container.resources.limits.a"},
        {"workspace: {container: {resources: {requests: {a.io/gpu: 1}}}}", "workspace.container.resources.requests.a"},
        {"workspace: {container: {imagePullSecrets: [{name: A}]}}", "workspace.container.imagePullSecrets"},
        {"workspace: {pvc: {storageClassName: A B}}", "workspace.pvc.storageClassName"},
        {"workspace: {pvc: {accessModes: [ReadWriteOncePod, ReadWriteOnce]}}", "workspace.pvc.accessModes"},
        {"workspace: {mountPath: /proc}", "workspace.mountPath"},
        {"workspace: {mountPath: /sys/fs}", "workspace.mountPath"},
        {"workspace: {shutdownTime: tomorrow}", "workspace.shutdownTime"},
        {"workspace: {pvc: {size: 0}}", "workspace.pvc.size"},
        {"workspace: {pvc: {accessModes: [ReadOnlyMany]}}", "workspace.pvc.accessModes"},
        {"workspace: {mountPath: /a/../b}", "workspace.mountPath"},
        {"workspace: {mountPath: /var}", "workspace.credentials.projectedToken.mountPath"},
        {"workspace: {credentials: {projectedToken: {audience: ''}}}", "workspace.credentials.projectedToken.audience"},
        {"workspace: {credentials: {projectedToken: {expirationSeconds: 599}}}",
         "workspace.credentials.projectedToken.exp"},
        {"networkPolicy: {gateway: {port: 65536}}", "networkPolicy.gateway.port"},
        {"networkPolicy: {gateway: {podLabels: {a/b/c: d}}}", "networkPolicy.gateway.podLabels"},
        {"networkPolicy: {rag: {namespace: ''}}", "networkPolicy.rag.namespace"}};
    for (const auto& [text, start] : cases) CHECK(faults_for(text).substr(0, start.size()) == start);
    CHECK(faults_for("{resourceQuota: {pods: 1, secrets: 0, persistentVolumeClaims: 0}, workspace: {mountPath: /devel, "
                     "pvc: {enabled: false}, container: {resources: {limits: {a.io/gpu: 1}}}}}") == "");
    CHECK(faults_for("workspace: {container: {resources: {requests: {memory: 1024Mi, cpu: 1000m}}}}") == "");
}

TEST_CASE("an external range needs an approved, unexpired catalog entry that lists it") {
    CHECK(faults_for(with_range(), {"{}"}, "2030-01-31T23:59:59Z") == "");
    CHECK(faults_for(with_range(), {"environments: [local]", "id: other"}) == "");
    const std::vector<std::pair<std::string, std::string>> cases{
        {faults_for(with_range(), {"{}"}, "2030-02-01T00:00:00Z"), "expired on 2030-01-31"},
        {faults_for(with_range()), "needs a catalog"},
        {faults_for(with_range(), {"id: other"}), "is not in the catalog"},
        {faults_for(with_range(), {"{}", "{}"}), "more than once"},
        {faults_for(with_range(), {"status: proposed"}), "not approved"},
        {faults_for(with_range(), {"environments: [prod]"}), "sandbox.environment local"},
        {faults_for(with_range(), {"expiresOn: null"}), "needs an expiresOn"},
        {faults_for(with_range("catalogRef: null"), {"{}"}), "[0].catalogRef: is required"},
        {faults_for(with_range("expiresOn: 2030-02-01"), {"{}"}), "later than the catalog's"},
        {faults_for(with_range("expiresOn: 2030-01-14"), {"{}"}), "has passed"},
        {faults_for(with_range("expiresOn: 31/01/2030"), {"{}"}), "is not a day"},
        {faults_for(with_range("cidr: 203.0.0.0/16"), {"{}"}), "does not list 203.0.0.0/16"},
        {faults_for(with_range("ports: [443, 80]"), {"{}"}), "with port 80"},
        {faults_for(with_range("ports: []"), {"{}"}), "at least one port"},
        {faults_for(with_range() + "\nsandbox: {externalEgressAllowed: false}", {"{}"}), "must be empty"}};
    for (const auto& one : cases) CHECK_MESSAGE(one.first.contains(one.second), one.first);
}

TEST_CASE("a range has an address and a prefix, and is not everything") {
    for (const char* good : {"10.0.0.0/8", "203.0.113.7/32", "2001:db8::/32"}) CHECK(standing::is_bounded_cidr(good));
    for (const char* bad : {"", "/", "0.0.0.0/0", "::/0", "1.0.0.0/00", "10.0.0.1", "10.0.0.0/33", "10.0.0/8",
                            "010.0.0.0/8", ":::/8", "10.0.0.0/8/8", "10.0.0.0/"})
        CHECK_FALSE_MESSAGE(standing::is_bounded_cidr(bad), std::string(bad));
}

TEST_CASE("a quantity's size does not depend on how it is written") {
    const std::vector<std::pair<const char*, long double>> cases{{"1", 1000},     {"1000m", 1000},    {"0.1", 100},
                                                                 {"1u", 1},       {"1.5Ki", 1536000}, {"2k", 2e6},
                                                                 {"12e-1", 1200}, {"1E3", 1e6},       {"1M", 1e9}};
    for (const auto& one : cases) CHECK(thousandths_in(standing::amount(one.first)) == one.second);
}

}  // namespace sandboxclaim::test::workspaces
