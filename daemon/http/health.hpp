#pragma once

#include "http/connection.hpp"

namespace sandboxclaim::http {

/// `holdup` is empty when the daemon is ready.
inline api_reply health_reply(const api_request& request, const std::string& holdup,
                              const std::function<std::string()>& metrics) {
    if (request.path != "/healthz" && request.path != "/readyz" && request.path != "/metrics") {
        return to_reply({reason::unknown_route, "this listener serves /healthz, /readyz and /metrics"});
    }
    if (request.method != "GET" && request.method != "HEAD") {
        api_reply refused = to_reply({reason::method_not_allowed, "use GET"});
        refused.allowed_methods = "GET, HEAD";
        return refused;
    }
    if (request.path == "/metrics") return {200, metrics(), body_type::metrics};
    if (request.path == "/readyz" && !holdup.empty()) return to_reply({reason::unavailable, holdup});
    return {200, R"({"status":"ok"})"};
}

/// Answers the kubelet's probes, and Prometheus. It runs on the event loop, so a stuck loop fails them all.
inline handler health_handler(net::event_loop& loop, std::function<std::string()> holdup,
                              std::function<std::string()> metrics) {
    return [&loop, holdup = std::move(holdup), metrics = std::move(metrics)](const api_request& request,
                                                                             std::function<void(api_reply)> answer) {
        return loop.call_after(
            {}, [reply = health_reply(request, holdup(), metrics), answer = std::move(answer)] { answer(reply); });
    };
}

}  // namespace sandboxclaim::http
