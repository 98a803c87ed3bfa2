#pragma once

#include "net/listener.hpp"
#include "proxy/connection.hpp"

#include <unordered_map>

namespace sandboxclaim::proxy {

/// Accepts the proxy's clients, and keeps them within its limits. The constructor throws if it cannot listen.
class server {
public:
    server(net::event_loop& loop, const server_options& options, gate rules, log_sink log, meter_sink meter);
    server(const server&) = delete;
    server& operator=(const server&) = delete;
    ~server();

    const net::endpoint& address() const { return listener_.address; }
    bool is_looking_up() const { return shared_.routes.is_looking_up(); }

    /// Measures the figures of this moment.
    void report() const;

private:
    void admit(int socket, bool ipv6);
    void forget(connection* closed);
    void patrol_soon();
    void limit_memory();
    /// A copy, since a connection that closes leaves the map.
    std::vector<std::shared_ptr<connection>> all() const;

    commons shared_;
    std::unordered_map<connection*, std::shared_ptr<connection>> connections_;
    std::size_t surplus_ = 0;
    std::size_t stalls_ = 0;
    subscription patrol_;
    net::listener listener_;
};

}  // namespace sandboxclaim::proxy
