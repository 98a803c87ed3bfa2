#pragma once

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/testing/connected_install.hpp>
#include <sandboxclaim/testing/memory_authority.hpp>
#include <sandboxclaim/testing/memory_cluster.hpp>
#include <sandboxclaim/testing/memory_collector.hpp>
#include <sandboxclaim/testing/memory_crypto.hpp>
#include <sandboxclaim/testing/memory_grants.hpp>
#include <sandboxclaim/testing/memory_node.hpp>
#include <sandboxclaim/testing/memory_sessions.hpp>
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

/// The chart's admission policy and its binding. The in-memory server does not enforce them.
inline std::vector<json::object> claim_policy_objects(const std::string& name) {
    return {manifest(resource::admission_policy, {.name = name}, encode(claim_policy_spec(daemon_user))),
            manifest(resource::policy_binding, {.name = name}, encode(k8s::policy_binding_spec{name, {"Deny"}}))};
}

/// The production engine on an in-memory cluster. Nothing happens until `clock.advance()`.
struct test_bed {
    virtual_clock clock;
    memory_server server{clock};
    memory_cluster cluster{server, clock};
    memory_collector collector{server, clock};
    memory_node node{server, clock};
    memory_volume volume{clock};
    memory_crypto crypto{clock};
    memory_sessions sessions{clock};
    memory_grants grants;

    /// These take effect at the next `start`.
    settings install;
    bool with_volume = true;
    bool with_sessions = false;
    log_sink log;
    memory_authority authority;
    bool with_authority = false;
    meter_sink meter;

    std::unique_ptr<engine> daemon;

    void install_policy(const std::string& name = "claims") {
        for (const json::object& object : claim_policy_objects(name)) server.apply(object);
    }

    /// Starts the engine. One that is running stops dead first, as in a crash.
    void start() {
        if (install.session_store) server.apply(store_service(*install.session_store));
        daemon = std::make_unique<engine>(
            ports{cluster, clock, with_volume ? &volume : nullptr, &crypto, with_sessions ? &sessions : nullptr, log,
                  with_authority ? &authority : nullptr, meter, &grants},
            install);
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
    std::shared_ptr<open_call> call(const service_account& caller, const std::string& route, const json::object& body,
                                    const std::string& delegation_token = {}) {
        return call({"POST", "/v1/sandboxes/" + route, "Bearer " + server.issue_token(caller), json::serialize(body),
                     delegation_token});
    }
};

}  // namespace sandboxclaim::testing
