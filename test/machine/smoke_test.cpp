#include "../support/standing.hpp"

#include <sandboxclaim/machine/smoke.hpp>
#include <sandboxclaim/render/smoke.hpp>

namespace sandboxclaim::test::workspaces {
namespace {

constexpr const char* sound_survey =
    "Uid: 10001\nGid: 10001\nCapEff: 0000000000000000\nNoNewPrivs: 1\nRoot: ro\nWritten: yes\nAmbient: no\n";
// {"aud":["gw"],"iat":1,"exp":601}, then with 602, and then with a second audience.
constexpr const char* sound_claims = "Claims: eyJhdWQiOlsiZ3ciXSwiaWF0IjoxLCJleHAiOjYwMX0";
constexpr const char* lasting_claims = "Claims: eyJhdWQiOlsiZ3ciXSwiaWF0IjoxLCJleHAiOjYwMn0";
constexpr const char* wide_claims = "Claims: eyJhdWQiOlsiZ3ciLCJhcGkiXSwiaWF0IjoxLCJleHAiOjYwMX0";

std::string checks_at(checkup_level level, const std::vector<checkup_line>& told) {
    lines checks;
    for (const checkup_line& line : told) {
        if (line.level == level) checks.push_back(line.check);
    }
    return joined(checks);
}

std::string survey_faults(const workspace_objects& found, const std::string& output) {
    return checks_at(checkup_level::fault, smoke::judge_survey(smoke::layout(json_field(found.pod)), output));
}

workspace_objects with_old_image(const std::string& text = "{}") {
    workspace_objects found = running(text);
    change(found.pod, "/spec/containers/0", "image: old");
    return found;
}

}  // namespace

TEST_CASE("smoke finds a workspace's files and token where its values put them") {
    const workspace_objects found =
        running("workspace: {mountPath: /work, pvc: {name: disk}, credentials: {projectedToken: {mountPath: /key}}}",
                profile::standard);
    const smoke::layout places((json_field(found.pod)));
    CHECK(joined({places.folder, places.volume_claim, places.token_path}) == "/work; disk; /key/token");
    const workspace_objects fleeting = running("workspace: {mountPath: /work, pvc: {enabled: false}}");
    CHECK(smoke::layout(json_field(fleeting.pod)).folder == "/work");
}

TEST_CASE("smoke calls each wrong or missing fact a fault") {
    const workspace_objects found = running();
    CHECK(survey_faults(found, sound_survey) == "");
    CHECK(survey_faults(found, "") == "user; root; files; account");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"Uid: 0", "user"},   {"Gid: 0", "user"},       {"CapEff: 0000000000002000", "user"}, {"NoNewPrivs: 0", "user"},
        {"Root: rw", "root"}, {"Written: no", "files"}, {"Ambient: yes", "account"},          {sound_claims, "token"}};
    for (const auto& one : cases) CHECK(survey_faults(found, sound_survey + one.first) == one.second);
}

TEST_CASE("smoke wants a projected token to have one audience and a short life") {
    const workspace_objects found =
        running("workspace: {credentials: {projectedToken: {audience: gw}}}", profile::standard);
    CHECK(survey_faults(found, std::string(sound_survey) + sound_claims) == "");
    for (const std::string claims : {"", "Claims: !", lasting_claims, wide_claims})
        CHECK(survey_faults(found, sound_survey + claims) == "token");
}

TEST_CASE("smoke replaces a drifted pod only if it may, and the files would stay") {
    CHECK(checks_at(checkup_level::ok, smoke::judge_drift(running(), true, true).lines) == "drift");
    CHECK_FALSE(smoke::judge_drift(running(), true, true).replaces_pod);
    const smoke::drift_verdict mended = smoke::judge_drift(with_old_image(), true, true);
    CHECK(mended.replaces_pod);
    CHECK(checks_at(checkup_level::fault, mended.lines) == "");
    for (const smoke::drift_verdict& left :
         {smoke::judge_drift(with_old_image(), false, true), smoke::judge_drift(with_old_image(), true, false),
          smoke::judge_drift(with_old_image("workspace: {pvc: {enabled: false}}"), true, true)}) {
        CHECK_FALSE(left.replaces_pod);
        CHECK(checks_at(checkup_level::fault, left.lines) == "drift");
    }
    workspace_objects foreign = with_old_image();
    change(foreign.pod, "/metadata", "ownerReferences: null");
    CHECK_FALSE(smoke::judge_drift(foreign, true, true).replaces_pod);
}

