#include "cli/serve.hpp"

#include "http/health.hpp"
#include "http/server.hpp"
#include "kube/client.hpp"
#include "os/process.hpp"
#include "os/sha256.hpp"
#include "volume/shared_export.hpp"

#include <sandboxclaim/engine/engine.hpp>

namespace sandboxclaim::cli {
namespace {

constexpr auto time_to_stop = std::chrono::seconds(5);

void log_listening(const log_sink& log, const char* listener, const http::server& server, bool tls) {
    log({log_level::info,
         "listening",
         {{"listener", listener}, {"address", to_string(server.address())}, {"scheme", tls ? "https" : "http"}}});
}

void wind_down(net::event_loop& loop, const http::server& server, const engine& controller) {
    bool out_of_time = false;
    const auto deadline = loop.call_after(time_to_stop, [&] { out_of_time = true; });
    loop.run_until([&] { return out_of_time || (server.open_connections() == 0 && controller.stopped()); });
}

settings policy_of(const serve_options& options, const kube::cluster_access& access) {
    settings policy = options.policy;
    if (!options.leader_elect) return policy;
    policy.election = {.identity = fmt::format("{}_{}", os::host_name(), os::random_hex().substr(0, 12))};
    if (!access.namespace_.empty()) policy.election->fallback_namespace = access.namespace_;
    policy.election->lease_name = options.lease_name.empty() ? lease_name_for(policy) : options.lease_name;
    return policy;
}

}  // namespace

void serve(const serve_options& options, const log_sink& log) {
    os::raise_descriptor_limit();
    net::event_loop loop;
    bool stopping = false;
    const auto signals = loop.on_stop_signal([&] { stopping = true; });

    const auto access = kube::find_access(kube::sources_from_environment(options.kubeconfig));
    kube::client cluster(loop, access, log);
    std::optional<volume::shared_export> content;
    if (!options.content_path.empty()) content.emplace(loop, options.content_path, options.tree, log);
    auth::verifier crypto(loop, options.keys, log);
    std::optional<web::session_api> sessions;
    if (!options.sessions.url.empty()) sessions.emplace(loop, options.sessions, log);
    engine controller({cluster, loop, content ? &*content : nullptr, &crypto, sessions ? &*sessions : nullptr, log},
                      policy_of(options, access));

    http::server api(
        loop,
        {.address = options.listen,
         .certificate_file = options.tls_certificate,
         .key_file = options.tls_key,
         .limit = options.limit},
        [&](const api_request& request, auto answer) { return controller.call(request, std::move(answer)); }, log);
    std::optional<http::server> health;
    if (options.metrics_listen) {
        health.emplace(loop, http::server_options{.address = *options.metrics_listen},
                       http::health_handler(loop, [&] { return controller.ready() ? "" : controller.holdup(); }), log);
    }

    log({log_level::info, "starting", {{"version", SANDBOXCLAIM_VERSION}, {"apiServer", to_string(access.server)}}});
    if (access.tls && !access.verify) log({log_level::warning, "the API server's certificate is not verified", {}});
    log_listening(log, "api", api, !options.tls_certificate.empty());
    if (health) log_listening(log, "metrics", *health, false);
    controller.start();
    loop.run_until([&] { return stopping; });

    log({log_level::info, "stopping", {}});
    api.drain();
    controller.shut_down();
    wind_down(loop, api, controller);
    if (!controller.stopped()) log({log_level::warning, "the Lease was not released, and has to expire", {}});
}

}  // namespace sandboxclaim::cli
