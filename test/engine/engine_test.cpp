#include "../support/property.hpp"
#include "../support/yaml.hpp"

#include <sandboxclaim/testing/test_bed.hpp>

#include <doctest/doctest.h>

#include <random>

namespace sandboxclaim {
namespace {

using namespace std::chrono_literals;
using test::yaml;

struct busy_bed : testing::test_bed {
    explicit busy_bed(int ceiling) {
        for (const json::object& object : test::yaml_file("test/scenarios/world.yaml")) server.apply(object);
        server.apply(
            yaml(fmt::format("{{kind: AgentRuntime, metadata: {{name: agent, namespace: team}}, "
                             "spec: {{sandbox: {{maxConcurrent: {}, idleTimeout: 1m}}}}}}",
                             ceiling)));
        cluster.trace = [this](const cluster_request& request, const cluster_reply&) { ++requests[request.action]; };
        start();
    }

    std::shared_ptr<testing::open_call> ask(const std::string& route, std::size_t session, json::object body = {}) {
        body.insert({{"agentRuntime", "agent"}, {"sessionId", fmt::format("s{}", session)}});
        if (route == "acquire") body.emplace("handle", "code/default");
        return call({"team", "agent-facade"}, route, body);
    }

    std::size_t count(resource type) const { return server.all<api_object>(type).size(); }

