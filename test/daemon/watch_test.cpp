#include "fake_cluster.hpp"

namespace sandboxclaim::test {
namespace {

using namespace std::chrono_literals;

struct watched_cluster : fake_cluster {
    void start_watch() {
        const auto on_event = [this](const boost::json::object& event) {
            events.push_back(event);
            if (event.contains("drop")) watching.reset();
        };
        watching = client().watch({{resource::pod, "team"}, "app=x", "41", 300s, leeway}, on_event,
                                  [this](const cluster_reply& reply) { ends->push_back(reply); });
    }

    void request_watch() {
        start_watch();
        last = server.next_request();
    }

    std::shared_ptr<peer> open_watch() {
        request_watch();
        last.from->send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
        return last.from;
    }

    duration leeway{};
    std::vector<boost::json::object> events;
    pending_reply ends = std::make_shared<std::vector<cluster_reply>>();
    subscription watching;
};

}  // namespace

TEST_CASE_FIXTURE(watched_cluster, "events are whole wherever the chunks end") {
    const std::string text =
        "{\"type\":\"ADDED\",\"s\":\"a\\nb\"}\n\n{\"type\":\"BOOKMARK\"}\r\n{\"type\":\"ERROR\"}\n";
    for (const std::size_t size : {1U, 7U, 1000U}) {
        events.clear();
        ends->clear();
        const auto stream = open_watch();
        for (std::size_t at = 0; at < text.size(); at += size) stream->send_chunk(text.substr(at, size));
        stream->send_chunk("");
        CHECK(reply_to(ends).result == outcome::ok);
        REQUIRE(events.size() == 3);
        CHECK(events[0].at("s") == "a\nb");
        CHECK(events[2].at("type") == "ERROR");
    }
    CHECK(
        last.text.starts_with("GET /api/v1/namespaces/team/pods?watch=true&allowWatchBookmarks=true"
                              "&labelSelector=app%3Dx&resourceVersion=41&timeoutSeconds=300 "));
}

TEST_CASE_FIXTURE(watched_cluster, "a watch takes no connection from the pool and has no bound on its stream") {
    limits.connections = 1;
    limits.max_reply_bytes = 1000;
    const auto stream = open_watch();
    CHECK(answer(get_pod()).result == outcome::ok);
    for (int count = 0; count < 9; ++count) stream->send_chunk(R"({"s":")" + std::string(1 << 20, 'x') + "\"}\n");
    await(loop, [&] { return events.size() == 9; });
    CHECK(ends->empty());
}

TEST_CASE_FIXTURE(watched_cluster, "a watch that ends in good order leaves its connection to the next watch alone") {
    const auto first = open_watch();
    first->send_chunk("");
    CHECK(reply_to(ends).result == outcome::ok);
    CHECK(answer(get_pod()).result == outcome::ok);
    CHECK(last.from != first);
    request_watch();
    CHECK(last.from == first);
    first->respond(503, "{}");
    first->await_close();
}

