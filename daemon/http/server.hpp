#pragma once

#include "http/connection.hpp"
#include "net/listener.hpp"

#include <unordered_map>

namespace sandboxclaim::http {

struct server_options {
    net::endpoint address{};
    /// Both empty for plain HTTP.
    std::string certificate_file{};
    std::string key_file{};
    /// How often the two files are read again, so that a renewed certificate needs no restart.
    duration reload_interval = std::chrono::minutes(1);
    limits limit{};
    /// In place of the two files. It is asked as often as they are read, and throws `config_error`.
    std::function<net::tls_context()> make_tls{};
};

/// An HTTP/1.1 server for JSON calls. The constructor throws if it cannot load its key or listen.
class server {
public:
    server(net::event_loop& loop, server_options options, handler handle, log_sink log);
    server(const server&) = delete;
    server& operator=(const server&) = delete;
    ~server();

    const net::endpoint& address() const { return listener_.address; }
    std::size_t open_connections() const { return connections_.size(); }

    /// Without waiting for the interval. One that cannot be used leaves the last in place.
    void reload_certificate();

    /// Stops accepting, and closes each connection once its request is answered.
    void drain();

private:
    void load_certificate();
    void admit(std::shared_ptr<net::stream> stream);

    server_options options_;
    service service_;
    net::tls_context tls_;
    subscription reload_;
    std::unordered_map<connection*, std::shared_ptr<connection>> connections_;
    net::listener listener_;
};

}  // namespace sandboxclaim::http
