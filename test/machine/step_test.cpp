#include "../support/standing.hpp"

#include <sandboxclaim/engine/introspection.hpp>
#include <sandboxclaim/machine/step.hpp>
#include <sandboxclaim/testing/memory_cluster.hpp>
#include <sandboxclaim/testing/memory_crypto.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::test::steps {
namespace {

using namespace std::chrono_literals;
using step::ending;

bool has(std::string_view text, std::string_view part) {
    return text.contains(part);
}

/// A sound workspace and a runner that does as the test says, round the API server's storage rules.
struct step_bed {
    step_bed() {
        workspaces::change(found.pod, "", "{kind: Pod, metadata: {name: coder, namespace: team}}");
        server.apply(found.pod.as_object());
        found.pod = server.objects().at(pod_key);
    }

    step::reply answer(const step::action& asked) {
        if (const auto* request = std::get_if<cluster_request>(&asked)) return {server.handle(*request)};
        if (const auto* made = std::get_if<step::receipt>(&asked)) receipts.push_back(*made);
        if (std::holds_alternative<step::runner_start>(asked)) return {{}, {}, {.output = greeting}};
        const auto* handed = std::get_if<step::hand_over>(&asked);
        if (!handed) return {{}, found};
        sent.push_back(step::read_versioned<step::orders>(handed->orders).value_or(step::orders()));
        return {{}, {}, {.result = exec_outcome::exited, .output = greeting + report}};
    }

    static std::string name_of_action(const step::action& asked) {
        if (const auto* request = std::get_if<cluster_request>(&asked)) {
            return fmt::format("{} {}", request->action == verb::get ? "get" : "write",
                               info_of(request->key.type).kind);
        }
        if (const auto* made = std::get_if<step::receipt>(&asked)) return made->event;
        if (std::holds_alternative<step::inspection>(asked)) return "inspect";
        return std::holds_alternative<step::runner_start>(asked) ? "start" : "hand over";
    }

    /// Each call is another attempt.
    step::conclusion run(const std::string& run_name = "run-1") {
        given.bound.run = run_name;
        given.bound.attempt = fmt::format("attempt-{}", ++attempts);
        given.secret = fmt::format("{:064}", attempts);
        given.parsed_input = json::parse(given.input);
        trace.clear();
        step::machine order(given, [this](std::string_view text) { return crypto.sha256(text); });
        for (step::action next = order.start();;) {
            if (const auto* end = std::get_if<step::conclusion>(&next)) return *end;
            trace.push_back(name_of_action(next));
            const bool is_due = std::ssize(trace) == mishap_at;
            step::reply reply = is_due && !applied ? step::reply() : answer(next);
            if (is_due) mishap(reply);
            if (is_due && dies) return {};
            next = is_due && interrupted ? order.interrupt(clock.now()) : order.next(reply, clock.now());
        }
    }

    void after(int action, std::function<void(step::reply&)> change) {
        mishap_at = action;
        mishap = std::move(change);
    }

    k8s::lease lease() const { return decode<k8s::lease>(server.handle({verb::get, lease_key}).body); }
    std::string credential() const { return step::make_credential(given.secret, given.agent); }
    bool is_live() const { return step::live_grant(lease(), crypto.sha256(credential()), clock.now()).has_value(); }

    /// The numbers of the actions of a plain step.
    static constexpr int take = 3, start_receipt = 4, start = 5, hand_over = 7, revoke = 9, completion = 10;

    object_key pod_key{resource::pod, "team", "coder"};
    object_key lease_key = step::lease_key("team", "coder");
    testing::virtual_clock clock;
    mutable testing::memory_server server{clock};
    testing::memory_crypto crypto{clock};
    workspace_objects found = workspaces::running("{namespace: {name: team}, sandbox: {id: coder}}");
    step::assignment given{
        .bound = {.workflow = "Code", .agent = "coder", .step = "review", .classification = "internal"},
        .agent = {"team", "coder", {"review", "--all"}, 60},
        .limits = {.allowed_models = {"small"}},
        .input = "{}"};
    std::string greeting = "{\"formatVersion\":1}\n";
    std::string report = step::write_report({.outcome = ending::succeeded, .exit_code = 0, .output = "fine"});
    int mishap_at = 0;
    std::function<void(step::reply&)> mishap;
    bool applied = true;
    bool interrupted = false;
    bool dies = false;
    int attempts = 0;
    std::vector<std::string> trace;
    std::vector<step::orders> sent;
    std::vector<step::receipt> receipts;
};

}  // namespace

