#include "http/reader.hpp"

#include <sandboxclaim/model/http.hpp>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <limits>
#include <utility>

namespace sandboxclaim::http {
namespace {

namespace beast = boost::beast;
using beast::http::error;
using beast::http::field;

template <bool IsRequest>
class beast_reader final : public reader {
public:
    explicit beast_reader(std::function<std::size_t(const head&)> body_limit) : body_limit_(std::move(body_limit)) {
        next_message();
    }

    progress feed(std::string_view bytes) override {
        unparsed_ += bytes;
        std::size_t offset = 0;
        while (offset < unparsed_.size() && !error_ && !parser_->is_done()) {
            const std::size_t used = parse(std::string_view(unparsed_).substr(offset));
            if (used == 0) break;
            offset += used;
        }
        unparsed_.erase(0, offset);
        // Beast sets no bound on a chunk's size line or on trailers.
        if (!error_ && !parser_->is_done() && unparsed_.size() > max_head_bytes) error_ = error::header_limit;
        return state();
    }

    progress feed_end() override {
        if (!parser_->is_header_done()) return progress::malformed;
        if (!error_ && !parser_->is_done()) parser_->put_eof(error_);
        return state();
    }

    const head& message_head() const override { return head_; }
    std::string take_body() override { return std::exchange((*parser_).get().body(), {}); }
    void lift_body_limit() override { parser_->body_limit(std::numeric_limits<std::uint64_t>::max()); }
    std::string take_unparsed() override {
        // A copy, which is no larger than it need be.
        std::string rest(unparsed_);
        unparsed_.clear();
        return rest;
    }

    std::size_t held_bytes() const override {
        return head_bytes_ + unparsed_.capacity() + (*parser_).get().body().capacity();
    }
    bool has_begun() const override { return parser_->got_some() || !unparsed_.empty(); }
    std::string problem() const override { return error_ ? error_.message() : "partial message"; }

private:
    using parser = beast::http::parser<IsRequest, beast::http::string_body>;

    void next_message() {
        parser_ = std::make_unique<parser>();
        parser_->header_limit(max_head_bytes);
        lift_body_limit();
        head_ = {};
        head_bytes_ = 0;
    }

    std::size_t parse(std::string_view bytes) {
        const bool in_head = !parser_->is_header_done();
        const std::size_t used = parser_->put(boost::asio::buffer(bytes), error_);
        if (error_ == error::need_more) error_ = {};
        if (!in_head || error_) return used;

        // Beast's own limit starts again with each piece of the head.
        head_bytes_ += used;
        if (head_bytes_ > max_head_bytes) {
            error_ = error::header_limit;
        } else if (parser_->is_header_done()) {
            limit_body(record_head());
        }
        return used;
    }

    void limit_body(const head& complete) {
        // After an interim response, the head to judge is still to come.
        if (!parser_->is_header_done()) return;
        // Each field takes far more memory than it took on the wire.
        auto& fields = parser_->get();
        fields.clear();
        const std::size_t limit = body_limit_(complete);
        parser_->body_limit(limit);
        if (parser_->content_length().value_or(0) > limit) error_ = error::body_limit;
    }

    const head& record_head() {
        const auto& message = parser_->get();
        head_.keep_alive = parser_->keep_alive();
        if constexpr (IsRequest) {
            head_.method = std::string(message.method_string());
            head_.target = std::string(message.target());
            head_.authorization = std::string(message[field::authorization]);
            head_.delegation = std::string(message[delegation_header]);
            head_.ticket = std::string(message[ticket_header]);
            head_.expects_continue = beast::iequals(message[field::expect], "100-continue");
            // An HTTP/1.0 client would need the reply to confirm it.
            head_.keep_alive = head_.keep_alive && message.version() >= 11;
            // Such a body has no known end, so it would be read as the next request.
            if (message.count(field::transfer_encoding) > 0 && !parser_->chunked()) {
                error_ = error::bad_transfer_encoding;
            }
        } else {
            head_.status = static_cast<int>(message.result_int());
            head_.retry_after = std::string(message[field::retry_after]);
            const bool interim = head_.status / 100 == 1;
            if (interim) next_message();
        }
        return head_;
    }

    progress state() const {
        if (error_ == error::header_limit) return progress::head_too_large;
        if (error_ == error::body_limit) return progress::body_too_large;
        if (error_) return progress::malformed;
        if (parser_->is_done()) return progress::complete;
        return parser_->is_header_done() ? progress::in_body : progress::in_head;
    }

    std::function<std::size_t(const head&)> body_limit_;
    std::unique_ptr<parser> parser_;
    std::string unparsed_;
    head head_;
    std::size_t head_bytes_ = 0;
    beast::error_code error_;
};

}  // namespace

std::unique_ptr<reader> request_reader(std::function<std::size_t(const head&)> body_limit) {
    return std::make_unique<beast_reader<true>>(std::move(body_limit));
}

std::unique_ptr<reader> response_reader(std::size_t max_body_bytes) {
    return std::make_unique<beast_reader<false>>([max_body_bytes](const head&) { return max_body_bytes; });
}

std::string_view status_text(int status) {
    const auto text = beast::http::obsolete_reason(beast::http::int_to_status(static_cast<unsigned>(status)));
    return {text.data(), text.size()};
}

}  // namespace sandboxclaim::http
