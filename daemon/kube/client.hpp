#pragma once

#include "kube/exchange.hpp"

#include <sandboxclaim/ports/cluster.hpp>

#include <list>

namespace sandboxclaim::kube {

/// The Kubernetes API over HTTP/1.1. The loop must not run again once the client is destroyed.
class client final : public cluster_port {
public:
    /// Throws `config_error` if the credentials cannot be loaded.
    client(net::event_loop& loop, const cluster_access& access, log_sink log, const client_limits& limits = {});

    void send(const cluster_request& request, reply_handler on_reply) override;
    subscription watch(watch_request request, event_handler on_event, reply_handler on_end) override;

    /// For what does not fit the port.
    channel& api() { return api_; }
    const std::string& path_prefix() const { return path_prefix_; }

private:
    struct queued_request {
        http_request request;
        reply_handler on_reply;
        std::chrono::steady_clock::time_point waits_until;
        subscription deadline{};
    };

    bool can_start_at_once();
    void start_queued();
    void start(http_request request, reply_handler on_reply);

    channel api_;
    std::string path_prefix_;
    std::size_t in_flight_ = 0;
    std::list<queued_request> queue_;
    subscription next_look_;
    bool in_reply_ = false;
};

}  // namespace sandboxclaim::kube
