#include "kube/connector.hpp"

#include "http/reader.hpp"

#include <fmt/core.h>

namespace sandboxclaim::kube {
namespace {

using done_handler = net::stream::done_handler;

/// Well under the API server's 90 seconds, so that a write never races its closing of the connection.
constexpr auto max_idle_time = std::chrono::seconds(45);
constexpr std::size_t max_proxy_refusal_bytes = std::size_t{1024} * 1024;

/// Runs `step` if the step before it succeeded, and otherwise passes the failure to `on_done`.
done_handler then(std::function<void(const done_handler&)> step, done_handler on_done) {
    return [step = std::move(step), on_done = std::move(on_done)](const std::string& failure) {
        failure.empty() ? step(on_done) : on_done(failure);
    };
}

void await_tunnel(const connector::connection& stream, const std::shared_ptr<http::reader>& reader,
                  const done_handler& on_done) {
    stream->read([stream, reader, on_done](std::string_view data, const std::string&) {
        if (!data.empty() && reader->feed(data) == http::progress::in_head) {
            await_tunnel(stream, reader, on_done);
            return;
        }
        const int status = reader->message_head().status;
        if (status == 0) {
            on_done("the proxy gave no HTTP reply");
        } else {
            on_done(status / 100 == 2 ? ""
                                      : fmt::format("the proxy answered {} {}", status, http::status_text(status)));
        }
    });
}

void open_tunnel(const connector::connection& stream, const http_proxy& proxy, const net::endpoint& server,
                 const done_handler& on_done) {
    std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", to_string(server));
    if (!proxy.authorization.empty()) request += "Proxy-Authorization: " + proxy.authorization + "\r\n";
    const auto await_reply = [stream](const done_handler& next) {
        await_tunnel(stream, http::response_reader(max_proxy_refusal_bytes), next);
    };
    stream->write(request + "\r\n", then(await_reply, on_done));
}

}  // namespace

connector::connector(net::event_loop& loop, const cluster_access& access)
    : loop_(loop),
      server_(access.server),
      server_name_(access.tls_server_name.empty() ? access.server.host : access.tls_server_name),
      proxy_(access.proxy) {}

connector::connection connector::open(const net::tls_context& tls, done_handler on_ready) {
    connection stream = net::make_stream(loop_);
    // The steps are chained from the last to the first.
    if (tls) {
        const auto start_tls = [this, stream, tls](const auto& next) {
            stream->start_client_tls(tls, server_name_, tls == ticket_context_ ? ticket_ : nullptr, next);
        };
        on_ready = then(start_tls, std::move(on_ready));
    }
    if (proxy_) {
        on_ready =
            then([this, stream, proxy = *proxy_](const auto& next) { open_tunnel(stream, proxy, server_, next); },
                 std::move(on_ready));
    }
    stream->connect(proxy_ ? proxy_->address : server_, std::move(on_ready));
    return stream;
}

void connector::keep_ticket(const net::stream& answered, const net::tls_context& tls) {
    ticket_ = answered.ticket();
    ticket_context_ = tls;
}

connector::connection connector::take_idle(const net::tls_context& tls, use kind) {
    std::vector<idle_connection>& idle = idle_[kind];
    // Newest first, so that after a burst the surplus expires.
    while (!idle.empty()) {
        const idle_connection newest = std::move(idle.back());
        idle.pop_back();
        if (newest.tls == tls && newest.stream->is_quiet()) return newest.stream;
    }
    return nullptr;
}

void connector::keep_idle(const connection& finished, const net::tls_context& tls, use kind) {
    const auto expire = [this, kind, expired = finished.get()] {
        std::erase_if(idle_[kind], [expired](const idle_connection& idle) { return idle.stream.get() == expired; });
    };
    idle_[kind].push_back({finished, tls, loop_.call_after(max_idle_time, expire)});
}

}  // namespace sandboxclaim::kube