TEST_CASE("smoke calls a volume that would go with the pod a fault") {
    workspace_objects found = running("workspace: {pvc: {name: disk}}");
    change(found.pod, "/metadata", "uid: p1");
    const auto faults_with = [&](const std::string& metadata) {
        return checks_at(checkup_level::fault,
                         smoke::judge_volumes(found, {decode<api_object>(yaml("metadata: " + metadata))}));
    };
    CHECK(faults_with("{name: disk}") == "");
    for (const char* metadata : {"{name: other}", "{name: disk, deletionTimestamp: 2030-01-01T00:00:00Z}",
                                 "{name: disk, ownerReferences: [{uid: p1}]}"})
        CHECK(faults_with(metadata) == "volume");
}

TEST_CASE("smoke accepts a range until its approval ends, and no other way out of the cluster") {
    const auto faults_on = [](const workspace_objects& found, const char* day) {
        const instant now = standing::end_of_day(day).value_or(instant());
        return checks_at(checkup_level::fault, smoke::judge_policies(audit_network(found, {}), now));
    };
    const workspace_objects approved =
        running("networkPolicy: {allowedEgressCidrs: [{cidr: 203.0.113.0/24, ports: [443], expiresOn: 2030-01-31}]}",
                profile::standard);
    CHECK(faults_on(approved, "2030-01-30") == "");
    CHECK(faults_on(approved, "2030-01-31") == "policies");
    for (const char* open :
         {"{egress: [{}]}", "{ingress: [{}]}", "{egress: [{to: [{ipBlock: {cidr: 203.0.113.0/24}}]}]}"}) {
        workspace_objects found = approved;
        add_policy(found, open);
        CHECK(faults_on(found, "2030-01-30") == "policies");
    }
}

TEST_CASE("smoke accepts an approved range only on its approved ports, each until its own day") {
    const auto faults_with = [](const std::string& ports) {
        workspace_objects found = running(
            "networkPolicy: {allowedEgressCidrs: [{cidr: 203.0.113.0/24, ports: [443, 22], expiresOn: 2030-01-31}, "
            "{cidr: 203.0.113.0/24, ports: [80], expiresOn: 2030-01-01}]}");
        found.policies.at(1).at_pointer("/spec/egress").as_array().pop_back();
        change(found.policies.at(1), "/spec/egress/1", "ports: " + ports);
        const instant now = standing::end_of_day("2030-01-15").value_or(instant());
        return checks_at(checkup_level::fault, smoke::judge_policies(audit_network(found, {}), now));
    };
    CHECK(faults_with("[{port: 22}]") == "");
    for (const char* ports : {"null", "[{port: 443}, {port: 25}]", "[{port: 443, protocol: UDP}]", "[{protocol: TCP}]",
                              "[{port: 22, endPort: 443}]", "[{port: https}]", "[{port: 443}, {port: 80}]"})
        CHECK(faults_with(ports) == "policies");
}

TEST_CASE("DNS is a fault only where it should work") {
    CHECK(smoke::judge_dns(smoke::lookup::closed_by_policy).level == checkup_level::note);
    CHECK(smoke::judge_dns(smoke::lookup::no_service).level == checkup_level::note);
    CHECK(smoke::judge_dns(smoke::lookup::failed).level == checkup_level::fault);
    CHECK_FALSE(audit_network(running(), {}).reaches_dns);
    CHECK(audit_network(running("{}", profile::standard), {}).reaches_dns);
}

TEST_CASE("smoke's own policies leave the workspace alone, and its listener admits it") {
    workspace_objects found = running("sandbox: {runtimeClassName: gvisor}");
    change(found.pod, "/spec", "nodeName: n1");
    const json_field workspace(found.pod);
    const probe_set probes(found.namespace_, "smoke-1", smoke::program_like(workspace["spec"]));
    const std::vector<json::object> openings = smoke::openings(probes);
    found.policies.insert(found.policies.end(), openings.begin(), openings.end());
    found.policies.emplace_back(probes.base_policy());
    CHECK(audit_workspace(found).empty());

    const json::value control = smoke::probe_pod(probes, probe_set::control, workspace);
    const json::value stranger = smoke::probe_pod(probes, probe_set::stranger, workspace);
    const auto admits = [&](const json::value& pod) {
        const k8s::policy_peer from = decode<k8s::network_policy>(openings.at(0)).spec.ingress.at(0).from.at(0);
        return from.pod_selector.value_or(label_selector()).matches(json_field(pod).as<api_object>().metadata.labels);
    };
    CHECK(admits(found.pod));
    CHECK(admits(control));
    CHECK_FALSE(admits(stranger));
    for (const char* shared : {"/spec/nodeName", "/spec/runtimeClassName", "/spec/containers/0/image"})
        CHECK(control.at_pointer(shared) == found.pod.at_pointer(shared));
}

}  // namespace sandboxclaim::test::workspaces
