#pragma once

#include "net/listener.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <optional>
#include <ostream>
#include <vector>

namespace sandboxclaim::test {

inline bool contains(std::string_view text, std::string_view part) {
    return text.contains(part);
}

/// The message of what `action` throws, or "nothing was thrown".
std::string error_of(const std::function<void()>& action);

/// Runs the loop until `happened`. Throws if that takes so long that it never will.
void await(net::event_loop& loop, const std::function<bool()>& happened);

/// A self-signed certificate for names such as `IP:127.0.0.1,DNS:example.test`.
net::key_pair make_certificate(const std::string& names = "IP:127.0.0.1");

std::string read_file(const std::filesystem::path& path);

class temporary_directory {
public:
    temporary_directory();
    temporary_directory(const temporary_directory&) = delete;
    temporary_directory& operator=(const temporary_directory&) = delete;
    ~temporary_directory();

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path write(const std::string& name, std::string_view content) const;
    std::filesystem::path write_script(const std::string& name, const std::string& body) const;

private:
    std::filesystem::path path_;
};

/// One end of a connection, driven step by step by a test. It knows little of HTTP, so that it can break it.
class peer : public std::enable_shared_from_this<peer> {
public:
    peer(net::event_loop& loop, std::shared_ptr<net::stream> stream) : loop_(loop), stream_(std::move(stream)) {}

    /// With `authority`, speaks TLS.
    static std::shared_ptr<peer> dial(net::event_loop& loop, const net::endpoint& address,
                                      const std::string& authority = "");

    void start_reading();
    void send(std::string bytes);
    void respond(int status, const std::string& body, const std::string& headers = "");
    void send_chunk(const std::string& data);
    /// Each in a TLS record of its own, and all before the other end can read one. They must fit the socket's buffer.
    void send_at_once(const std::vector<std::string>& pieces);
    void say_farewell() { stream_->finish_writing(); }
    void hang_up() { stream_->close(); }

    bool has_message() const { return message_size().has_value(); }
    /// Waits for a head and, if it gives a length, the body.
    std::string next_message();
    /// Waits for the other end to close, and returns what is left unread.
    std::string await_close();

private:
    std::optional<std::size_t> message_size() const;

    net::event_loop& loop_;
    std::shared_ptr<net::stream> stream_;
    std::string received_;
    bool closed_ = false;
};

struct received_request {
    std::shared_ptr<peer> from;
    std::string text;
};

/// Accepts connections on loopback and leaves the answers to the test.
class fake_server {
public:
    explicit fake_server(net::event_loop& loop, net::tls_context tls = nullptr);

    const net::endpoint& address() const { return listener_.address; }
    std::size_t connections_accepted() const { return accepted_; }
    received_request next_request();

    /// Each connection then starts as one to an HTTP proxy, whose request is kept in `tunnel_request`.
    void answer_tunnels_with(std::string reply) { tunnel_reply_ = std::move(reply); }
    const std::string& tunnel_request() const { return tunnel_request_; }

private:
    void accept(const std::shared_ptr<net::stream>& stream);
    void greet(const std::shared_ptr<net::stream>& stream);

    net::event_loop& loop_;
    net::tls_context tls_;
    std::string tunnel_reply_;
    std::string tunnel_request_;
    std::size_t accepted_ = 0;
    std::vector<std::shared_ptr<peer>> peers_;
    net::listener listener_;
};

}  // namespace sandboxclaim::test
