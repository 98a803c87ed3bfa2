#include "http/server.hpp"

#include "http/health.hpp"
#include "support.hpp"

#include <deque>

namespace sandboxclaim::test {
namespace {

using namespace std::chrono_literals;

struct served {
    struct call {
        api_request request;
        std::function<void(api_reply)> answer;
        std::weak_ptr<void> caller;
    };

    static std::string post(const std::string& body, const std::string& headers = "") {
        return "POST /acquire?x=1 HTTP/1.1\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" + headers +
               "\r\n" + body;
    }

    void use_tls() {
        const auto identity = make_certificate();
        authority = identity.certificate;
        options.certificate_file = files.write("tls.crt", identity.certificate);
        options.key_file = files.write("tls.key", identity.key);
    }

    http::server& server() {
        const auto handle = [this](api_request request, std::function<void(api_reply)> answer) {
            subscription waiting = std::make_shared<int>();
            calls.push_back({std::move(request), std::move(answer), waiting});
            return waiting;
        };
        const auto log = [this](const log_record& record) { logged += record.message; };
        if (!made) made = std::make_unique<http::server>(loop, options, handle, log);
        return *made;
    }

    std::shared_ptr<peer> dial() { return peer::dial(loop, server().address(), authority); }

    call next_call() {
        await(loop, [this] { return !calls.empty(); });
        call oldest = std::move(calls.front());
        calls.pop_front();
        return oldest;
    }

