#include "http/connection.hpp"

#include <fmt/core.h>

namespace sandboxclaim::http {
namespace {

constexpr auto linger_time = std::chrono::seconds(2);
constexpr std::size_t max_pipelined_bytes = max_head_bytes + max_request_body_bytes;

/// In the order of `body_type`.
constexpr auto content_types =
    std::to_array<std::string_view>({"application/json", "application/octet-stream", "text/plain; version=0.0.4"});

std::string head_of(const api_reply& answer, bool keep_alive) {
    std::string text = fmt::format("HTTP/1.1 {} {}\r\n", answer.status, status_text(answer.status));
    if (answer.status != 204) {
        text += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n",
                            content_types.at(static_cast<std::size_t>(answer.type)), answer.body.size());
    }
    if (answer.status == 401) text += "WWW-Authenticate: Bearer\r\n";
    if (answer.status == 405) text += fmt::format("Allow: {}\r\n", answer.allowed_methods);
    if (!keep_alive) text += "Connection: close\r\n";
    return text + "\r\n";
}

}  // namespace

connection::connection(service& owner, std::shared_ptr<net::stream> stream, std::function<void(connection*)> on_closed)
    : service_(owner), stream_(std::move(stream)), on_closed_(std::move(on_closed)), place_(owner.callers.enter()) {}

void connection::start(const net::tls_context& tls, const verdict& turned_away) {
    expire_after(service_.limit.transfer);
    service_.callers.set_spare(*this, place_, !turned_away);
    if (!tls) {
        begin(turned_away);
        return;
    }
    stream_->start_server_tls(tls, [this, self = shared_from_this(), turned_away](const std::string& failure) {
        if (failure.empty()) {
            begin(turned_away);
            return;
        }
        service_.log({log_level::debug, "TLS handshake failed", {{"error", failure}}});
        close();
    });
}

void connection::close_when_done() {
    keep_alive_ = false;
    if (phase_ == phase::greeting || (phase_ == phase::reading && !reader_)) close();
}

void connection::close() {
    if (phase_ == phase::closed) return;
    const auto self = shared_from_this();
    phase_ = phase::closed;
    stream_->close();
    deadline_.reset();
    call_.reset();
    std::erase(service_.uploaders, this);
    service_.callers.set_bytes(*this, place_, 0);
    service_.callers.set_spare(*this, place_, false);
    on_closed_(this);
}

void connection::begin(const verdict& turned_away) {
    phase_ = phase::reading;
    read();
    if (turned_away) refuse(*turned_away);
}

/// A read is always under way, because that is how a caller is seen to hang up.
void connection::read() {
    stream_->read([this, self = shared_from_this()](std::string_view data, const std::string&) {
        data.empty() ? close() : on_data(data);
        if (phase_ != phase::closed) read();
    });
}

void connection::on_data(std::string_view data) {
    if (phase_ == phase::reading) {
        take_in(data);
    } else if (keep_alive_) {
        pipelined_ += data;
        if (pipelined_.size() > max_pipelined_bytes) shed();
        account();
    }
    // The largest go first, so that a flood of them does not keep an ordinary request out.
    while (connection* largest = service_.callers.largest_over(service_.limit.unfinished_bytes)) largest->shed();
}

void connection::take_in(std::string_view data) {
    if (!reader_) {
        reader_ = request_reader([this](const head& request) { return body_limit_of(request); });
        expire_after(service_.limit.transfer);
    }
    advance(reader_->feed(data));
    account();
}

void connection::account() {
    const std::size_t arriving = reader_ && !uploads() ? reader_->held_bytes() : 0;
    service_.callers.set_bytes(*this, place_, arriving + pipelined_.size());
}

/// A call under way still gets its reply; what was sent ahead of it does not.
void connection::shed() {
    keep_alive_ = false;
    std::string().swap(pipelined_);
    if (phase_ == phase::reading) refuse({reason::too_many_requests, "too many large requests are arriving at once"});
    account();
}

