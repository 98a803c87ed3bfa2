#pragma once

#include "kube/access.hpp"
#include "net/stream.hpp"

#include <map>
#include <vector>

namespace sandboxclaim::kube {

/// Opens connections to the API server, and keeps idle ones for reuse.
class connector {
public:
    using connection = std::shared_ptr<net::stream>;
    /// Each has its own idle connections.
    enum class use : std::uint8_t { requests, watches };

    connector(net::event_loop& loop, const cluster_access& access);

    /// Connects, through the proxy if there is one, and starts TLS. Closing the result abandons the attempt.
    connection open(const net::tls_context& tls, net::stream::done_handler on_ready);

    /// Makes later handshakes cheap.
    void keep_ticket(const net::stream& answered, const net::tls_context& tls);

    /// An idle connection that was made with `tls` and that the server has not closed, or null.
    connection take_idle(const net::tls_context& tls, use kind);
    bool has_idle(use kind) { return !idle_[kind].empty(); }
    void keep_idle(const connection& finished, const net::tls_context& tls, use kind);

private:
    struct idle_connection {
        connection stream;
        net::tls_context tls;
        subscription expiry;
    };

    net::event_loop& loop_;
    net::endpoint server_;
    std::string server_name_;
    std::optional<http_proxy> proxy_;
    net::tls_ticket ticket_;
    net::tls_context ticket_context_;
    std::map<use, std::vector<idle_connection>> idle_;
};

}  // namespace sandboxclaim::kube
