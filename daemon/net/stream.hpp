#pragma once

#include "net/endpoint.hpp"
#include "net/event_loop.hpp"
#include "net/tls.hpp"

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace sandboxclaim::net {

/// A TCP connection, plain until TLS is started on it. One read and one write may be under way at a time.
/// Handlers never run inside the call that took them, and never after `close`.
class stream {
public:
    /// `failure` is empty on success.
    using done_handler = std::function<void(const std::string& failure)>;
    /// No data means the end of the stream; `failure` is empty when the peer closed it in good order.
    using data_handler = std::function<void(std::string_view data, const std::string& failure)>;

    virtual ~stream() = default;

    virtual void connect(const endpoint& peer, done_handler on_done) = 0;
    /// Where `context` verifies, the peer must prove `peer_name`, a host name or an address.
    virtual void start_client_tls(const tls_context& context, const std::string& peer_name, const tls_ticket& earlier,
                                  done_handler on_done) = 0;
    /// A server gives one before its first data.
    virtual tls_ticket ticket() const = 0;
    virtual void start_server_tls(const tls_context& context, done_handler on_done) = 0;

    virtual void read(data_handler on_data) = 0;
    virtual void write(std::string data, done_handler on_done) = 0;

    /// Whether the peer has neither sent anything nor closed. If it has, the stream is of no more use.
    virtual bool is_quiet() = 0;
    /// Whether anything has come that `read` has yet to pass on.
    virtual bool has_unread() const = 0;
    /// Without the port. Empty if the peer has gone.
    virtual std::string peer_address() const = 0;
    virtual void finish_writing() = 0;
    virtual void close() = 0;
};

/// A stream that is yet to connect.
std::shared_ptr<stream> make_stream(event_loop& loop);

/// A stream on a socket that a listener accepted.
std::shared_ptr<stream> adopt_stream(event_loop& loop, int socket, bool ipv6);

/// Whether `host` is `localhost` or a loopback address. Looks nothing up.
bool is_loopback(const std::string& host);

}  // namespace sandboxclaim::net
