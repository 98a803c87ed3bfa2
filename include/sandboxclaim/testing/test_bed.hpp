#pragma once

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/testing/memory_cluster.hpp>
#include <sandboxclaim/testing/memory_collector.hpp>
#include <sandboxclaim/testing/memory_node.hpp>
#include <sandboxclaim/testing/memory_volume.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

/// A call of the Sandbox API. Dropping it, or its `connection`, hangs up.
struct open_call {
    std::optional<api_reply> reply;
    std::function<void(const api_reply&)> on_reply;
    subscription connection;
};

/// The production engine on an in-memory cluster. Nothing happens until `clock.advance()`.
struct test_bed {
    virtual_clock clock;
    memory_server server{clock};
    memory_cluster cluster{server, clock};
    memory_collector collector{server, clock};
    memory_node node{server, clock};
    memory_volume volume{clock};

    /// These take effect at the next `start`.
    settings install;
    bool with_volume = true;
    log_sink log;

    std::unique_ptr<engine> daemon;

    /// Starts the engine. One that is running stops dead first, as in a crash.
    void start() {
        daemon = std::make_unique<engine>(cluster, with_volume ? &volume : nullptr, clock, install, log);
        daemon->start();
    }

    std::shared_ptr<open_call> call(const api_request& request) const {
        auto made = std::make_shared<open_call>();
        made->connection = daemon->call(request, [open = made.get()](const api_reply& reply) {
            open->reply = reply;
            if (open->on_reply) open->on_reply(reply);
        });
        return made;
    }

    /// `route` follows `/v1/sandboxes/`.
    std::shared_ptr<open_call> call(const service_account& caller, const std::string& route, const json::object& body) {
        return call({"POST", "/v1/sandboxes/" + route, "Bearer " + server.issue_token(caller), json::serialize(body)});
    }
};

}  // namespace sandboxclaim::testing
