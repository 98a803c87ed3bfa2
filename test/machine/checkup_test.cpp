#include "../support/yaml.hpp"

#include <sandboxclaim/machine/checkup.hpp>
#include <sandboxclaim/model/schema_gaps.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::test {
namespace {

template <class T>
T object_of(const std::string& text) {
    return *decode_object<T>(yaml(text));
}

team_setup sound_team() {
    return {
        .namespace_ = "team",
        .runtimes = {object_of<agent_runtime>(
            "{metadata: {name: a, namespace: team}, spec: {toolRegistryRef: {name: t}, "
            "sandbox: {enabled: true, clientSelector: {matchLabels: {app: a}}}}}")},
        .registries = {object_of<tool_registry>(
            "{metadata: {name: t, namespace: team}, spec: {sandboxes: [{name: s, class: {name: c}}]}}")},
        .classes = {object_of<sandbox_class>("{metadata: {name: c, namespace: team}, spec: {image: i, trusted: true, "
                                             "ports: [{name: p, port: 1}], egress: {toleratedPolicies: [known]}}}")},
        .pods = {object_of<api_object>("{metadata: {labels: {app: a}}}")},
        .accounts = {object_of<api_object>("{metadata: {name: a-facade, namespace: team}}")}};
}

std::string worries_about(const team_setup& team) {
    std::string told;
    for (const checkup_line& line : examine_team(team))
        told += line.level == checkup_level::ok ? "" : line.message + "|" + line.fix;
    return told;
}

}  // namespace

TEST_CASE("a team's checkup names what is missing") {
    team_setup team = sound_team();
    CHECK(worries_about(team) == "");
    team.accounts.clear();
    CHECK(worries_about(team) == "ServiceAccount team/a-facade does not exist|");
    team.classes.front().spec.filesystem.workspace = {"/w"};
    CHECK(worries_about(team) == "no Workspace has spec.namespace.name team|");
    team.classes.clear();
    CHECK(worries_about(team) == "SandboxClass team/c does not exist|");
    team.registries.clear();
    CHECK(worries_about(team) == "ToolRegistry team/t does not exist|");
    team = sound_team();
    team.pods.clear();
    CHECK(worries_about(team).starts_with(R"(no pod matches {"matchLabels":{"app":"a"}})"));
}

TEST_CASE("a policy that opens sandboxes is named with a selector that mends it and keeps the rest") {
    team_setup team = sound_team();
    const auto policy = [](const char* name, const char* spec) {
        return object_of<k8s::network_policy>(
            fmt::format("{{metadata: {{name: {}, namespace: team}}, spec: {}}}", name, spec));
    };
    team.policies = {
        policy("deny", "{policyTypes: [Ingress, Egress]}"), policy("known", "{egress: [{}]}"),
        policy("dns", "{podSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}, egress: [{}]}")};
    CHECK(worries_about(team) ==
          "NetworkPolicy team/dns opens sandboxes, so their claims fail|kubectl -n team patch networkpolicy dns --type "
          "merge -p "
          R"('{"spec":{"podSelector":{"matchExpressions":[{"key":"a","operator":"DoesNotExist"},)"
          R"({"key":"omnia.altairalabs.ai/sandbox-id","operator":"DoesNotExist"}]}}}')");
    label_selector& selector = team.policies.back().spec.pod_selector;
    selector = without_sandboxes(selector);
    CHECK(worries_about(team) == "");
}

TEST_CASE("every reason that a claim can have is explained") {
    for (const reason_info& row : reason_table) {
        INFO(row.name);
        CHECK((remedy_for(row.name) != nullptr) == (row.why >= reason::sandbox_ready));
    }
}

TEST_CASE("a queued claim is told its place, who is ahead, and when it would fail") {
    const auto claim = [](const char* name, int second, const char* status) {
        return object_of<sandbox_claim>(
            fmt::format("{{metadata: {{name: {0}, namespace: team, creationTimestamp: '1970-01-01T00:00:0{1}Z'}}, "
                        "spec: {{agentRuntimeRef: "
                        "{{name: a}}, sessionID: s-{0}}}, status: {{lastUsedAt: '1970-01-01T00:00:00Z', {2}}}}}",
                        name, second, status));
    };
    constexpr const char* queued = "phase: Queued, conditions: [{type: Ready, reason: CeilingReached, message: full}]";
    const claim_surroundings seen{
        claim("mine", 5, queued),
        sound_team().runtimes.front(),
        {claim("held", 1, "phase: Bound"), claim("early", 2, queued), claim("late", 7, queued)}};
    const explanation told = explain(seen, instant() + std::chrono::seconds(1));
    CHECK(told.why == std::vector<std::string>{"Its runtime has as many sandboxes as it may.", "The daemon says: full.",
                                               "It is number 2 in the queue.",
                                               "The slots are held by held of session s-held."});
    CHECK(told.changes.back() == "Left alone, it fails in 15m.");
}

TEST_CASE("a CRD is outdated if it would drop a field") {
    for (const auto& kinds : {std::span<const resource>(own_kinds), std::span<const resource>(platform_kinds)}) {
        for (const resource type : kinds)
            CHECK(
                schema_gaps(type, yaml_file(fmt::format("manifests/chart/crds/{}.yaml", info_of(type).plural)).front())
                    .empty());
    }
    json::value crd = yaml_file("manifests/chart/crds/sandboxclasses.yaml").front();
    json::object& spec =
        crd.at_pointer("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").as_object();
    spec.erase("warm");
    spec["ports"].at_pointer("/items/properties").as_object().erase("port");
    CHECK(schema_gaps(resource::sandbox_class, crd.as_object()) ==
          std::vector<std::string>{"spec.ports.port", "spec.warm"});
    CHECK(schema_gaps(resource::claim, {}) == std::vector<std::string>{"version v1alpha1"});
}

}  // namespace sandboxclaim::test
