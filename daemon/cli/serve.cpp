#include "cli/serve.hpp"

#include "auth/certificates.hpp"
#include "cli/metrics.hpp"
#include "http/health.hpp"
#include "http/server.hpp"
#include "kube/client.hpp"
#include "os/process.hpp"
#include "os/sha256.hpp"
#include "volume/agents.hpp"
#include "volume/shared_export.hpp"

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/engine/introspection.hpp>

namespace sandboxclaim::cli {
namespace {

constexpr auto time_for_first_lists = std::chrono::seconds(5);
constexpr auto time_to_stop = std::chrono::seconds(5);

void log_listening(const log_sink& log, const char* listener, const http::server& server, bool tls) {
    log({log_level::info,
         "listening",
         {{"listener", listener}, {"address", to_string(server.address())}, {"scheme", tls ? "https" : "http"}}});
}

void run_for(net::event_loop& loop, duration longest, const std::function<bool()>& finished) {
    bool out_of_time = false;
    const auto deadline = loop.call_after(longest, [&] { out_of_time = true; });
    loop.run_until([&] { return out_of_time || finished(); });
}

settings policy_of(const serve_options& options, const kube::cluster_access& access) {
    settings policy = options.policy;
    const std::string lease = options.lease_name.empty() ? lease_name_for(policy) : options.lease_name;
    policy.drain_lease = drain_lease_for(lease);
    if (!options.leader_elect) return policy;
    policy.election = {.identity = fmt::format("{}_{}", os::host_name(), os::random_hex().substr(0, 12))};
    if (!access.namespace_.empty()) policy.election->fallback_namespace = access.namespace_;
    policy.election->lease_name = lease;
    return policy;
}

http::server_options api_listener(const serve_options& options, const auth::authority& authority) {
    http::server_options listener{.address = options.listen,
                                  .certificate_file = options.tls_certificate,
                                  .key_file = options.tls_key,
                                  .limit = options.limit};
    if (options.tls_names.empty()) return listener;
    listener.make_tls = [&] { return net::server_tls(auth::issue_for_server(authority.own(), options.tls_names)); };
    return listener;
}

/// Pods that run a browser can reach it, so it has limits of its own.
http::server_options store_listener(http::server_options listener, const net::endpoint& address) {
    listener.address = address;
    listener.limit = {
        .connections = 128, .body_bytes = max_session_bytes, .parcels = 0, .idle = std::chrono::seconds(10)};
    return listener;
}

std::unique_ptr<volume_port> volume_port_for(net::event_loop& loop, const serve_options& options,
                                             const auth::authority& authority, const log_sink& log) {
    if (options.policy.volume_agent) return std::make_unique<volume::agents>(loop, [&] { return authority.own(); });
    if (options.content_path.empty()) return nullptr;
    return std::make_unique<volume::shared_export>(loop, options.content_path, options.tree, log);
}

/// Empty unless something will scrape it.
meter_sink meter_for(const serve_options& options, metrics& figures) {
    if (!options.metrics_listen) return {};
    // A series that starts with its first failure shows no increase.
    for (const char* result : {"promoted", "unchanged", "conflict", "failed"})
        figures.record({metric::syncs, 0, {{"result", result}}});
    return [&figures](const measurement& taken) { figures.record(taken); };
}

std::unique_ptr<auth::grants> grants_for(const serve_options& options, const auth::authority& authority) {
    const auto& store = options.policy.session_store;
    return store ? std::make_unique<auth::grants>(options.grants, authority, store->embedded && store->tls) : nullptr;
}

std::string holdup_of(const auth::authority& authority, const engine& controller) {
    if (!authority.is_loaded()) return authority.holdup();
    return controller.ready() ? "" : controller.holdup();
}

}  // namespace

void serve(const serve_options& options, const log_sink& log) {
    os::raise_descriptor_limit();
    net::event_loop loop;
    bool stopping = false;
    const auto signals = loop.on_stop_signal([&] { stopping = true; });

    const auto access = kube::find_access(kube::sources_from_environment(options.kubeconfig));
    kube::client cluster(loop, access, log);
    auth::authority authority(
        loop, cluster,
        {options.authority_secret, options.tls_certificate, options.tls_authority, !options.tls_names.empty()}, log);
    const bool vouches = !options.authority_secret.name.empty() || !options.tls_certificate.empty();
    const auto content = volume_port_for(loop, options, authority, log);
    auth::verifier crypto(loop, options.keys, log);
    std::optional<web::session_api> sessions;
    if (!options.sessions.url.empty()) sessions.emplace(loop, options.sessions, log);
    const auto grants = grants_for(options, authority);
    metrics figures;
    engine controller({cluster, loop, content.get(), &crypto, sessions ? &*sessions : nullptr, log,
                       vouches ? &authority : nullptr, meter_for(options, figures), grants.get()},
                      policy_of(options, access));
    step::introspection steps({.cluster = cluster, .clock = loop, .crypto = &crypto, .log = log}, options.policy);

    std::optional<http::server> health;
    if (options.metrics_listen) {
        const auto holdup = [&] { return holdup_of(authority, controller); };
        health.emplace(loop, http::server_options{.address = *options.metrics_listen},
                       http::health_handler(loop, holdup, [&] { return figures.scrape([&] { controller.report(); }); }),
                       log);
    }
    std::optional<http::server> api;
    std::optional<http::server> store;
    authority.start([&] {
        if (api) api->reload_certificate();
        if (store) store->reload_certificate();
        if (grants) grants->reload();
        controller.on_authority_change();
    });
    loop.run_until([&] { return stopping || authority.is_loaded(); });
    if (stopping) return;
    api.emplace(
        loop, api_listener(options, authority),
        [&](const api_request& request, auto answer) {
            return request.path == step::introspection_route ? steps.call(request, std::move(answer))
                                                             : controller.call(request, std::move(answer));
        },
        log);

    if (options.store_listen) {
        store.emplace(
            loop, store_listener(api_listener(options, authority), *options.store_listen),
            [&](const api_request& request, auto answer) { return controller.call_store(request, std::move(answer)); },
            log);
    }

    log({log_level::info, "starting", {{"version", SANDBOXCLAIM_VERSION}, {"apiServer", to_string(access.server)}}});
    if (access.tls && !access.verify) log({log_level::warning, "the API server's certificate is not verified", {}});
    log_listening(log, "api", *api, !options.tls_certificate.empty() || !options.tls_names.empty());
    if (health) log_listening(log, "metrics", *health, false);
    controller.start();
    // Reading the CRDs would hold up the first lists.
    run_for(loop, time_for_first_lists, [&] { return stopping || controller.ready(); });
    if (!stopping) controller.check_definitions();
    loop.run_until([&] { return stopping; });

    log({log_level::info, "stopping", {}});
    api->drain();
    if (store) store->drain();
    controller.shut_down();
    run_for(loop, time_to_stop, [&] { return api->open_connections() == 0 && controller.stopped(); });
    if (!controller.stopped()) log({log_level::warning, "the Lease was not released, and has to expire", {}});
}

}  // namespace sandboxclaim::cli