TEST_CASE_FIXTURE(watched_cluster, "a watch goes on over the connection of its list") {
    client().send({verb::list, {resource::pod, "team"}}, [this](const cluster_reply&) { start_watch(); });
    server.next_request().from->respond(200, "{}");
    CHECK(contains(server.next_request().text, "watch=true"));
    CHECK(server.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(watched_cluster, "a watch that rests loses nothing") {
    leeway = 1ms;
    const auto stream = open_watch();
    for (std::size_t count = 1; count <= 40; ++count) {
        stream->send_chunk("{}\n");
        await(loop, [&] { return events.size() == count; });
    }
    stream->send_chunk("");
    CHECK(reply_to(ends).result == outcome::ok);
}

TEST_CASE_FIXTURE(watched_cluster, "a watch with leeway rests only when it is busy, and has read all that came") {
    leeway = 1h;
    request_watch();
    const auto stream = last.from;
    stream->send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n");
    for (int count = 1; count < kube::wakes_before_rest; ++count) {
        await(loop, [&] { return std::ssize(events) == count; });
        if (count + 1 < kube::wakes_before_rest) stream->send_chunk("{}\n");
    }
    events.clear();
    // Over several TLS records, the last of them short.
    std::string backlog;
    for (int count = 0; count < 34; ++count) backlog += R"({"s":")" + std::string(1000, 'x') + "\"}\n";
    stream->send_chunk(backlog);
    await(loop, [&] { return events.size() == 34; });

    stream->send_chunk("{}\n");
    CHECK(answer(get_pod()).result == outcome::ok);
    CHECK(events.size() == 34);
    watching.reset();
    stream->await_close();
}

TEST_CASE_FIXTURE(watched_cluster, "TLS records that arrive together are all read, up to the end behind them") {
    const auto stream = open_watch();
    const std::string event = "100\r\n{" + std::string(0x100 - 3, ' ') + "}\n\r\n";
    constexpr std::size_t count = 100;
    stream->send_at_once(std::vector(count, event));
    await(loop, [&] { return events.size() == count; });
    stream->send_at_once({event});
    stream->say_farewell();
    CHECK(reply_to(ends).result == outcome::unavailable);
    CHECK(events.size() == count + 1);
}

TEST_CASE_FIXTURE(watched_cluster, "an event that cannot be read asks for a new list") {
    limits.max_event_bytes = 100;
    const auto stream = open_watch();
    SUBCASE("oversize") {
        stream->send_chunk("{}\n" + std::string(60, ' '));
        stream->send_chunk(std::string(60, ' '));
    }
    SUBCASE("not JSON") {
        stream->send_chunk("{}\n{oops\n{}\n");
    }
    stream->await_close();
    CHECK(reply_to(ends).result == outcome::expired);
    CHECK(events.size() == 1);
}

TEST_CASE_FIXTURE(watched_cluster, "a value nested too deeply is cut off and the rest of its object is read") {
    const std::string deep = std::string(9000, '[') + R"("]\"\\")" + std::string(9000, ']');
    const std::string object = R"({"before":"[{\\","deep":)" + deep + R"(,"after":1})";
    open_watch()->send_chunk(object + "\n{}\n");
    await(loop, [&] { return events.size() == 2; });
    CHECK(events[0].at("before") == "[{\\");
    CHECK(events[0].at("after") == 1);
    CHECK(answer({verb::list, {resource::runtime}}, 200, object).body == events[0]);
}

TEST_CASE_FIXTURE(watched_cluster, "a watch that is cut short does not end in good order") {
    const auto stream = open_watch();
    SUBCASE("between events") {
        stream->send_chunk("{}\n");
    }
    SUBCASE("inside an event") {
        stream->send_chunk("{}\n{\"type\":");
        stream->send_chunk("");
    }
    stream->hang_up();
    CHECK(reply_to(ends).result == outcome::unavailable);
    CHECK(events.size() == 1);
}

TEST_CASE_FIXTURE(watched_cluster, "a refused watch ends with the server's words") {
    request_watch();
    last.from->respond(410, R"({"message":"too old"})");
    CHECK(reply_to(ends).result == outcome::expired);
    CHECK(reply_to(ends).message == "too old");
    CHECK(events.empty());
}

TEST_CASE_FIXTURE(watched_cluster, "dropping a watch closes it and silences its callbacks") {
    const auto stream = open_watch();
    std::size_t expected_events = 0;
    SUBCASE("while the server is silent") {
        watching.reset();
    }
    SUBCASE("from inside a callback") {
        stream->send("e\r\n{\"drop\":1}\n{}\n\r\n0\r\n\r\n");
        expected_events = 1;
    }
    stream->await_close();
    CHECK(events.size() == expected_events);
    CHECK(ends->empty());
}

}  // namespace sandboxclaim::test