TEST_CASE_FIXTURE(step_bed, "a step goes in its order, and input changes nothing but the input") {
    given.input = R"({"command": ["sh"], "namespace": "other", "sandbox": "other", "n": 1.50})";
    after(hand_over, [&](step::reply&) { CHECK(is_live()); });
    const step::conclusion end = run();
    CHECK(fmt::to_string(fmt::join(trace, ", ")) ==
          "inspect, get Lease, write Lease, agent_start, start, get Pod, hand over, get Pod, write Lease, agent_exec");
    CHECK((end.outcome == ending::succeeded && end.output == "fine" && end.loose_ends.empty()));
    CHECK((sent.at(0).command == given.agent.command && sent.at(0).input == given.input));
    CHECK(sent.at(0).environment == string_map{{"AGENTWORKFLOWS_API_KEY", credential()}});
    CHECK((!is_live() && lease().holder().empty()));
    CHECK((receipts.at(0).attempt == receipts.at(1).attempt && receipts.at(1).revoked));
    CHECK(run("run-2").outcome == ending::succeeded);
}

TEST_CASE_FIXTURE(step_bed, "a secret in the input is refused before anything is asked") {
    const std::string token = "ghp_" + std::string(36, 'A');
    given.input = R"({"a": [1, {"b": "see\n\u0067)" + token.substr(1) + "\"}]}";
    CHECK(run().message == "the input holds a GitHub token at /a/1/b; remove it");
    given.input = R"({"a": ")" + token + R"(", "a": 1})";
    CHECK(run().outcome == ending::secret_in_input);
    given.input = R"({"a": {")" + token + R"(": 1}})";
    CHECK(run().message == "the input holds a GitHub token at /a; remove it");
    given.input = R"({"db_password": "correct horse"})";
    CHECK(run().outcome == ending::secret_in_input);
    CHECK(trace.empty());
    given.input = R"({"password": "${FROM_THE_VAULT}", "maxTokens": "a thousand", "secret": true})";
    CHECK(run().outcome == ending::succeeded);
}

TEST_CASE("secrets are known by their shapes, and prose is left alone") {
    for (const step::shapes::token& shape : step::shapes::tokens) {
        const std::string token = std::string(shape.prefix) + std::string(shape.length, '7');
        CHECK(step::secret_in_text("key=" + token + ";") == shape.name);
        CHECK(step::secret_in_text(token.substr(0, token.size() - 1)).empty());
    }
    for (const char* text : {"-----BEGIN RSA PRIVATE"
                             " KEY-----",
                             "eyJhbGc.eyJzdWI.c2ln", "pg://me:hunter2@db/x", "Bearer 0123456789abcdefghij"})
        CHECK_MESSAGE(!step::secret_in_text(text).empty(), text);
    for (const char* text : {"task-0123456789012345678901234567890123456789", "http://db:5432/a@b", "ssh://git@host:22",
                             "pg://me:$PASSWORD@db", "Bearer authentication-is-required", "-----BEGIN PUBLIC KEY-----",
                             "npm_config_the_directory_in_which_the_cache_is_kept", "a://", ""})
        CHECK_MESSAGE(step::secret_in_text(text).empty(), text);
}

TEST_CASE("no escape or colour hides a secret, and a name that only starts like one is none") {
    const std::string body(36, 'A');
    for (const std::string before :
         {R"("token:\n)", R"(a\\t)", R"(a\u003d)", R"(a\x20)", "key%3D", "100%", R"(C:\)", "a\x1b[1;31m",
          "\x1b[m\x1b[K", "\x1b(B", R"(\u001b[32m)", R"(\033[0m)", R"(\e[1m)"}) {
        CHECK_MESSAGE(step::secret_in_text(fmt::format("{}ghp_{}", before, body)) == "a GitHub token", before);
        CHECK_MESSAGE(step::secret_in_text(fmt::format("{}AKIA{}", before, body)) == "an AWS access key", before);
        CHECK_MESSAGE(step::secret_in_text(before).empty(), before);
    }
    CHECK(step::secret_in_text("\x1b[31mghp_\x1b[0m" + body) == "a GitHub token");
    CHECK(step::secret_in_text(R"(pg:\/\/me:hunter2@db)") == "a URL with a password");
    for (const char* text : {"ASIA-PACIFIC-REVENUE-2026", "ASIAN_MARKETS_OUTLOOK_2026", "AKIAlongerThanSixteenLetters",
                             "hf_model_cache_directory_for_Llama_3_70B", "npm_package_dependencies_left_pad_1_3_0_x",
                             R"(http://db:5432\nme@example.com)", R"(\u00)", "\x1b["})
        CHECK_MESSAGE(step::secret_in_text(text).empty(), text);
}

