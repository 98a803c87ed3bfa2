#include "../support/property.hpp"
#include "busy_bed.hpp"

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

using namespace std::chrono_literals;
using test::busy_bed;
using test::yaml;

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
    CHECK(logged.contains("agent-sbx"));
    CHECK(!logged.contains("token-"));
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

json::object stored_as(const std::string& uid, int version) {
    return yaml(fmt::format("{{metadata: {{name: a, namespace: 'n', uid: {}, resourceVersion: '{}'}}}}", uid, version));
}

object_ptr version_of(const std::string& uid, int version) {
    return decode_object(resource::service, stored_as(uid, version));
}

TEST_CASE("neither a late event nor a late reply nor a late list moves an object back in time") {
    store objects([](const object_key&, const api_object*, const api_object*) {});
    const object_key key{resource::service, "n", "a"};
    mirror cache(objects, {key.type});
    const auto held = [&] { return objects.find(key) ? objects.find(key)->metadata.resource_version : "nothing"; };
    const auto replace = [&](const std::vector<json::object>& items, const std::string& version) {
        const auto listed = cache.new_listing();
        for (const json::object& item : items) listed->add(item);
        listed->version = version;
        cache.replace(*listed);
        objects.pack_away(0);
    };
    replace({}, "5");

    cache.on_reply(version_of("u1", 10));
    cache.on_event("ADDED", stored_as("u1", 9));
    replace({}, "8");
    CHECK(held() == "10");

    cache.on_gone(key, "u1");
    cache.on_event("MODIFIED", stored_as("u1", 11));
    replace({stored_as("u1", 11)}, "11");
    CHECK(held() == "nothing");

    cache.on_reply(version_of("u2", 13));
    cache.on_gone(key, "u1");
    cache.on_event("DELETED", stored_as("u1", 12));
    CHECK(held() == "13");

    cache.on_event("DELETED", stored_as("u2", 15));
    cache.on_reply(version_of("u2", 14));
    CHECK(held() == "nothing");
}

TEST_CASE("a topic's readers are those whose last step read it, oldest first") {
    test::check_property(20, [] {
        readership readers;
        std::map<task_id, std::vector<topic_hash>> held;
        std::map<task_id, std::vector<topic_hash>> read;
        for (int step = 0; step < 400; ++step) {
            const task_id reader = *rc::gen::resize(100, rc::gen::inRange<task_id>(1, 80));
            const std::size_t count = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, step < 250 ? 8 : 2));
            read[reader] = *rc::gen::container<std::vector<topic_hash>>(count, rc::gen::inRange<topic_hash>(0, 12));
            readers.replace(reader, held[reader], read[reader]);
        }
        for (topic_hash topic = 0; topic <= 12; ++topic) {
            std::vector<task_id> expected;
            for (const auto& [reader, topics] : read) {
                if (std::ranges::contains(topics, topic)) expected.push_back(reader);
            }
            RC_ASSERT(readers.readers_of(topic) == expected);
        }
    });
}

}  // namespace
}  // namespace sandboxclaim
