#pragma once

#include "http/reader.hpp"
#include "http/roster.hpp"
#include "net/stream.hpp"

#include <sandboxclaim/model/http.hpp>
#include <sandboxclaim/ports/log.hpp>

#include <algorithm>
#include <vector>

namespace sandboxclaim::http {

/// Answers once and never inside the call. The subscription is dropped when the caller hangs up.
using handler = std::function<subscription(api_request, std::function<void(api_reply)>)>;

struct limits {
    std::size_t connections = 10'000;
    /// Of any request but one that holds a parcel.
    std::size_t body_bytes = max_request_body_bytes;
    /// Of all requests that have not arrived whole, parcels apart.
    std::size_t unfinished_bytes = std::size_t{4} * 1024 * 1024;
    /// For a handshake and first request, for each later request, and for the caller to take a reply.
    duration transfer = std::chrono::seconds(10);
    /// Requests that may hold a parcel at once, and how long each has to arrive.
    std::size_t parcels = 4;
    duration parcel_transfer = std::chrono::seconds(60);
    /// Longer than the 90 seconds of common clients, so that they close first.
    duration idle = std::chrono::seconds(120);
};

/// What the connections of one server share.
struct service {
    net::event_loop& loop;
    handler handle;
    limits limit;
    log_sink log;
    /// Those whose request may hold a parcel, oldest first.
    std::vector<connection*> uploaders{};
    roster callers{};
};

/// One caller's connection: reads a request, waits for its reply, writes it, and starts again.
class connection : public std::enable_shared_from_this<connection> {
public:
    connection(service& owner, std::shared_ptr<net::stream> stream, std::function<void(connection*)> on_closed);

    /// With `turned_away`, that refusal is all the caller gets.
    void start(const net::tls_context& tls, const verdict& turned_away);
    /// Closes now if no request is under way, and otherwise after its reply.
    void close_when_done();
    void close();

private:
    enum class phase : std::uint8_t { greeting, reading, waiting, replying, lingering, closed };

    void begin(const verdict& turned_away);
    void read();
    void on_data(std::string_view data);
    void take_in(std::string_view data);
    void account();
    void shed();
    bool uploads() const { return std::ranges::contains(service_.uploaders, this); }
    std::size_t body_limit_of(const head& request);
    void advance(progress state);
    void dispatch();
    void refuse(const refusal& refused);
    void reply(const api_reply& answer);
    void send(const std::string& bytes);
    void flush();
    void after_reply();
    void expire_after(duration delay);

    service& service_;
    std::shared_ptr<net::stream> stream_;
    std::function<void(connection*)> on_closed_;
    roster::entry place_;
    /// Null unless a request is arriving, so that a connection that waits holds little.
    std::unique_ptr<reader> reader_;
    /// What came while a call was under way.
    std::string pipelined_;
    phase phase_ = phase::greeting;
    subscription deadline_;
    subscription call_;
    std::string outbox_;
    bool writing_ = false;
    bool continue_sent_ = false;
    bool head_only_ = false;
    bool keep_alive_ = true;
};

}  // namespace sandboxclaim::http