TEST_CASE_FIXTURE(step_bed, "a workspace that fails its audit gets no Lease, and each cause has its outcome") {
    ending expected = ending::audit_failed;
    SUBCASE("not running") {
        found.pod.at("status").at("phase") = "Pending";
    }
    SUBCASE("drift") {
        found.pod.at("spec").at("containers").at(0).at("image") = "other";
        expected = ending::pod_drifted;
    }
    SUBCASE("open") {
        workspaces::add_policy(found, "{podSelector: {}, policyTypes: [Egress], egress: [{}]}");
        expected = ending::open_policy;
    }
    const step::conclusion end = run();
    CHECK((end.outcome == expected && !end.findings.empty() && trace.size() == 1));
}

TEST_CASE_FIXTURE(step_bed, "a failure holds the Lease for the timeout and 30s, and its step never runs again") {
    report = step::write_report({.outcome = ending::command_failed, .exit_code = 3});
    CHECK(run().exit_code == 3);
    CHECK(!is_live());
    clock.advance(89s);
    CHECK(run("run-2").message == "attempt attempt-1 holds Lease team/step-coder until 2030-01-01T00:01:30Z");
    clock.advance(1s);
    CHECK(has(run().message, "whose outcome is CommandFailed"));
    CHECK(run("run-2").outcome == ending::command_failed);
    CHECK(sent.size() == 2);
}

TEST_CASE_FIXTURE(step_bed, "of two workers that find the Lease free, one runs") {
    after(take - 1, [&](step::reply&) {
        server.apply(
            yaml("{kind: Lease, metadata: {name: step-coder, namespace: team}, spec: {holderIdentity: other, "
                 "acquireTime: '2030-01-01T00:00:00.000000Z', leaseDurationSeconds: 5}}"));
    });
    SUBCASE("it is new") {}
    SUBCASE("it exists") {
        server.apply(yaml("{kind: Lease, metadata: {name: step-coder, namespace: team}}"));
    }
    CHECK(run().outcome == ending::workspace_busy);
    CHECK((sent.empty() && receipts.empty() && lease().holder() == "other"));
}

TEST_CASE("whichever action fails or is interrupted, the command runs at most once and the credential dies") {
    for (int trial = 0; trial < 4 * step_bed::completion; ++trial) {
        CAPTURE(trial);
        step_bed bed;
        bed.applied = trial % 2 == 1;
        bed.interrupted = trial % 4 >= 2;
        bed.after(1 + trial / 4, [](step::reply& reply) {
            reply = {{outcome::unknown, {}, "lost"}, {}, {.result = exec_outcome::failed}};
        });
        const step::conclusion end = bed.run();
        CHECK(!bed.is_live());
        CHECK((end.outcome != ending::succeeded || bed.sent.size() == 1));
        CHECK((bed.sent.empty() || bed.receipts.at(0).event == "agent_start"));
        CHECK(end.loose_ends.size() == (bed.mishap_at == step_bed::completion ? 1 : 0));
        const bool may_have_run = std::ranges::contains(bed.trace, "hand over");
        bed.mishap_at = 0;
        bed.clock.advance(90s);
        CHECK(bed.run().outcome == (may_have_run ? ending::already_attempted : ending::succeeded));
        CHECK(bed.sent.size() <= 1);
    }
}

TEST_CASE_FIXTURE(step_bed, "a lost worker's credential expires, and its step stays unknown however many follow") {
    dies = true;
    after(hand_over, [](step::reply&) {});
    run();
    clock.advance(59s);
    CHECK(is_live());
    clock.advance(1s);
    CHECK(!is_live());
    mishap_at = 0;
    clock.advance(30s);
    for (std::size_t more = 0; more < step::most_attempts_kept; ++more)
        REQUIRE(run(std::to_string(more)).outcome == ending::succeeded);
    CHECK(has(run().message, "whose outcome is Unknown"));
    CHECK(step::record_on(lease()).value_or(step::lease_record()).attempts.size() == step::most_attempts_kept);
}

