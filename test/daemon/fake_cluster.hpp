#pragma once

#include "kube/client.hpp"
#include "support.hpp"

namespace sandboxclaim::test {

/// A client, and a TLS server that stands in for the API server. Change `access` and `limits` before first use.
struct fake_cluster {
    using pending_reply = std::shared_ptr<std::vector<cluster_reply>>;

    static cluster_request get_pod() { return {.action = verb::get, .key = {resource::pod, "team", "one"}}; }
    static cluster_request create_pod() {
        return {.action = verb::create, .key = {resource::pod, "team", "one"}, .body = {{"kind", "Pod"}}};
    }

    kube::client& client() {
        if (!made) {
            const auto log = [this](const log_record& record) {
                logged += record.message;
                for (const auto& [name, value] : record.fields) logged += " " + value;
            };
            made = std::make_unique<kube::client>(loop, access, log, limits);
        }
        return *made;
    }

    pending_reply send(const cluster_request& request) {
        auto replies = std::make_shared<std::vector<cluster_reply>>();
        client().send(request, [replies](const cluster_reply& reply) { replies->push_back(reply); });
        REQUIRE(replies->empty());
        return replies;
    }

    cluster_reply reply_to(const pending_reply& replies) {
        await(loop, [&] { return !replies->empty(); });
        REQUIRE(replies->size() == 1);
        return replies->front();
    }

    /// One whole exchange. The request is left in `last`.
    cluster_reply answer(const cluster_request& request, int status = 200, const std::string& body = "{}",
                         const std::string& headers = "") {
        const auto pending = send(request);
        last = server.next_request();
        last.from->respond(status, body, headers);
        return reply_to(pending);
    }

    net::event_loop loop;
    temporary_directory files;
    net::key_pair identity = make_certificate("IP:127.0.0.1,DNS:cluster.test");
    net::tls_context server_context = net::server_tls(identity);
    fake_server server{loop, server_context};
    kube::cluster_access access{.server = server.address(), .authority = {identity.certificate}, .token = "secret"};
    kube::client_limits limits;
    std::string logged;
    received_request last;
    std::unique_ptr<kube::client> made;
};

}  // namespace sandboxclaim::test
