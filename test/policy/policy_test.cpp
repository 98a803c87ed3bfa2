#include "../support/property.hpp"
#include "../support/yaml.hpp"

#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/lifetime.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/testing/json_tools.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

using namespace std::chrono_literals;
using test::yaml;

sandbox_class class_with(const std::string& spec) {
    json::object object = yaml(
        "{metadata: {name: c, namespace: team}, "
        "spec: {image: x, ports: [{name: mcp, port: 80}], resources: {limits: {cpu: 1, memory: 1Gi}}}}");
    testing::merge_patch(object["spec"].as_object(), yaml(spec));
    return decode<sandbox_class>(object);
}

std::string said(const verdict& refused) {
    return refused ? fmt::format("{}: {}", name_of(refused->why), refused->message) : "accepted";
}

void check_says(const std::string& input, const std::string& found, const std::string& wanted) {
    CHECK_MESSAGE(found.contains(wanted), input, " gave ", found);
}

TEST_CASE("an unsafe class is refused even if no schema stopped it") {
    const string_map rows{{"{}", "accepted"},
                          {"{image: null}", "spec.image is required"},
                          {"{ports: []}", "at least one port"},
                          {"{readiness: {port: web}}", "web is not in spec.ports"},
                          {"{resources: {limits: {cpu: null}}}", "limits.cpu"},
                          {"{resources: {limits: {memory: 0}}}", "limits.memory"},
                          {"{resources: null, trusted: true}", "accepted"},
                          {"{trusted: true, filesystem: {scratch: [{name: t, sizeLimit: 0}]}}", "sizeLimit"},
                          {"{env: [{name: https_Proxy}]}", "may not set https_Proxy"},
                          {"{podLabels: {team: a, example.com/tier: b}}", "accepted"},
                          {"{podLabels: {omnia.altairalabs.ai/component: agent}}", "reserved"},
                          {"{podLabels: {app.kubernetes.io/instance: agent}}", "reserved"},
                          {"{podAnnotations: {vault.hashicorp.com/role: x}}", "reserved"},
                          {"{podAnnotations: {k8s.v1.cni.cncf.io/networks: x}}", "reserved"},
                          {"{workload: Pod}", "accepted"},
                          {"{workload: Sandbox}", "accepted"},
                          {"{connections: [{role: b, session: {stateFile: /etc/s}}]}", "not under one of"}};
    for (const auto& [spec, wanted] : rows) check_says(spec, said(check_class(class_with(spec))), wanted);
}

TEST_CASE("a class must offer the claim's mount, and have its required Connections") {
    const auto fit = [](const std::string& claim, const std::string& offered) {
        return said(check_fit(decode<claim_spec>(yaml(claim)), class_with(offered)));
    };
    const std::string projects = "{filesystem: {workspace: {mountPath: /w}}, mounts: [{role: project}]}";
    CHECK(fit("{mounts: [{role: project}]}", projects) == "accepted");
    CHECK(fit("{}", projects).starts_with("MountNotPermitted"));
    CHECK(fit("{mounts: [{role: session}]}", projects).starts_with("MountNotPermitted"));
    CHECK(fit("{}", "{connections: [{role: git}]}") == "accepted");
    CHECK(fit("{}", "{connections: [{role: git, required: true}]}").starts_with("ConnectionRequired"));
}

std::string egress_for(const sandbox_class& offered, const std::string& service_spec, const settings& install = {}) {
    const object_key key = offered.spec.egress.allowed_services.at(0).key_from("team");
    k8s::service service;
    service.metadata = {.name = key.name, .namespace_ = key.namespace_};
    service.spec = decode<k8s::service_spec>(yaml(service_spec));
    const auto egress = resolve_egress(offered, "team", {{key, &service}}, install);
    return egress ? json::serialize(encode(egress->rules)) : said(egress.error());
}

TEST_CASE("an allowed Service opens its pods on their own ports, and never everything") {
    const sandbox_class all_ports = class_with("{egress: {allowedServices: [{name: m}]}}");
    const string_map rows{{"{selector: {a: b}, ports: [{port: 53, protocol: UDP}, {port: 80, targetPort: http}]}",
                           R"([{"to":[{"podSelector":{"matchLabels":{"a":"b"}},)"
                           R"("namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"team"}}}],)"
                           R"("ports":[{"protocol":"UDP","port":53},{"protocol":"TCP","port":"http"}]}])"},
                          {"{ports: [{port: 80}]}", "selects no pods"},
                          {"{type: ExternalName, selector: {a: b}, ports: [{port: 80}]}", "selects no pods"},
                          {"{selector: {a: b}}", "has no ports"}};
    for (const auto& [service, wanted] : rows) check_says(service, egress_for(all_ports, service), wanted);
    CHECK(egress_for(class_with("{egress: {allowedServices: [{name: m, ports: [8443]}]}}"),
                     "{selector: {a: b}, ports: [{port: 443, targetPort: 8443}]}")
              .ends_with("has no port 8443"));
}

TEST_CASE("a namespaced class reaches another namespace only with the operator's leave") {
    sandbox_class offered = class_with("{egress: {allowedServices: [{name: m, namespace: infra}]}}");
    const std::string service = "{selector: {a: b}, ports: [{port: 80}]}";
    CHECK(egress_for(offered, service).starts_with("InvalidClass"));
    CHECK(egress_for(offered, service, {.egress_namespaces = {"infra"}}).contains("\"infra\""));
    offered.metadata.namespace_.clear();
    CHECK(egress_for(offered, service).starts_with("["));
    CHECK(egress_for(offered, service, {.watch_namespaces = {"team"}}).starts_with("InvalidClass"));
}