    std::map<verb, int> requests;
};

/// What must hold after every write. Empty when it all does.
std::string violation(const testing::memory_server& server, int ceiling) {
    std::set<std::string> handles;
    for (const auto& claim : server.all<sandbox_claim>(resource::claim)) {
        if (claim.holds_slot() && !handles.insert(claim.spec.session_id + claim.spec.handle).second) {
            return "two claims were admitted for one handle";
        }
    }
    if (std::ssize(handles) > ceiling) return "the ceiling was passed";
    const auto policies = server.all<k8s::network_policy>(resource::network_policy);
    for (const auto& pod : server.all<api_object>(resource::pod)) {
        const auto selects = [&](const auto& policy) { return policy.spec.pod_selector.matches(pod.metadata.labels); };
        if (std::ranges::none_of(policies, selects)) return "a pod has no policy";
    }
    return {};
}

void misbehave(busy_bed& bed, std::mt19937& random, std::vector<std::shared_ptr<testing::open_call>>& calls) {
    const std::size_t session = random() % 5;
    switch (random() % 12) {
        case 0: bed.start(); break;
        case 1: calls.push_back(bed.ask("release", session, {{"immediate", random() % 2 == 0}})); break;
        case 2: calls.erase(calls.begin(), calls.begin() + std::ssize(calls) / 2); break;
        case 3: bed.cluster.watch_latency = std::chrono::milliseconds(random() % 3000); break;
        case 4: bed.cluster.stall_watches(); break;
        case 5: bed.cluster.compact(); break;
        case 6: calls.push_back(bed.ask("acquire", session, {{"handle", "web/default"}})); break;
        default: calls.push_back(bed.ask("acquire", session)); break;
    }
    bed.clock.advance(std::chrono::milliseconds(random() % 4 == 0 ? random() % 20'000 : random() % 30));
}

TEST_CASE("through crashes, lost replies and late watches the limits hold, and all is cleared away in the end") {
    test::check_property(25, [] {
        std::mt19937 random(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>())));
        constexpr int ceiling = 3;
        busy_bed bed(ceiling);
        bed.cluster.request_latency = 2ms;
        bed.cluster.intercept = [&](const cluster_request&) -> std::optional<testing::fault> {
            const auto roll = random() % 20;
            if (roll > 2) return std::nullopt;
            return testing::fault{{.result = roll == 0 ? outcome::unavailable : outcome::unknown}, roll == 2};
        };
        std::string first_violation;
        bed.server.on_change([&](const testing::change& made) {
            const bool relevant = made.key.type == resource::claim || made.key.type == resource::pod;
            if (relevant && first_violation.empty()) first_violation = violation(bed.server, ceiling);
        });
        std::vector<std::shared_ptr<testing::open_call>> calls;
        for (int step = 0; step < 40; ++step) misbehave(bed, random, calls);

        bed.cluster.intercept = nullptr;
        bed.clock.advance(30min);
        RC_ASSERT(first_violation == "");
        RC_ASSERT(bed.count(resource::claim) + bed.count(resource::pod) + bed.count(resource::service) == 0U);
        bed.requests.clear();
        const auto last = bed.ask("acquire", 0);
        bed.clock.advance(30s);
        RC_ASSERT(last->reply.value_or(api_reply{}).status == 200);
        RC_ASSERT(bed.requests[verb::list] == 0);
    });
}

TEST_CASE("a burst costs six writes for each claim and no read, however late the watches are") {
    constexpr int claims = 25;
    busy_bed bed(claims + 1);
    const auto first = bed.ask("acquire", claims);
    bed.clock.advance(1s);
    bed.requests.clear();
    bed.cluster.watch_latency = 5s;
    std::vector<std::shared_ptr<testing::open_call>> calls(claims);
    for (std::size_t session = 0; session < claims; ++session) calls[session] = bed.ask("acquire", session);
    bed.clock.advance(30s);
    for (const auto& one : calls) CHECK(one->reply.value_or(api_reply{}).status == 200);
    CHECK((bed.requests == std::map<verb, int>{{verb::create, 4 * claims}, {verb::update_status, 2 * claims}}));
}

TEST_CASE("a list of several pages is read whole") {
    busy_bed bed(1);
    bed.daemon.reset();
    for (int number = 0; number < list_page_size; ++number) {
        bed.server.apply(manifest(resource::runtime, {.name = fmt::format("a{}", number), .namespace_ = "team"}, {}));
    }
    bed.start();
    const auto answer = bed.ask("release", 0);
    bed.clock.advance();
    CHECK(answer->reply.value_or(api_reply{}).status == 204);
    CHECK(bed.requests[verb::get] == 0);
}

TEST_CASE("a bad token gets 401, a revoked one soon does, and neither reaches the log") {
    busy_bed bed(1);
    std::string logged;
    bed.log = [&](const log_record& record) {
        for (const auto& field : record.fields) logged += field.second;
    };
    bed.start();
    const auto status_with = [&](const std::string& authorization) {
        const auto made = bed.call({"POST", "/v1/sandboxes/acquire", authorization,
                                    R"({"agentRuntime":"agent","sessionId":"s","handle":"code/default"})"});
        bed.clock.advance(10s);
        return made->reply.value_or(api_reply{}).status;
    };
    const std::string token = bed.server.issue_token({"team", "agent-facade"});
    CHECK(status_with("") == 401);
    CHECK(status_with("Bearer token-forged") == 401);
    CHECK(bed.count(resource::claim) == 0);
    CHECK(status_with("Bearer " + token) == 200);
    bed.server.revoke_token(token);
    CHECK(status_with("Bearer " + token) == 401);
    CHECK(logged.find("agent-sbx") != std::string::npos);
    CHECK(logged.find("token-") == std::string::npos);
}

TEST_CASE("refusals cannot be used to flood the API server with reads") {
    busy_bed bed(1);
    std::vector<std::shared_ptr<testing::open_call>> calls(200);
    for (std::size_t at = 0; at < calls.size(); ++at) {
        calls[at] = bed.call({"team", "agent-facade"}, fmt::format("c{}/touch", at), {{"agentRuntime", "agent"}});
    }
    bed.clock.advance(1s);
    CHECK(bed.requests[verb::get] == 100);
    bed.clock.advance(2s);
    for (const auto& one : calls) CHECK(one->reply.value_or(api_reply{}).status == 404);
}

object_ptr version_of(const std::string& uid, int version) {
    return decode_object<api_object>(
        yaml(fmt::format("{{metadata: {{name: a, namespace: n, uid: {}, resourceVersion: '{}'}}}}", uid, version)));
}

TEST_CASE("neither a late event nor a late reply nor a late list moves an object back in time") {
    store objects([](const object_key&, const api_object*, const api_object*) {});
    const object_key key{resource::volume_claim, "n", "a"};
    mirror cache(objects, {key.type});
    const auto held = [&] { return objects.find(key) ? objects.find(key)->metadata.resource_version : "nothing"; };
    cache.replace({}, "5");

    cache.on_reply(version_of("u1", 10));
    cache.on_event("ADDED", version_of("u1", 9));
    cache.replace({}, "8");
    CHECK(held() == "10");

    cache.on_gone(key, "u1");
    cache.on_event("MODIFIED", version_of("u1", 11));
    cache.replace({version_of("u1", 11)}, "11");
    CHECK(held() == "nothing");

    cache.on_reply(version_of("u2", 13));
    cache.on_gone(key, "u1");
    cache.on_event("DELETED", version_of("u1", 12));
    CHECK(held() == "13");

    cache.on_event("DELETED", version_of("u2", 15));
    cache.on_reply(version_of("u2", 14));
    CHECK(held() == "nothing");
}

}  // namespace
}  // namespace sandboxclaim