TEST_CASE_FIXTURE(step_bed, "a step whose pod went from under it is remembered however many follow") {
    after(hand_over + 1, [](step::reply& reply) { reply = {{outcome::not_found}}; });
    CHECK(run().outcome == ending::pod_replaced);
    mishap_at = 0;
    clock.advance(90s);
    for (std::size_t more = 0; more < step::most_attempts_kept; ++more)
        REQUIRE(run(std::to_string(more)).outcome == ending::succeeded);
    CHECK(has(run().message, "whose outcome is PodReplaced"));
}

TEST_CASE_FIXTURE(step_bed, "nothing is handed to a runner that is late, has company, or is in another pod") {
    ending expected = ending::not_started;
    SUBCASE("late") {
        after(start, [&](step::reply&) { clock.advance(21s); });
    }
    SUBCASE("of another release") {
        greeting = "{\"formatVersion\":2}\n";
    }
    SUBCASE("strays") {
        greeting = "{\"formatVersion\":1,\"strays\":[\"sleep\"]}\n";
        expected = ending::strays_remain;
    }
    SUBCASE("a shell would take commands") {
        greeting = "{\"formatVersion\":1,\"openInputs\":[\"sh\"]}\n";
    }
    SUBCASE("replaced") {
        after(start + 1, [](step::reply& reply) { reply.body.at("metadata").at("uid") = "other"; });
        expected = ending::pod_replaced;
    }
    CHECK(run().outcome == expected);
    CHECK((sent.empty() && !is_live() && receipts.at(1).outcome == expected));
}

TEST_CASE_FIXTURE(step_bed, "output is shown only from a whole report of the audited pod, with no secret in it") {
    ending expected = ending::output_blocked;
    SUBCASE("cut short") {
        report.pop_back();
        expected = ending::unknown;
    }
    SUBCASE("the pod went") {
        report.clear();
        after(hand_over, [&](step::reply&) { server.handle({verb::remove, pod_key}); });
        expected = ending::pod_replaced;
    }
    SUBCASE("part of the credential") {
        report = step::write_report({.outcome = ending::succeeded, .output = "a", .errors = fmt::format("x{:064}", 1)});
    }
    const step::conclusion end = run();
    CHECK((end.outcome == expected && end.output.empty() && end.errors.empty() && !lease().holder().empty()));
}

TEST_CASE_FIXTURE(step_bed, "only its holder releases a Lease, and a revocation that fails is told") {
    SUBCASE("taken over") {
        after(hand_over,
              [&](step::reply&) { server.handle({verb::patch, lease_key, yaml("spec: {holderIdentity: b}")}); });
        CHECK(run().outcome == ending::succeeded);
        CHECK((lease().holder() == "b" && !is_live()));
    }
    SUBCASE("forbidden") {
        applied = false;
        after(revoke, [](step::reply& reply) { reply = {{outcome::rejected, {}, "no"}}; });
        CHECK(run().loose_ends.at(0) == "cannot revoke the credential, which is good until 2030-01-01T00:01:00Z: no");
        CHECK(!receipts.at(1).revoked);
    }
}

TEST_CASE_FIXTURE(step_bed, "a record from a later release is not written over") {
    server.apply(
        yaml("{kind: Lease, metadata: {name: step-coder, namespace: team, annotations: "
             "{omnia.altairalabs.ai/steps: '{\"formatVersion\": 2}'}}}"));
    CHECK(has(run().message, "from a later release"));
    CHECK(trace.back() == "get Lease");
}

TEST_CASE_FIXTURE(step_bed, "the gateway is audited by its pods' port, and reached by IP where there is no DNS") {
    given.gateway_url = "http://gw.inference.svc:80/v2";
    CHECK(has(run().message, "cannot get the gateway's Service inference/gw"));
    const std::string service = "{kind: Service, metadata: {name: gw, namespace: inference}, spec: ";
    server.apply(yaml(service + "{clusterIP: 'fd00::9', ports: [{port: 80, targetPort: 9090}]}}"));
    CHECK(run().findings.back().code == audit_code::gateway_unreachable);
    server.apply(yaml(service + "{ports: [{port: 80, targetPort: 8080}]}}"));
    CHECK(run().outcome == ending::succeeded);
    CHECK(sent.at(0).environment.at("GATEWAY_URL") == "http://[fd00::9]:80/v2");
    found.policies.back().at("spec").at("egress").as_array().push_back(encode(standing::dns_rule()));
    CHECK(run("run-2").outcome == ending::succeeded);
    CHECK(sent.at(1).environment.at("GATEWAY_URL") == given.gateway_url);
    for (const char* url : {"http://10.0.0.1:80", "http://gw:80", "ftp://a.b.svc", "http://a.b.svc:0", "a.b.svc",
                            "http://a.b.svc:8x", "http://me@a.b.svc", "http://a.b.svc/ x", "http://a.b.svc:"})
        CHECK_MESSAGE(!step::gateway_address::parse(url), url);
}