std::size_t connection::body_limit_of(const head& request) {
    if (request.target != parcel_route) return service_.limit.body_bytes;
    std::vector<connection*>& uploaders = service_.uploaders;
    if (uploaders.size() >= service_.limit.parcels) {
        // Otherwise a few callers who send nothing could keep every place.
        const auto slowest = std::ranges::find(uploaders, phase::reading, &connection::phase_);
        if (slowest == uploaders.end()) return service_.limit.body_bytes;
        (*slowest)->refuse({reason::too_many_requests, "too many uploads are under way"});
    }
    uploaders.push_back(this);
    expire_after(service_.limit.parcel_transfer);
    return max_parcel_bytes;
}

void connection::advance(progress state) {
    switch (state) {
        case progress::in_head: break;
        case progress::in_body:
            if (reader_->message_head().expects_continue && !std::exchange(continue_sent_, true)) {
                send("HTTP/1.1 100 Continue\r\n\r\n");
            }
            break;
        case progress::complete: dispatch(); break;
        case progress::head_too_large:
            refuse({reason::headers_too_large, fmt::format("the headers are over {} bytes", max_head_bytes)});
            break;
        case progress::body_too_large:
            if (reader_->message_head().target == parcel_route && !uploads()) {
                refuse({reason::too_many_requests, "too many uploads are under way"});
            } else {
                refuse(
                    {reason::request_too_large, fmt::format("the body is over {} bytes",
                                                            uploads() ? max_parcel_bytes : service_.limit.body_bytes)});
            }
            break;
        case progress::malformed:
            refuse({reason::invalid_request, "the request is not valid HTTP: " + reader_->problem()});
            break;
    }
}

void connection::dispatch() {
    const std::unique_ptr<reader> whole = std::move(reader_);
    const head& request = whole->message_head();
    phase_ = phase::waiting;
    keep_alive_ = keep_alive_ && request.keep_alive;
    head_only_ = request.method == "HEAD";
    pipelined_ = whole->take_unparsed();
    deadline_.reset();
    service_.callers.set_spare(*this, place_, false);
    call_ = service_.handle({.method = request.method,
                             .path = request.target.substr(0, request.target.find('?')),
                             .authorization = request.authorization,
                             .body = whole->take_body(),
                             .delegation = request.delegation,
                             .ticket = request.ticket,
                             .peer = stream_->peer_address()},
                            [this](const api_reply& answer) { reply(answer); });
}

void connection::refuse(const refusal& refused) {
    service_.log({log_level::debug, "request refused", {{"error", refused.message}}});
    keep_alive_ = false;
    head_only_ = reader_ && reader_->message_head().method == "HEAD";
    reader_.reset();
    account();
    reply(to_reply(refused));
}

void connection::reply(const api_reply& answer) {
    phase_ = phase::replying;
    std::erase(service_.uploaders, this);
    service_.callers.set_spare(*this, place_, true);
    expire_after(answer.type == body_type::bytes ? service_.limit.parcel_transfer : service_.limit.transfer);
    send(head_of(answer, keep_alive_) + (head_only_ ? "" : answer.body));
}

void connection::send(const std::string& bytes) {
    outbox_ += bytes;
    if (!writing_) flush();
}

void connection::flush() {
    writing_ = true;
    stream_->write(std::exchange(outbox_, {}), [this, self = shared_from_this()](const std::string& failure) {
        writing_ = false;
        if (!failure.empty()) {
            close();
        } else if (!outbox_.empty()) {
            flush();
        } else if (phase_ == phase::replying) {
            after_reply();
        }
    });
}

void connection::after_reply() {
    call_.reset();
    if (!keep_alive_) {
        // Closing with unread input resets the connection, and the caller could lose the reply.
        phase_ = phase::lingering;
        stream_->finish_writing();
        expire_after(linger_time);
        return;
    }
    phase_ = phase::reading;
    continue_sent_ = false;
    expire_after(service_.limit.idle);
    if (!pipelined_.empty()) take_in(std::exchange(pipelined_, {}));
}

void connection::expire_after(duration delay) {
    deadline_ = service_.loop.call_after(delay, [this] {
        if (phase_ == phase::reading && reader_) {
            refuse({reason::invalid_request, "the request took too long to arrive"});
        } else {
            close();
        }
    });
}

}  // namespace sandboxclaim::http
