#include "busy_bed.hpp"

#include <doctest/doctest.h>

namespace sandboxclaim::test {
namespace {

using namespace std::chrono_literals;

/// As the chart sets the daemon up.
struct chart_bed : busy_bed {
    chart_bed() : busy_bed(2) {
        with_authority = true;
        install.volume_agent = class_spec{.image = "sandboxclaim:1"};
        install.drain_lease = drain.name;
        install.claim_policy_grace = {};
        meter = [this](const measurement& taken) {
            std::string series(metric_table.at(static_cast<std::size_t>(taken.what)).name);
            for (const auto& [name, value] : taken.labels) series += fmt::format(" {}={}", name, value);
            measured[series].push_back(taken.value);
        };
        volume.trace = [this](const volume_request& request, const volume_reply&) {
            agents_asked.insert(request.agent);
        };
        install_policy();
        start();
        clock.advance(3s);
    }

    json::value field(const object_key& key, std::string_view pointer) const {
        const auto found = server.objects().find(key);
        return found == server.objects().end() ? nullptr : testing::value_in(found->second, pointer);
    }

    std::string answer_to(const std::shared_ptr<testing::open_call>& call, duration wait = 2s) {
        clock.advance(wait);
        return call->reply.value_or(api_reply{}).body;
    }

    /// Starts a sandbox on the target, and gives it these files.
    void work_on_target(std::size_t session, const std::string& files) {
        const json::value got = json::parse(answer_to(ask("acquire", session, {{"handle", "proj/default"}})));
        content().directories.at("sandboxes/" + std::string(got.at("name").as_string())).files = files;
    }

    testing::memory_content& content() { return volume.contents[{"ws", "team"}]; }
    void begin_drain() {
        server.apply(manifest(drain.type, {.name = drain.name, .namespace_ = drain.namespace_}, json::object()));
    }