TEST_CASE_FIXTURE(step_bed, "a gateway's named port needs its number in the policy") {
    given.gateway_url = "http://gw.inference.svc";
    const auto serve = [&](const std::string& target) {
        server.apply(
            yaml("{kind: Service, metadata: {name: gw, namespace: inference}, spec: {clusterIP: 10.0.0.9, "
                 "ports: [{port: 80, protocol: UDP}, {port: 80, targetPort: " +
                 target + "}]}}"));
    };
    serve("http");
    const step::conclusion refused = run();
    CHECK((refused.outcome == ending::unavailable && has(refused.message, "gatewayPort") && trace.size() == 1));
    given.gateway_port = 8080;
    CHECK(run().outcome == ending::succeeded);
    serve("9090");
    CHECK(has(run("run-2").message, "has targetPort 9090; correct or remove the policy's gatewayPort"));
    serve("8080");
    server.handle(
        {verb::patch, {resource::service, "inference", "gw"}, yaml("spec: {selector: {app.kubernetes.io/name: b}}")});
    CHECK(has(run("run-2").findings.at(0).fix, "networkPolicy.gateway.podLabels"));
    given.gateway_url.clear();
    given.gateway_port = 9090;
    CHECK(run("run-2").outcome == ending::open_policy);
}

TEST_CASE_FIXTURE(step_bed, "introspection answers an allowed caller from the Lease, and never guesses") {
    dies = true;
    after(start_receipt, [](step::reply&) {});
    run();
    testing::memory_cluster cluster(server, clock);
    bool allowed = true;
    bool lease_is_readable = true;
    cluster.intercept = [&](const cluster_request& request) -> std::optional<testing::fault> {
        if (request.key.type == resource::access_review)
            return testing::fault{{outcome::ok, {{"status", json::object{{"allowed", allowed}}}}}};
        if (request.key.type != resource::lease || lease_is_readable) return std::nullopt;
        return testing::fault{{outcome::unavailable}};
    };
    step::introspection route({.cluster = cluster, .clock = clock, .crypto = &crypto}, {});
    api_request request{"POST", "", "Bearer " + server.issue_token({"inference", "gateway"})};
    const auto ask = [&](std::string body) {
        api_reply answer;
        request.body = std::move(body);
        const subscription open = route.call(request, [&](api_reply given_reply) { answer = std::move(given_reply); });
        CHECK(answer.status == 0);
        clock.advance(11s);
        return answer;
    };
    const std::string form = "token_type_hint=access_token&token=%61" + credential().substr(1);
    CHECK(json::parse(ask(form).body) ==
          yaml("{active: true, scope: models tools, token_type: Bearer, exp: 1893456060, sub: team/coder, team: team, "
               "attempt: attempt-1, workflow: Code, agent: coder, run: run-1, step: review, classification: internal, "
               "allowedModels: [small]}"));
    const api_reply inactive{200, R"({"active":false})"};
    SUBCASE("other tokens") {
        CHECK(ask("token=%").body == inactive.body);
        CHECK(ask("token=" + step::make_credential(std::string(64, 'f'), given.agent)) == inactive);
        CHECK(ask(form + "2") == inactive);
        CHECK((ask("").status == 400 && ask(form + "&token=a").status == 400));
        CHECK(ask(form) == inactive);
    }
    SUBCASE("other callers") {
        allowed = false;
        CHECK((ask(form).status == 403 && ask("").status == 403));
        request.authorization = "Bearer " + credential();
        CHECK(ask(form).status == 401);
    }
    SUBCASE("no answer") {
        lease_is_readable = false;
        CHECK(ask(form).status == 503);
        cluster.request_latency = 1min;
        CHECK(has(ask(form).body, "in time"));
    }
    SUBCASE("a flood") {
        cluster.request_latency = 1s;
        std::map<int, int> statuses;
        std::vector<subscription> open(70);
        for (subscription& one : open) one = route.call(request, [&](const api_reply& got) { ++statuses[got.status]; });
        clock.advance(11s);
        CHECK(statuses == std::map<int, int>{{200, 64}, {429, 6}});
        CHECK(ask(form).status == 200);
    }
}

}  // namespace sandboxclaim::test::steps
