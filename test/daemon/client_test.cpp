#include "fake_cluster.hpp"

#include <boost/json/parse.hpp>
#include <openssl/ssl.h>

namespace sandboxclaim::test {

using namespace std::chrono_literals;

TEST_CASE_FIXTURE(fake_cluster, "each verb has its method, path and body") {
    const boost::json::object body{{"a", 1}};
    const std::vector<std::pair<cluster_request, std::string>> cases{
        {{verb::get, {resource::workspace, "", "team"}}, "GET /apis/omnia.altairalabs.ai/v1alpha1/workspaces/team "},
        {{verb::list, {resource::pod}}, "GET /api/v1/pods?limit=500 "},
        {{verb::create, {resource::service, "n", "s"}, body}, "POST /api/v1/namespaces/n/services "},
        {{verb::create, {resource::token_review}, body}, "POST /apis/authentication.k8s.io/v1/tokenreviews "},
        {{verb::update, {resource::deployment, "n", "d"}, body}, "PUT /apis/apps/v1/namespaces/n/deployments/d "},
        {{verb::update_status, {resource::pod, "n", "p"}, body}, "PUT /api/v1/namespaces/n/pods/p/status "},
        {{verb::patch, {resource::pod, "n", "p"}, body}, "PATCH /api/v1/namespaces/n/pods/p "},
        {{verb::remove, {resource::pod, "n", "p"}, body}, "DELETE /api/v1/namespaces/n/pods/p "},
    };
    for (const auto& [request, line] : cases) {
        const auto reply = answer(request, 200, R"({"kind":"Thing"})");
        INFO(last.text);
        CHECK(last.text.starts_with(line));
        CHECK(contains(last.text, "Authorization: Bearer secret\r\n"));
        CHECK(last.text.ends_with(request.body.empty() ? "\r\n\r\n" : "\r\n\r\n{\"a\":1}"));
        CHECK(reply.result == outcome::ok);
        CHECK(reply.body.at("kind") == "Thing");
    }
    CHECK(server.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(fake_cluster, "names, selectors and continue tokens stay text in a URL") {
    access.path_prefix = "/clusters/c1";
    answer({verb::get, {resource::pod, "team", "a?b#c \r\n"}});
    CHECK(last.text.starts_with("GET /clusters/c1/api/v1/namespaces/team/pods/a%3Fb%23c%20%0D%0A HTTP/1.1\r\n"));
    answer({.action = verb::list, .key = {resource::pod}, .label_selector = "a/b=c&d", .continue_token = "x+y;z="});
    CHECK(contains(last.text, "?limit=500&labelSelector=a%2Fb%3Dc%26d&continue=x%2By%3Bz%3D "));
}

TEST_CASE_FIXTURE(fake_cluster, "a name that would address something else is never sent") {
    for (const char* name : {"", ".", "..", "a/status", "%2e%2e"}) {
        CHECK(reply_to(send({verb::remove, {resource::pod, "team", name}})).result == outcome::rejected);
        CHECK(reply_to(send({verb::remove, {resource::pod, name, "one"}})).result == outcome::rejected);
        CHECK(reply_to(send({verb::get, {resource::pod, "team", name}})).result == outcome::not_found);
    }
    CHECK(server.connections_accepted() == 0);
}

TEST_CASE_FIXTURE(fake_cluster, "statuses are sorted into outcomes") {
    struct row {
        int status;
        std::string body;
        outcome for_write;
        std::string message;
    };
    const std::vector<row> rows{
        {404, R"({"message":"no such pod"})", outcome::not_found, "no such pod"},
        {409, R"({"reason":"AlreadyExists","message":"m"})", outcome::already_exists, "m"},
        {409, R"({"reason":"Conflict","message":"m"})", outcome::conflict, "m"},
        {410, R"({"message":"too old"})", outcome::expired, "too old"},
        {403, R"({"reason":"Forbidden","message":"exceeded quota"})", outcome::rejected, "exceeded quota"},
        {422, R"({"message":7})", outcome::rejected, R"(HTTP 422: {"message":7})"},
        {401, "", outcome::unavailable, "HTTP 401: Unauthorized"},
        {302, "", outcome::unavailable, "HTTP 302: Found"},
        {429, "Too many requests\n", outcome::throttled, "HTTP 429: Too many requests"},
        {500, R"({"message":"etcd timed out"})", outcome::unknown, "etcd timed out"},
        {502, std::string(5000, 'x'), outcome::unknown, "HTTP 502: " + std::string(300, 'x')},
        {200, "<html>", outcome::unknown, "HTTP 200: the body is not a JSON object"},
    };
    for (const row& expected : rows) {
        INFO(expected.status);
        const auto written = answer(create_pod(), expected.status, expected.body);
        CHECK(written.result == expected.for_write);
        CHECK(written.message == expected.message);
        const outcome for_read = expected.for_write == outcome::unknown ? outcome::unavailable : expected.for_write;
        CHECK(answer(get_pod(), expected.status, expected.body).result == for_read);
    }
}

TEST_CASE_FIXTURE(fake_cluster, "Retry-After sets the delay") {
    CHECK(answer(create_pod(), 429, "", "Retry-After: 7\r\n").retry_after == 7s);
    CHECK(answer(create_pod(), 429, "").retry_after == 1s);
    CHECK(answer(create_pod(), 429, "", "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n").retry_after == 1s);
    CHECK(answer(create_pod(), 429, "", "Retry-After: 999999999999999\r\n").retry_after == 300s);
    CHECK(answer(create_pod(), 503, "", "Retry-After: 2\r\n").result == outcome::throttled);
}

TEST_CASE_FIXTURE(fake_cluster, "a reply may follow an interim one and end with the connection") {
    const auto pending = send(get_pod());
    const auto request = server.next_request();
    request.from->send("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n{\"a\":1}");
    request.from->hang_up();
    CHECK(reply_to(pending).body.at("a") == 1);
}

TEST_CASE_FIXTURE(fake_cluster, "bodies larger than the socket's buffers arrive whole, up to the bound") {
    limits.max_reply_bytes = 10'000'000;
    auto request = create_pod();
    request.body["data"] = std::string(6'000'000, 'x');
    // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be large.
    const auto reply = answer(request, 200, R"({"data":")" + std::string(9'000'000, 'y') + "\"}");
    CHECK(last.text.ends_with(std::string(6'000'000, 'x') + "\"}"));
    CHECK(reply.body.at("data").as_string().size() == 9'000'000);

    const auto pending = send(get_pod());
    server.next_request().from->send("HTTP/1.1 200 OK\r\nContent-Length: 10000001\r\n\r\n");
    CHECK(contains(reply_to(pending).message, "body limit exceeded"));
}

TEST_CASE_FIXTURE(fake_cluster, "a write is unknown once it has left, and is not sent again") {
    answer(get_pod());
    const auto pending = send(create_pod());
    server.next_request().from->hang_up();
    CHECK(reply_to(pending).result == outcome::unknown);
    CHECK(server.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(fake_cluster, "a read is sent again when a reused connection closes under it") {
    answer(get_pod());
    const auto pending = send(get_pod());
    server.next_request().from->hang_up();
    server.next_request().from->respond(200, "{}");
    CHECK(reply_to(pending).result == outcome::ok);
}

TEST_CASE_FIXTURE(fake_cluster, "a write avoids a connection that the server closed while idle") {
    answer(get_pod());
    last.from->hang_up();
    CHECK(answer(create_pod(), 201).result == outcome::ok);
    CHECK(server.connections_accepted() == 2);
}

TEST_CASE_FIXTURE(fake_cluster, "each connection but the first resumes a TLS session") {
    for (int made = 0; made < 3; ++made)
        CHECK(answer(get_pod(), 200, "{}", "Connection: close\r\n").result == outcome::ok);
    CHECK(server.connections_accepted() == 3);
    CHECK(SSL_CTX_sess_hits(server_context.get()) == 2);
}

TEST_CASE_FIXTURE(fake_cluster, "a write that found no server is unavailable") {
    // The port stays ours, but nothing on it completes a handshake.
    const auto closer = net::listen(loop, {"127.0.0.1", 0}, [](const auto& stream) { stream->close(); }, {});
    access.server = closer.address;
    const auto reply = reply_to(send(create_pod()));
    CHECK(reply.result == outcome::unavailable);
    CHECK(contains(reply.message, to_string(closer.address)));
}

TEST_CASE_FIXTURE(fake_cluster, "a silent server costs bounded time") {
    limits.reply_timeout = 20ms;
    const auto reply = reply_to(send(create_pod()));
    CHECK(reply.result == outcome::unknown);
    CHECK(contains(reply.message, "no reply in time"));
}

TEST_CASE_FIXTURE(fake_cluster, "requests beyond the pool wait their turn in order") {
    limits.connections = 1;
    std::vector<pending_reply> pending;
    const std::vector<std::string> names{"a", "b", "c"};
    pending.reserve(names.size());
    for (const auto& name : names) pending.push_back(send({verb::get, {resource::pod, "team", name}}));
    for (const auto& name : names) {
        const auto request = server.next_request();
        CHECK(contains(request.text, "/pods/" + name + " "));
        request.from->respond(200, "{}");
    }
    for (const auto& reply : pending) CHECK(reply_to(reply).result == outcome::ok);
    CHECK(server.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(fake_cluster, "a request waits a moment for a busy connection before it opens another") {
    limits.eager_connections = 1;
    bool comes_free = false;
    SUBCASE("the server is slow") {}
    SUBCASE("the server answers") {
        comes_free = true;
    }
    limits.wait_for_reuse = comes_free ? duration(1h) : duration(1ms);
    const auto first = send(get_pod());
    const auto second = send(create_pod());
    const received_request held = server.next_request();
    if (comes_free) held.from->respond(200, "{}");
    server.next_request().from->respond(201, "{}");
    CHECK(reply_to(second).result == outcome::ok);
    CHECK(first->empty() != comes_free);
    CHECK(server.connections_accepted() == (comes_free ? 1 : 2));
}

TEST_CASE_FIXTURE(fake_cluster, "a reply loses its managedFields, and nothing else") {
    const std::string owners = R"(,"managedFields":[{"fieldsV1":{"k:{\"name\":\"]}\\\"}":[{}]}}])";
    const std::string item = R"({"note":"[,\"managedFields\":[",)"
                             R"("managedFields ":[1])";
    const auto list = [&](const std::string& more) {
        return R"({"items":[)" + item + more + "}," + item + more + R"(,"name":"b"}]})";
    };
    CHECK(answer(get_pod(), 200, list(owners)).body == boost::json::parse(list("")));
    CHECK(answer(get_pod(), 200, R"({"a":1,"managedFields":[{})").result == outcome::unavailable);
}

TEST_CASE_FIXTURE(fake_cluster, "a request that never gets its turn is unavailable") {
    limits.connections = 0;
    limits.connect_timeout = 1ms;
    CHECK(reply_to(send(create_pod())).result == outcome::unavailable);
}

TEST_CASE_FIXTURE(fake_cluster, "the server must prove its name to the configured authority") {
    SUBCASE("another authority") {
        access.authority = {make_certificate().certificate};
    }
    SUBCASE("the system's authorities") {
        access.authority = {};
    }
    SUBCASE("another name") {
        access.tls_server_name = "other.test";
    }
    SUBCASE("another address") {
        access.tls_server_name = "127.0.0.2";
    }
    const auto reply = reply_to(send(create_pod()));
    CHECK(reply.result == outcome::unavailable);
    CHECK(contains(reply.message, "the certificate is not trusted"));
}

TEST_CASE_FIXTURE(fake_cluster, "the settings can say what the server must prove") {
    SUBCASE("tls-server-name") {
        access.tls_server_name = "cluster.test";
    }
    SUBCASE("insecure-skip-tls-verify") {
        access.authority = {};
        access.verify = false;
    }
    CHECK(answer(get_pod()).result == outcome::ok);
}

TEST_CASE_FIXTURE(fake_cluster, "a proxy carries the TLS connection") {
    access.proxy = {server.address(), "Basic dTpw"};
    access.server = {"cluster.test", 6443};
    SUBCASE("when it agrees") {
        server.answer_tunnels_with("HTTP/1.1 200 Connection established\r\n\r\n");
        CHECK(answer(get_pod()).result == outcome::ok);
        CHECK(
            server.tunnel_request() ==
            "CONNECT cluster.test:6443 HTTP/1.1\r\nHost: cluster.test:6443\r\nProxy-Authorization: Basic dTpw\r\n\r\n");
    }
    SUBCASE("and its refusal is quoted") {
        server.answer_tunnels_with("HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n");
        CHECK(contains(reply_to(send(create_pod())).message, "the proxy answered 407"));
    }
}

TEST_CASE_FIXTURE(fake_cluster, "a Lease waits behind no request, and a write that waited past its time is not sent") {
    limits.connections = 1;
    const auto blocking = send(get_pod());
    const received_request held = server.next_request();
    cluster_request late = create_pod();
    late.not_after = loop.now();
    const auto queued = send(late);
    CHECK(answer({verb::get, {resource::lease, "system", "one"}}).result == outcome::ok);

    held.from->respond(200, "{}");
    CHECK(reply_to(blocking).result == outcome::ok);
    const cluster_reply unsent = reply_to(queued);
    CHECK(unsent.result == outcome::unavailable);
    CHECK(contains(unsent.message, "not sent in time"));
}

TEST_CASE_FIXTURE(fake_cluster, "a renewal that gets no reply is soon given up") {
    limits.lease_timeout = std::chrono::milliseconds(300);
    CHECK(contains(reply_to(send({verb::patch, {resource::lease, "system", "one"}})).message, "in time"));
}

}  // namespace sandboxclaim::test
