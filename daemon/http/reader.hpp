#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace sandboxclaim::http {

inline constexpr std::size_t max_head_bytes = std::size_t{32} * 1024;

/// The parts of a request's or a response's head that the daemon uses.
struct head {
    std::string method{};
    std::string target{};
    std::string authorization{};
    std::string delegation{};
    std::string ticket{};
    bool expects_continue = false;
    int status = 0;
    std::string retry_after{};
    bool keep_alive = false;
};

enum class progress : std::uint8_t { in_head, in_body, complete, head_too_large, body_too_large, malformed };

/// Parses one HTTP/1.1 message from bytes, however they are cut. It does no I/O.
class reader {
public:
    virtual ~reader() = default;

    /// Bytes beyond the end of the message are kept for `take_unparsed`.
    virtual progress feed(std::string_view bytes) = 0;
    /// The peer closed the connection, which completes a response that has no other framing.
    virtual progress feed_end() = 0;
    /// Empty until the head is complete.
    virtual const head& message_head() const = 0;
    /// The body received since the last call, without chunk framing.
    virtual std::string take_body() = 0;
    /// For a stream, whose consumer takes the body as it comes.
    virtual void lift_body_limit() = 0;

    virtual std::string take_unparsed() = 0;
    /// The memory that the message takes so far, with what is set aside for its body.
    virtual std::size_t held_bytes() const = 0;
    /// Whether any byte of the present message has arrived.
    virtual bool has_begun() const = 0;
    /// What is wrong with a message that was refused.
    virtual std::string problem() const = 0;
};

/// `body_limit` is asked as soon as each head is complete.
std::unique_ptr<reader> request_reader(std::function<std::size_t(const head&)> body_limit);
std::unique_ptr<reader> response_reader(std::size_t max_body_bytes);

std::string_view status_text(int status);

}  // namespace sandboxclaim::http