    net::event_loop loop;
    temporary_directory files;
    http::server_options options{.address = {"127.0.0.1", 0}};
    std::string authority;
    std::string logged;
    std::deque<call> calls;
    std::unique_ptr<http::server> made;
};

}  // namespace

TEST_CASE_FIXTURE(served, "calls on one connection are answered in turn, and a hang-up drops the one that waits") {
    SUBCASE("plain") {}
    SUBCASE("TLS") {
        use_tls();
    }
    const auto caller = dial();
    caller->send(post("one", "authorization: Bearer t\r\n") + post("two"));
    const auto first = next_call();
    CHECK(first.request.method == "POST");
    CHECK(first.request.path == "/acquire");
    CHECK(first.request.authorization == "Bearer t");
    CHECK(first.request.body == "one");
    CHECK(calls.empty());
    first.answer({200, "{}"});
    CHECK(caller->next_message() == "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}");

    const auto second = next_call();
    CHECK(second.request.authorization.empty());
    second.answer({204, ""});
    CHECK(caller->next_message() == "HTTP/1.1 204 No Content\r\n\r\n");

    caller->send(post("three"));
    const auto third = next_call();
    CHECK_FALSE(third.caller.expired());
    caller->hang_up();
    await(loop, [&] { return third.caller.expired(); });
    CHECK(server().open_connections() == 0);
}

TEST_CASE_FIXTURE(served, "a chunked request may arrive byte by byte, after a 100 Continue") {
    const auto caller = dial();
    for (const char byte :
         std::string("POST / HTTP/1.1\r\nExpect: 100-Continue\r\nTransfer-Encoding: chunked\r\n\r\n")) {
        caller->send({byte});
    }
    CHECK(caller->next_message() == "HTTP/1.1 100 Continue\r\n\r\n");
    for (const char byte : std::string("2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")) caller->send({byte});
    const auto received = next_call();
    CHECK(received.request.body == "abc");
    received.answer({401, "{}"});
    CHECK(contains(caller->next_message(), "WWW-Authenticate: Bearer\r\n"));
}

TEST_CASE_FIXTURE(served, "bad requests are refused with a reason and never reach the handler") {
    const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
    std::string many_headers;
    for (int count = 0; count < 4000; ++count) many_headers += "X-Header: 1\r\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"hello\r\n\r\n", "InvalidRequest"},
        {"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "InvalidRequest"},
        {post("0\r\n\r\n", "Transfer-Encoding: chunked\r\n"), "InvalidRequest"},
        {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "InvalidRequest"},
        {post(std::string(max_request_body_bytes + 1, 'x')), "RequestTooLarge"},
        {post(std::string(8'000'000, 'x')), "RequestTooLarge"},
        {"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 99999999999\r\n\r\n", "RequestTooLarge"},
        {chunked + "8000\r\n" + std::string(0x8000, 'x') + "\r\n8001\r\n", "RequestTooLarge"},
        {chunked + "1;" + std::string(100'000, 'x'), "HeadersTooLarge"},
        {post("", "X-Long: " + std::string(100'000, 'x') + "\r\n"), "HeadersTooLarge"},
        {post("", many_headers), "HeadersTooLarge"},
    };
    for (const auto& [request, reason] : cases) {
        const auto caller = dial();
        caller->send(request);
        const std::string reply = caller->await_close();
        INFO(reply);
        CHECK(reply.starts_with("HTTP/1.1 4"));
        CHECK(contains(reply, "{\"reason\":\"" + reason + "\",\"message\":\"the "));
    }
    CHECK(calls.empty());
    dial()->send(post(std::string(max_request_body_bytes, 'x')));
    CHECK(next_call().request.body.size() == max_request_body_bytes);
}

TEST_CASE_FIXTURE(served, "slow and idle callers are closed, but a waiting call is not") {
    options.limit = {.transfer = 500ms, .idle = 1ms};
    const auto waiter = dial();
    waiter->send(post(""));
    const auto waiting = next_call();

    const auto silent = dial();
    const auto slow = dial();
    slow->send("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nab");
    CHECK(contains(slow->await_close(), "the request took too long to arrive"));
    CHECK(silent->await_close().empty());

    REQUIRE_FALSE(waiting.caller.expired());
    waiting.answer({204, ""});
    CHECK(waiter->await_close() == "HTTP/1.1 204 No Content\r\n\r\n");
}

TEST_CASE_FIXTURE(served, "a connection ends with its reply when the caller asks for that") {
    for (const std::string& request : {post("", "Connection: close\r\n"), std::string("HEAD / HTTP/1.0\r\n\r\n")}) {
        const auto caller = dial();
        caller->send(request);
        next_call().answer({200, "{}"});
        CHECK(caller->await_close().ends_with(request.starts_with("HEAD") ? "close\r\n\r\n" : "close\r\n\r\n{}"));
    }
}

TEST_CASE_FIXTURE(served, "at the limit an idle connection makes way, and a waiting call does not") {
    options.limit.connections = 1;
    const auto idle = dial();
    const auto waiter = dial();
    CHECK(idle->await_close().empty());
    waiter->send(post("waits"));
    const auto waiting = next_call();
    CHECK(waiting.request.peer == "127.0.0.1");
    CHECK(contains(dial()->await_close(), "TooManyRequests"));
    waiting.answer({204, ""});
    CHECK(waiter->next_message().starts_with("HTTP/1.1 204"));
}

TEST_CASE_FIXTURE(served, "when unfinished requests hold too much, the largest is refused and the small one served") {
    options.limit.unfinished_bytes = 70'000;
    const std::string request = post("small");
    const auto small = dial();
    small->send(request.substr(0, request.size() - 1));
    const auto largest = dial();
    largest->send(post(std::string(60'000, 'x')).substr(0, 100));
    const auto large = dial();
    large->send(post(std::string(20'000, 'x')).substr(0, 100));
    CHECK(contains(largest->await_close(), "too many large requests"));
    small->send(request.substr(request.size() - 1));
    CHECK(next_call().request.body == "small");
}

TEST_CASE_FIXTURE(served, "draining closes idle connections and lets waiting calls be answered") {
    const auto idle = dial();
    const auto waiter = dial();
    waiter->send(post(""));
    const auto waiting = next_call();
    server().drain();
    CHECK(idle->await_close().empty());
    waiting.answer({503, "{}"});
    CHECK(waiter->await_close().ends_with("Connection: close\r\n\r\n{}"));
    waiter->hang_up();
    await(loop, [&] { return server().open_connections() == 0; });
}

TEST_CASE_FIXTURE(served, "a TLS listener takes no plain call, and follows its certificate files") {
    use_tls();
    options.reload_interval = 1ms;
    const auto plain = peer::dial(loop, server().address());
    plain->send(post("{}"));
    plain->await_close();
    CHECK(calls.empty());

    files.write("tls.key", "half written");
    await(loop, [&] { return contains(logged, "keeping the previous TLS certificate"); });
    CHECK_NOTHROW(dial());
    use_tls();
    await(loop, [&] { return error_of([&] { dial(); }) == "nothing was thrown"; });
}

TEST_CASE_FIXTURE(served, "an address that is taken is named in the error") {
    const fake_server other(loop);
    options.address = other.address();
    CHECK(error_of([&] { server(); }) == "cannot listen on " + to_string(other.address()) + ": Address already in use");
}

TEST_CASE("health is always reported, and readiness when it holds") {
    const auto reply = [](const api_request& request, const std::string& holdup) {
        return http::health_reply(request, holdup, [] { return "up 1\n"; });
    };
    CHECK(reply({"GET", "/healthz"}, "stale").status == 200);
    CHECK(reply({"GET", "/readyz"}, "stale").status == 503);
    CHECK(reply({"GET", "/readyz"}, "").status == 200);
    CHECK(reply({"GET", "/metrics"}, "stale") == api_reply{200, "up 1\n", body_type::metrics});
    CHECK(reply({"POST", "/readyz"}, "").status == 405);
    CHECK(reply({"GET", "/"}, "").status == 404);
}

TEST_CASE_FIXTURE(served, "only a parcel may be large, and only a few at once") {
    options.limit.parcels = 1;
    const auto head_for = [](std::size_t size) {
        return "POST /v1/versions/write HTTP/1.1\r\nx-sandboxclaim-ticket: n/s\r\nContent-Length: " +
               std::to_string(size) + "\r\n\r\n";
    };
    const auto idle = dial();
    idle->send(head_for(10));
    const auto first = dial();
    first->send(head_for(max_parcel_bytes) + std::string(max_parcel_bytes, 'x'));
    const call held = next_call();
    CHECK(held.request.ticket == "n/s");
    CHECK(idle->next_message().starts_with("HTTP/1.1 429"));
    const auto second = dial();
    second->send(head_for(max_parcel_bytes));
    CHECK(second->next_message().starts_with("HTTP/1.1 429"));

    held.answer({.status = 204});
    first->next_message();
    first->send(head_for(max_parcel_bytes + 1));
    CHECK(first->next_message().starts_with("HTTP/1.1 413"));
}

}  // namespace sandboxclaim::test