    object_key agent = volume_agent_key(resource::deployment, "team");
    object_key pvc{resource::volume_claim, "team", "workspace-team-content"};
    object_key drain{resource::lease, "sandboxclaim-system", "sandboxclaim-drain"};
    std::map<std::string, std::vector<double>> measured;
    std::set<std::string> agents_asked;
};

bool mentions(std::string_view text, std::string_view part) {
    return text.contains(part);
}

}  // namespace

TEST_CASE_FIXTURE(chart_bed, "a namespace with storage gets a locked-down volume agent, and then no more writes") {
    CHECK(field(agent, "/spec/template/spec/volumes/0/persistentVolumeClaim/claimName") == "workspace-team-content");
    CHECK(field(agent, "/spec/template/spec/automountServiceAccountToken") == false);
    const object_key policy = volume_agent_key(resource::network_policy, "team");
    CHECK(field(policy, "/spec/egress").is_null());
    CHECK(field(policy, "/spec/ingress/0/from") ==
          yaml("{from: [{podSelector: {matchLabels: {app.kubernetes.io/name: sandboxclaim}}, namespaceSelector: "
               "{matchLabels: {kubernetes.io/metadata.name: sandboxclaim-system}}}]}")
              .at("from"));
    const object_key secret{resource::secret, "team",
                            std::string(field(agent, "/spec/template/spec/volumes/1/secret/secretName").as_string())};
    CHECK(field(secret, "/stringData/tls.crt") == "team.volume-agent.sandboxclaim");

    const auto version = server.version();
    start();
    clock.advance(10min);
    CHECK(server.version() == version);
    work_on_target(1, "work");
    CHECK(agents_asked == std::set<std::string>{"10.244.0.2:8444"});
}

TEST_CASE_FIXTURE(chart_bed, "claims and jobs wait for a volume agent that is on its way") {
    work_on_target(1, "work");
    node.start_time = 20s;
    server.handle({verb::remove, agent});
    clock.advance();
    const auto syncing = call({"team", "agent-facade"}, "agent-sbx-00001/sync", {{"agentRuntime", "agent"}});
    const auto acquiring = ask("acquire", 2);
    CHECK(answer_to(syncing, 19s).empty());
    CHECK(mentions(server.all<sandbox_claim>(resource::claim).at(1).ready().message, "volume agent"));
    CHECK(answer_to(syncing) == R"({"version":"work"})");
    clock.advance(21s);
    CHECK(status_of(acquiring) == 200);
}

TEST_CASE_FIXTURE(chart_bed, "the volume agent stays until the last claim's work is promoted, and no longer") {
    work_on_target(1, "work");
    SUBCASE("the Workspace") {
        server.handle({verb::remove, {resource::workspace, "", "ws"}});
    }
    SUBCASE("the PVC") {
        server.handle({verb::patch, pvc, yaml("{metadata: {finalizers: [kubernetes.io/pvc-protection]}}")});
        server.handle({verb::remove, pvc});
        clock.advance(5s);
        server.handle({verb::remove, {resource::claim, "team", "agent-sbx-00001"}});
    }
    SUBCASE("an install that changes to an export") {
        install.volume_agent.reset();
        with_authority = false;
        start();
        server.handle({verb::remove, {resource::claim, "team", "agent-sbx-00001"}});
    }
    clock.advance(5s);
    CHECK(content().targets.at("projects/p").head == "work");
    CHECK(count(resource::deployment) + count(resource::secret) == 0);
}

TEST_CASE_FIXTURE(chart_bed, "a missing PVC is made for the agent, and an edited agent is put back") {
    server.handle({verb::remove, pvc});
    server.handle({verb::patch, agent, yaml("{spec: {replicas: 0}}")});
    clock.advance(1s);
    CHECK(field(pvc, "/spec/accessModes/0") == "ReadWriteMany");
    CHECK(field(agent, "/spec/replicas") == 1);
    server.handle({verb::patch, agent, yaml("{metadata: {labels: {app.kubernetes.io/managed-by: other}}}")});
    clock.advance(1s);
    CHECK(field(agent, "/metadata/labels/app.kubernetes.io~1managed-by") == "sandboxclaim");
}

TEST_CASE_FIXTURE(chart_bed, "pods on a volume that one node can mount are kept together") {
    server.apply(yaml("{kind: Workspace, metadata: {name: ws}, spec: {storage: {accessModes: [ReadWriteOnce]}}}"));
    clock.advance(2s);
    work_on_target(1, "work");
    for (const object_key& key : {agent, object_key{resource::deployment, "team", "agent-sbx-00001-sandbox"}}) {
        CHECK(mentions(json::serialize(field(key, "/spec/template/spec/affinity/podAffinity")), label::one_node));
        CHECK(field(key, "/spec/template/metadata/labels").as_object().contains(label::one_node));
    }
}

TEST_CASE_FIXTURE(chart_bed, "the authority is published beside each runtime, and follows edits and its own changes") {
    const object_key copy{resource::authority_copy, "team", "sandboxclaim-ca"};
    CHECK(field(copy, "/data/ca.crt") == "first authority");
    for (const char* edit : {"{data: {ca.crt: another}}", "{data: {ca.crt: another}, metadata: {labels: null}}"}) {
        server.handle({verb::patch, copy, yaml(edit)});
        clock.advance(1s);
        CHECK(field(copy, "/data/ca.crt") == "first authority");
    }
    const json::value secret = field(agent, "/spec/template/spec/volumes/1");
    authority.certificate = "second authority";
    daemon->on_authority_change();
    clock.advance(1s);
    CHECK(field(copy, "/data/ca.crt") == "second authority");
    CHECK(field(agent, "/spec/template/spec/volumes/1") != secret);
}

TEST_CASE_FIXTURE(chart_bed, "a drain promotes, ends everything, notes a conflict, and can be taken back") {
    server.apply(
        yaml("{kind: AgentRuntime, metadata: {name: agent, namespace: team}, spec: {sandbox: {maxConcurrent: 3}}}"));
    server.apply(yaml("{kind: SandboxClass, metadata: {name: editor, namespace: team}, spec: {warm: {spares: 1}}}"));
    work_on_target(1, "first");
    work_on_target(2, "second");
    node.start_time.reset();
    const auto waiting = ask("acquire", 3);
    clock.advance(1s);
    begin_drain();
    CHECK(mentions(answer_to(waiting), "Draining"));
    start();
    CHECK(mentions(answer_to(ask("acquire", 4)), "Draining"));
    CHECK(count(resource::claim) + count(resource::deployment) + count(resource::pod) + count(resource::service) == 0);
    CHECK(content().targets.at("projects/p").versions.size() == 2);
    const auto notes = unpromoted_in(decode<api_object>(server.objects().at(drain)));
    REQUIRE(notes.size() == 1);
    CHECK(mentions(notes.front(), "this work is kept as version"));

    node.start_time = 1s;
    SUBCASE("by a person") {
        for (const cluster_request& request : cancellation_of(drain)) server.handle(request);
        clock.advance();
    }
    SUBCASE("but not by an uninstall, in the time that the daemon still has") {
        server.handle({verb::remove, drain});
        clock.advance(59s);
        CHECK(count(resource::deployment) == 0);
        clock.advance(1s);
    }
    CHECK(mentions(answer_to(ask("acquire", 4), 3s), "addresses"));
}

TEST_CASE("a drain is over after a quiet moment, or once only workloads have been left for long") {
    const instant begun;
    drain_watch watch;
    CHECK_FALSE(watch.is_over(0, 0, begun));
    CHECK_FALSE(watch.is_over(1, 0, begun + 4s));
    CHECK_FALSE(watch.is_over(0, 2, begun + 5s));
    CHECK_FALSE(watch.is_over(0, 2, begun + 34s));
    CHECK(drain_watch(watch).is_over(0, 2, begun + 35s));
    drain_watch empty;
    CHECK_FALSE(empty.is_over(0, 0, begun));
    CHECK(empty.is_over(0, 0, begun + 3s));
}

TEST_CASE_FIXTURE(chart_bed, "the meter hears of acquires, the queue, syncs and requests") {
    server.apply(yaml("{kind: SandboxClass, metadata: {name: std, namespace: team}, spec: {warm: {spares: 1}}}"));
    clock.advance(5s);
    daemon->report();
    CHECK(measured["spares namespace=team runtime=agent state=ready"] == std::vector{1.0});
    const call_list calls{ask("acquire", 1, {{"handle", "proj/default"}}), ask("acquire", 2), ask("acquire", 3)};
    clock.advance(4s);
    daemon->report();
    CHECK(measured["claims namespace=team runtime=agent phase=Bound"] == std::vector{2.0});
    CHECK(measured["queue_depth namespace=team runtime=agent"] == std::vector{1.0});
    CHECK(measured["acquire_seconds start=warm"] == std::vector{0.0});
    CHECK(measured["acquire_seconds start=cold"] == std::vector{1.0});
    answer_to(ask("release", 1, {{"immediate", true}}));
    answer_to(ask("acquire", 2));
    CHECK(measured["queue_wait_seconds"] == std::vector{4.0});
    CHECK(measured["acquire_seconds start=existing"].size() == 1);
    CHECK(measured["syncs_total result=unchanged"].size() == 1);
    CHECK(measured["calls_total route=release status=204"].size() == 1);
    CHECK(measured["cluster_requests_total verb=create kind=SandboxClaim outcome=ok"].size() == 3);

    cluster.stall_watches(resource::pod);
    clock.advance(15s);
    daemon->report();
    CHECK(measured["watch_age_seconds kind=Pod"].back() >= 15);
}

TEST_CASE_FIXTURE(chart_bed, "a handler that names a port which its class lacks is reported on its registry") {
    const auto validity_with = [this](std::string_view sandbox) {
        server.apply(
            yaml(fmt::format("{{kind: ToolRegistry, metadata: {{name: tools, namespace: team}}, "
                             "spec: {{handlers: [{{name: plain}}, {{name: h, sandbox: {}}}]}}}}",
                             sandbox)));
        clock.advance();
        return json::serialize(field({resource::registry, "team", "tools"}, "/status/conditions/0"));
    };
    CHECK(mentions(validity_with("{name: code, port: ssh}"), "port ssh, which SandboxClass team/std does not declare"));
    CHECK(mentions(validity_with("{name: nothing, port: mcp}"), R"("status":"False")"));
    CHECK(mentions(validity_with("{name: code, port: mcp}"), R"("status":"True")"));
}

}  // namespace sandboxclaim::test
