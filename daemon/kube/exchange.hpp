#pragma once

#include "http/reader.hpp"
#include "kube/connector.hpp"
#include "kube/credentials.hpp"

#include <sandboxclaim/core/pace.hpp>

namespace sandboxclaim::kube {

struct client_limits {
    /// For requests. Each watch has a connection of its own besides.
    std::size_t connections = 64;
    /// A handshake costs more than a request, so beyond this many a request first waits a moment for one to come free.
    std::size_t eager_connections = 4;
    duration wait_for_reuse = std::chrono::milliseconds(100);
    /// For a turn in the pool, and again for credentials and a connection.
    duration connect_timeout = std::chrono::seconds(30);
    /// The server gives up on a request after 60 seconds.
    duration reply_timeout = std::chrono::seconds(65);
    /// For each part of a request about a Lease, which is of no use late.
    duration lease_timeout = std::chrono::seconds(4);
    duration credential_reload_interval = std::chrono::minutes(1);
    std::size_t max_reply_bytes = std::size_t{256} * 1024 * 1024;
    std::size_t max_event_bytes = std::size_t{16} * 1024 * 1024;
};

/// A stream that is seldom heard from is read at once.
inline constexpr int wakes_before_rest = 16;

/// What all exchanges with one API server share.
struct channel {
    net::event_loop& loop;
    client_limits limits;
    /// The value of the `Host` header.
    std::string host;
    credential_source credentials;
    connector connections;
    /// What errors call it.
    std::string name = "API server";
};

struct http_request {
    std::string_view method{};
    std::string target{};
    std::string body{};
    std::string_view content_type = "application/json";
    /// Further lines of the head, each with its line end.
    std::string headers{};
    instant not_after = never;
    /// Shortens the limits on time.
    duration patience = duration::max();
    /// Lowers the limit on the reply.
    std::size_t max_reply_bytes = SIZE_MAX;
    /// How long a busy stream is left unread once it has been caught up with.
    duration rest{};
    /// A stream may then take a connection that was a request's.
    bool follows_reply = false;
};

struct http_result {
    /// Why there is no whole response; empty when there is one.
    std::string failure{};
    /// With a failure: the whole request left, so the server may have acted on it.
    bool sent = false;
    int status = 0;
    std::string retry_after{};
    std::string body{};
};

/// One request and its response. Handlers never run inside `start` or after `cancel`.
class exchange : public std::enable_shared_from_this<exchange> {
public:
    using result_handler = std::function<void(const http_result&)>;
    using stream_handler = std::function<void(std::string_view)>;

    /// With `on_stream`, the exchange has a connection of its own, and the body of a 200 goes there as it
    /// comes, with no bound on size or time.
    exchange(channel& api, http_request request, result_handler on_result, stream_handler on_stream = {});

    void start();
    void cancel();

private:
    connector::use use() const { return on_stream_ ? connector::use::watches : connector::use::requests; }
    void connect(bool may_reuse);
    void transmit();
    void receive();
    void receive_in_turn();
    void on_data(std::string_view data, const std::string& failure);
    void on_broken(const std::string& cause);
    bool may_keep(int status) const;
    void succeed();
    void fail(const std::string& cause);
    void fail_after(duration timeout, const char* cause);

    channel& api_;
    http_request request_;
    pace wakes_{request_.rest, wakes_before_rest};
    result_handler on_result_;
    stream_handler on_stream_;
    credential_source::shared credentials_;
    connector::connection stream_;
    std::unique_ptr<http::reader> reader_;
    subscription deadline_;
    instant started_;
    bool reused_ = false;
    bool sent_ = false;
    bool ended_ = false;
};

}  // namespace sandboxclaim::kube
