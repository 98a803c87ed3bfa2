#include "kube/exchange.hpp"

#include <fmt/core.h>

namespace sandboxclaim::kube {
namespace {

std::string serialize(const http_request& request, const std::string& host, const std::string& token) {
    std::string text = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: sandboxclaim/{}\r\n", request.method,
                                   request.target, host, SANDBOXCLAIM_VERSION);
    text += "Accept: application/json\r\n";
    if (!token.empty()) text += fmt::format("Authorization: Bearer {}\r\n", token);
    if (!request.body.empty()) {
        text += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.content_type, request.body.size());
    }
    return std::move(text) + request.headers + "\r\n" + request.body;
}

}  // namespace

exchange::exchange(channel& api, http_request request, result_handler on_result, stream_handler on_stream)
    : api_(api), request_(std::move(request)), on_result_(std::move(on_result)), on_stream_(std::move(on_stream)) {}

void exchange::start() {
    started_ = api_.loop.now();
    fail_after(api_.limits.connect_timeout, "no credentials in time");
    api_.credentials.get([this, self = shared_from_this()](const credential_source::shared& current) {
        if (ended_) return;
        credentials_ = current;
        connect(true);
    });
}

void exchange::cancel() {
    ended_ = true;
    deadline_.reset();
    if (stream_) stream_->close();
}

void exchange::connect(bool may_reuse) {
    sent_ = false;
    reader_ = http::response_reader(std::min(api_.limits.max_reply_bytes, request_.max_reply_bytes));
    stream_ = may_reuse ? api_.connections.take_idle(credentials_->tls, use()) : nullptr;
    if (may_reuse && !stream_ && request_.follows_reply)
        stream_ = api_.connections.take_idle(credentials_->tls, connector::use::requests);
    reused_ = stream_ != nullptr;
    if (reused_) {
        transmit();
        return;
    }
    fail_after(api_.limits.connect_timeout, "no connection in time");
    stream_ = api_.connections.open(credentials_->tls, [this, self = shared_from_this()](const std::string& failure) {
        failure.empty() ? transmit() : fail(failure);
    });
}

void exchange::transmit() {
    if (api_.loop.now() >= request_.not_after) {
        api_.loop.post([self = shared_from_this()] {
            if (!self->ended_) self->fail("the request was not sent in time");
        });
        return;
    }
    fail_after(api_.limits.reply_timeout, "no reply in time");
    // Until the write is known to have failed, its last byte may have left.
    sent_ = true;
    stream_->write(serialize(request_, api_.host, credentials_->token),
                   [this, self = shared_from_this()](const std::string& failure) {
                       sent_ = failure.empty();
                       sent_ ? receive() : on_broken(failure);
                   });
}

void exchange::receive() {
    stream_->read([self = shared_from_this()](std::string_view data, const std::string& failure) {
        self->on_data(data, failure);
    });
}

/// Waking costs more than reading an event does.
void exchange::receive_in_turn() {
    duration rest{};
    if (request_.rest > duration::zero() && reader_->message_head().status == 200 && !stream_->has_unread()) {
        const instant now = api_.loop.now();
        // The wall clock may have been set back.
        wakes_.paid_at = std::min(wakes_.paid_at, now + (wakes_.burst - 1) * wakes_.spacing);
        wakes_.take(now);
        rest = wakes_.next_turn() - now;
    }
    if (rest > duration::zero()) {
        deadline_ = api_.loop.call_after(rest, [this, self = shared_from_this()] { receive(); });
    } else {
        receive();
    }
}

void exchange::on_data(std::string_view data, const std::string& failure) {
    if (data.empty()) {
        if (failure.empty() && reader_->feed_end() == http::progress::complete) {
            succeed();
        } else {
            on_broken(failure.empty() ? "the connection closed before the reply ended" : failure);
        }
        return;
    }
    const http::progress state = reader_->feed(data);
    if (on_stream_ && reader_->message_head().status == 200) {
        deadline_.reset();
        reader_->lift_body_limit();
        on_stream_(reader_->take_body());
        if (ended_) return;
    }
    switch (state) {
        case http::progress::in_head:
        case http::progress::in_body: receive_in_turn(); break;
        case http::progress::complete: succeed(); break;
        default: fail("the reply cannot be read: " + reader_->problem()); break;
    }
}

/// The server may close an idle connection just as we use it. Sending again is safe if the request never
/// left whole, or if it changes nothing.
void exchange::on_broken(const std::string& cause) {
    if (reused_ && !reader_->has_begun() && (!sent_ || request_.method == "GET")) {
        stream_->close();
        connect(false);
    } else {
        fail(cause);
    }
}

/// A new connection may reach another API server, so a watch leaves one that has refused it, and any after a while.
bool exchange::may_keep(int status) const {
    constexpr auto turn = std::chrono::minutes(5);
    const auto turn_at = [&](instant time) { return time.time_since_epoch() / turn; };
    return !on_stream_ || (status == 200 && turn_at(started_) == turn_at(api_.loop.now()));
}

void exchange::succeed() {
    const http::head& head = reader_->message_head();
    if (head.status == 401) api_.credentials.refused(credentials_);
    if (!reused_) api_.connections.keep_ticket(*stream_, credentials_->tls);
    if (head.keep_alive && may_keep(head.status) && reader_->take_unparsed().empty()) {
        api_.connections.keep_idle(std::exchange(stream_, nullptr), credentials_->tls, use());
    }
    cancel();
    on_result_({.status = head.status, .retry_after = head.retry_after, .body = reader_->take_body()});
}

void exchange::fail(const std::string& cause) {
    cancel();
    on_result_({.failure = fmt::format("{} {}: {}", api_.name, api_.host, cause), .sent = sent_});
}

void exchange::fail_after(duration timeout, const char* cause) {
    deadline_ =
        api_.loop.call_after(std::min(timeout, request_.patience), [this, cause] { shared_from_this()->fail(cause); });
}

}  // namespace sandboxclaim::kube