TEST_CASE("a policy widens a sandbox only if it selects it and allows something") {
    const string_map rows{
        {"{podSelector: {}, policyTypes: [Ingress], ingress: [{}]}", "more ingress"},
        {"{podSelector: {}, policyTypes: [Ingress], egress: [{}]}", "accepted"},
        {"{podSelector: {matchLabels: {a: b}}, egress: [{}]}", "more egress"},
        {"{podSelector: {matchLabels: {a: c}}, egress: [{}]}", "accepted"},
        {"{podSelector: {matchExpressions: [{key: a, operator: In, values: [b, c]}]}, egress: [{}]}", "more egress"},
        {"{podSelector: {matchExpressions: [{key: z, operator: NotIn, values: [b]}]}, egress: [{}]}", "more egress"},
        {"{podSelector: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}, egress: [{}]}", "accepted"},
        {"{podSelector: {matchExpressions: [{key: a, operator: Exists}]}, egress: [{}]}", "more egress"},
        {"{podSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}, egress: [{}]}", "accepted"}};
    for (const auto& [spec, wanted] : rows) {
        const auto other = decode<k8s::network_policy>(yaml("{metadata: {name: other}, spec: " + spec + "}"));
        check_says(spec, said(check_not_widened(other, {{"a", "b"}}, {})), wanted);
    }
}

TEST_CASE("a claim gets the registry's entry, with the runtime's Connections first") {
    const auto runtime = decode<agent_runtime>(yaml(
        "{metadata: {name: a}, spec: {toolRegistryRef: {name: t}, sandbox: {connections: [{role: git, name: own}]}}}"));
    const auto registry = decode<tool_registry>(
        yaml("{spec: {sandboxes: [{name: code, class: {name: c}, targetPath: p/x, maxInstances: 5, workspace: session, "
             "connections: [{role: git, name: usual}, {role: db, name: main}]}]}}"));
    CHECK(encode(*declared_spec(runtime, &registry, "s", "code/x")) ==
          yaml("{agentRuntimeRef: {name: a}, classRef: {name: c, kind: SandboxClass}, sessionID: s, handle: code/x, "
               "targetPath: p/x, maxInstances: 1, mounts: [{role: session}], "
               "connections: [{role: db, name: main}, {role: git, name: own}]}"));
}

TEST_CASE("a claim with a mount gets the longer grace") {
    const instant now = std::chrono::sys_days(2030y / 1 / 1);
    CHECK((release_deadline({}, now + 1ms, {}) == now + 2min + 1s));
    CHECK((release_deadline({.mounts = {{.role = "session"}}}, now, {}) == now + 5min));
}

TEST_CASE("whenever touches come, each buys the whole idle timeout, and writes are half of it apart") {
    test::check_property(300, [] {
        const sandbox_settings limits{.idle_timeout = std::chrono::milliseconds(*rc::gen::inRange(1, 100'000))};
        instant now = std::chrono::sys_days(2030y / 1 / 1);
        claim_status status{.phase = claim_phase::bound};
        stamp(status, now, limits);
        for (const int gap : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 30'000))) {
            now += std::chrono::milliseconds(gap);
            const claim_status before = std::exchange(status, renewed(status, now, limits));
            RC_ASSERT(stale_at(status, limits) >= now + limits.idle_timeout);
            RC_ASSERT(stale_at(status, limits) <= now + limits.idle_timeout * 3 / 2 + 1s);
            RC_ASSERT(status == before || now - before.last_used_at.value_or(now) >= limits.idle_timeout / 2);
        }
    });
}

TEST_CASE("an IPv6 address is bracketed") {
    k8s::service service;
    service.spec.cluster_ip = "fd00::5";
    CHECK(addresses_of(service, class_with("{}").spec).at("mcp") == "[fd00::5]:80");
}

TEST_CASE("only a ServiceAccount's token for our audience identifies a caller") {
    const auto who = [](const std::string& status) {
        const auto account = account_of(decode<token_review>(yaml("{status: " + status + "}")));
        return account ? account->namespace_ + "/" + account->name : std::string(name_of(account.error().why));
    };
    const std::string user = "user: {username: 'system:serviceaccount:team:agent'}}";
    CHECK(who("{authenticated: true, audiences: [omnia-sandbox-api], " + user) == "team/agent");
    CHECK(who("{audiences: [omnia-sandbox-api], " + user) == "Unauthenticated");
    CHECK(who("{authenticated: true, audiences: [kubernetes], " + user) == "Unauthenticated");
    CHECK(who("{authenticated: true, audiences: [omnia-sandbox-api], user: {username: admin}}") == "WrongCaller");

    CHECK(*bearer_token("bearer  abc.def") == "abc.def");
    for (const std::string header : {"", "Bearer", "Bearer ", "Basic abc", "Bearer a b", "Bearer \xff"}) {
        CHECK_MESSAGE(!bearer_token(header), header);
    }
    CHECK((stated_expiry("e30.eyJleHAiOjE4OTM0NTYwMDV9.sig") == std::chrono::sys_days(2030y / 1 / 1) + 5s));
    CHECK_FALSE(stated_expiry("opaque"));
}

}  // namespace
}  // namespace sandboxclaim
