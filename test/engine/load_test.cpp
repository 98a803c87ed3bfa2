// Many calls at once: what the engine asks of the API server, and who gets served.

#include "busy_bed.hpp"

#include <doctest/doctest.h>

namespace sandboxclaim::test {
namespace {

using namespace std::chrono_literals;

call_list ask_many(busy_bed& bed, std::size_t count) {
    call_list calls(count);
    for (std::size_t session = 0; session < count; ++session) calls[session] = bed.ask("acquire", session);
    return calls;
}

std::size_t count_of(const call_list& calls, int status) {
    return static_cast<std::size_t>(std::ranges::count(calls, status, status_of));
}

TEST_CASE("pods that cannot be scheduled are asked for once each, though their events are late") {
    busy_bed bed(25);
    bed.node.start_time.reset();
    bed.cluster.watch_latency = 5s;
    std::map<verb, int> on_deployments;
    bed.cluster.trace = [&](const cluster_request& request, const cluster_reply&) {
        if (request.key.type == resource::deployment && request.action != verb::list) ++on_deployments[request.action];
    };
    const call_list calls = ask_many(bed, 25);
    bed.clock.advance(1s);
    for (const auto& pod : bed.server.all<api_object>(resource::pod)) {
        bed.server.apply(
            yaml(fmt::format("{{kind: Pod, metadata: {{name: {}, namespace: team}}, status: {{conditions: "
                             "[{{type: PodScheduled, status: 'False', reason: Unschedulable}}]}}}}",
                             pod.metadata.name)));
    }
    bed.clock.advance(2min);
    CHECK((on_deployments == std::map<verb, int>{{verb::create, 25}}));
    CHECK(bed.server.all<sandbox_claim>(resource::claim).back().ready().reason == "Unschedulable");
    CHECK(bed.daemon->ready());
}

void want_spares(busy_bed& bed, int count) {
    bed.server.apply(yaml(fmt::format(
        "{{kind: SandboxClass, metadata: {{name: std, namespace: team}}, spec: {{warm: {{spares: {}}}}}}}", count)));
}

TEST_CASE("spares that cannot be scheduled are asked for once each too") {
    busy_bed bed(30);
    bed.node.start_time.reset();
    bed.cluster.watch_latency = 5s;
    std::map<verb, int> on_deployments;
    bed.cluster.trace = [&](const cluster_request& request, const cluster_reply&) {
        if (request.key.type == resource::deployment && request.action != verb::list) ++on_deployments[request.action];
    };
    want_spares(bed, 25);
    bed.clock.advance(10min);
    CHECK((on_deployments == std::map<verb, int>{{verb::create, 25}}));
}

TEST_CASE("a pool whose Services are refused starts few pods, and fills once they are not") {
    busy_bed bed(30);
    bed.cluster.intercept = [](const cluster_request& request) -> std::optional<testing::fault> {
        if (request.action != verb::create || request.key.type != resource::service) return std::nullopt;
        return testing::fault{{outcome::rejected, {}, "exceeded quota"}};
    };
    want_spares(bed, 25);
    bed.clock.advance(1min);
    CHECK(bed.count(resource::pod) == 8);
    bed.cluster.intercept = nullptr;
    bed.clock.advance(1min);
    CHECK((bed.count(resource::pod) == 25 && bed.count(resource::service) == 25));
}

TEST_CASE("a token's review is reused, but not past its expiry") {
    busy_bed bed(1);
    int reviews = 0;
    bed.cluster.intercept = [&](const cluster_request& request) -> std::optional<testing::fault> {
        if (request.key.type != resource::token_review) return std::nullopt;
        if (++reviews > 1) return std::nullopt;
        return testing::fault{{outcome::ok, yaml("{status: {authenticated: true, audiences: [omnia-sandbox-api], "
                                                 "user: {username: 'system:serviceaccount:team:agent-facade'}}}")}};
    };
    // It expires five seconds after the clock's start.
    const api_request request{"POST", "/v1/sandboxes/release", "Bearer e30.eyJleHAiOjE4OTM0NTYwMDV9.sig",
                              R"({"agentRuntime":"agent","sessionId":"s"})"};
    std::vector<int> statuses;
    for (int call = 0; call < 3; ++call) {
        const auto open = bed.call(request);
        bed.clock.advance(3s);
        statuses.push_back(status_of(open));
    }
    CHECK((statuses == std::vector{204, 204, 401}));
    CHECK(reviews == 2);
}

TEST_CASE("claims bind when each create meets its own object and half the updates conflict") {
    busy_bed bed(6);
    int updates = 0;
    bed.cluster.intercept = [&](const cluster_request& request) -> std::optional<testing::fault> {
        if (request.action == verb::update_status && ++updates % 2 == 1) return testing::fault{{outcome::conflict}};
        if (request.action != verb::create || request.key.name.empty()) return std::nullopt;
        return testing::fault{{outcome::already_exists}, true};
    };
    const call_list calls = ask_many(bed, 6);
    bed.clock.advance(10s);
    CHECK(count_of(calls, 200) == 6);
    CHECK(bed.count(resource::deployment) + bed.count(resource::service) + bed.count(resource::network_policy) ==
          6 * 3 + 1);
    CHECK(bed.requests[verb::create] + bed.requests[verb::update_status] + bed.requests[verb::get] <= 6 * 15);
}

TEST_CASE("twenty pod updates make the one status write that matters, and a quiet minute none") {
    busy_bed bed(1);
    bed.node.start_time.reset();
    const auto call = bed.ask("acquire", 0);
    bed.clock.advance(1s);
    bed.requests.clear();
    for (int update = 0; update < 20; ++update) {
        bed.server.apply(
            yaml(fmt::format("{{kind: Pod, metadata: {{name: agent-sbx-00001-sandbox-1, namespace: team}}, "
                             "status: {{message: m{}, conditions: [{{type: Ready, status: '{}'}}]}}}}",
                             update, update < 9 ? "False" : "True")));
        bed.clock.advance(5ms);
    }
    bed.clock.advance(1min);
    CHECK(status_of(call) == 200);
    CHECK((bed.requests == std::map<verb, int>{{verb::update_status, 1}}));
}

TEST_CASE("a policy selects the pod from its creation until it has stopped, though the policy's create fails once") {
    busy_bed bed(1);
    bed.node.stop_time = 10s;
    std::set<object_key> failed;
    bed.cluster.intercept = [&](const cluster_request& request) -> std::optional<testing::fault> {
        const bool creates_policy = request.action == verb::create && request.key.type == resource::network_policy;
        return creates_policy && failed.insert(request.key).second
                   ? std::optional(testing::fault{{outcome::unavailable}})
                   : std::nullopt;
    };
    int looks_while_stopping = 0;
    bed.server.on_change([&](const testing::change&) {
        const auto policies = bed.server.all<k8s::network_policy>(resource::network_policy);
        for (const auto& pod : bed.server.all<api_object>(resource::pod)) {
            looks_while_stopping += pod.deleting() ? 1 : 0;
            CHECK(std::ranges::any_of(
                policies, [&](const auto& one) { return one.spec.pod_selector.matches(pod.metadata.labels); }));
        }
    });
    const auto call = bed.ask("acquire", 0);
    bed.clock.advance(5min);
    CHECK((status_of(call) == 200 && failed.size() == 2 && looks_while_stopping > 0 && bed.count(resource::pod) == 0));
}

TEST_CASE("fifty acquires over two replicas are admitted five at a time, oldest first, also after a restart") {
    busy_bed bed(5);
    bed.daemon.reset();
    testing::memory_cluster second_link(bed.server, bed.clock);
    bed.cluster.request_latency = second_link.request_latency = 1ms;
    std::vector<std::string> admitted;
    bed.server.on_change([&](const testing::change& made) {
        if (made.key.type != resource::claim) return;
        if (decode<sandbox_claim>(made.after).holds_slot() && !decode<sandbox_claim>(made.before).holds_slot())
            admitted.push_back(made.key.name);
        CHECK(std::ranges::count_if(bed.server.all<sandbox_claim>(resource::claim), &sandbox_claim::holds_slot) <= 5);
    });
    std::array<std::unique_ptr<engine>, 2> replicas;
    std::vector<subscription> calls;
    const auto start_and_ask = [&](const std::string& life) {
        for (std::size_t at = 0; at < 2; ++at) {
            replicas.at(at) =
                std::make_unique<engine>(ports{at == 0 ? bed.cluster : second_link, bed.clock, &bed.volume},
                                         settings{.election = {{life + std::to_string(at)}}});
            replicas.at(at)->start();
        }
        for (std::size_t session = 0; session < 50; ++session) {
            const json::object body{
                {"agentRuntime", "agent"}, {"sessionId", fmt::format("s{}", session)}, {"handle", "code/default"}};
            const api_request request{"POST", "/v1/sandboxes/acquire",
                                      "Bearer " + bed.server.issue_token({"team", "agent-facade"}),
                                      json::serialize(body)};
            calls.push_back(replicas.at(session % 2)->call(request, [](const api_reply&) {}));
        }
        bed.clock.advance(20s);
    };
    start_and_ask("first");
    start_and_ask("second");
    CHECK((admitted.size() == 5 && bed.count(resource::claim) == 50));
    for (std::size_t at = 0; at < 10; ++at) {
        bed.server.handle({verb::remove, {resource::claim, "team", admitted.at(at)}});
        bed.clock.advance(100ms);
    }
    CHECK((admitted.size() == 15 && std::ranges::is_sorted(admitted) && admitted.back() == "agent-sbx-00015"));
}

TEST_CASE("a runtime at its limit of waiters is refused at once, can still release, and holds up no other") {
    busy_bed bed(1);
    bed.server.apply(
        yaml("{kind: AgentRuntime, metadata: {name: quiet, namespace: team}, "
             "spec: {toolRegistryRef: {name: tools}, sandbox: {enabled: true}}}"));
    bed.install.max_waiters = 300;
    bed.install.max_calls = 300;
    bed.start();
    bed.node.start_time = 0s;
    bed.cluster.request_latency = 50ms;
    bed.clock.advance(1s);
    const call_list noisy = ask_many(bed, 400);
    bed.clock.advance(100ms);
    CHECK(count_of(noisy, 429) == 100);

    const auto quiet = bed.call({"team", "quiet-facade"}, "acquire",
                                {{"agentRuntime", "quiet"}, {"sessionId", "s"}, {"handle", "code/default"}});
    bed.clock.advance(1200ms);
    CHECK(status_of(quiet) == 200);
    const auto release = bed.ask("release", 0);
    bed.clock.advance(2s);
    CHECK(status_of(release) == 204);
}

TEST_CASE("in a burst, the first callers have their answers before the last claims are created") {
    busy_bed bed(1000);
    bed.node.start_time = 0s;
    bed.cluster.request_latency = 50ms;
    bed.clock.advance(1s);
    const call_list calls = ask_many(bed, 900);
    while (status_of(calls.front()) == 0) bed.clock.advance(50ms);
    CHECK(status_of(calls.front()) == 200);
    CHECK(bed.count(resource::claim) < calls.size());
}

TEST_CASE("made-up tokens cause few reviews, and keep out neither a known caller nor a new one elsewhere") {
    busy_bed bed(4);
    int reviews = 0;
    bed.cluster.trace = [&](const cluster_request& request, const cluster_reply&) {
        reviews += request.key.type == resource::token_review ? 1 : 0;
    };
    const auto touch_with = [&](const std::string& token, const std::string& peer) {
        return bed.call({.method = "POST",
                         .path = "/v1/sandboxes/release",
                         .authorization = "Bearer " + token,
                         .body = R"({"agentRuntime":"agent","sessionId":"s"})",
                         .peer = peer});
    };
    const std::string known = bed.server.issue_token({"team", "agent-facade"});
    const auto first = touch_with(known, "a");
    call_list flood;
    for (int number = 0; number < 3000; ++number) {
        flood.push_back(touch_with(fmt::format("made-up-{}", number), "a"));
        bed.clock.advance(5ms);
    }
    CHECK(reviews <= 1 + 100 + 150);
    CHECK(count_of(flood, 401) + count_of(flood, 429) == flood.size());

    for (int number = 0; number < 3000; ++number) {
        touch_with(fmt::format("another-{}", number), fmt::format("crowd-{}", number % 20));
        bed.clock.advance(1ms);
    }
    CHECK(reviews <= 251 + 500 + 150 + 20);

    const auto again = touch_with(known, "a");
    const auto stranger = touch_with(bed.server.issue_token({"team", "other"}), "b");
    const auto oversize = touch_with(std::string(max_token_bytes + 1, 'x'), "c");
    bed.clock.advance();
    CHECK((status_of(again) == 204 && status_of(stranger) == 403 && status_of(oversize) == 401));
}

TEST_CASE("a call with a ticket does not outlive its caller, and so holds no parcel") {
    busy_bed bed(1);
    bed.install.max_waiters = 2;
    bed.start();
    bed.cluster.request_latency = 1s;
    bed.clock.advance(5s);
    const api_request upload{
        .method = "POST", .path = "/v1/versions/write", .body = "parcel", .ticket = "team/made-up"};
    for (int number = 0; number < 5; ++number) bed.call(upload);
    const auto last = bed.call(upload);
    bed.clock.advance(5s);
    CHECK(status_of(last) == 401);
}

TEST_CASE("made-up tickets are refused quickly, and delay no read that a runtime needs") {
    busy_bed bed(1);
    call_list flood;
    for (int number = 0; number < 1000; ++number) {
        flood.push_back(bed.call(
            {.method = "POST", .path = "/v1/versions/list", .body = "{}", .ticket = fmt::format("team/{}", number)}));
    }
    const auto touch = bed.call({"team", "agent-facade"}, "none/touch", {{"agentRuntime", "agent"}});
    bed.clock.advance();
    CHECK(status_of(touch) == 404);
    CHECK(count_of(flood, 429) >= 1000 - 256 - 50);
    bed.clock.advance(10s);
    CHECK(count_of(flood, 429) + count_of(flood, 401) == 1000);
    CHECK(bed.requests[verb::get] <= 1 + 256 + 50);
}

}  // namespace
}  // namespace sandboxclaim::test
