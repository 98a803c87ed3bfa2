#include "net/stream.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <optional>

namespace sandboxclaim::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t tls_record_bytes = 16384;

/// What one non-blocking try came to.
struct attempt {
    std::size_t bytes = 0;
    std::optional<tcp::socket::wait_type> blocked_on{};
    std::string failure{};
};

attempt plain_attempt(std::size_t bytes, const error_code& error, tcp::socket::wait_type direction) {
    if (error == asio::error::would_block) return {.blocked_on = direction};
    if (error && error != asio::error::eof) return {.failure = error.message()};
    return {.bytes = bytes};
}

std::string tls_failure(const SSL* session) {
    const long verdict = SSL_get_verify_result(session);
    if (verdict != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE) {
        return std::string("the certificate is not trusted: ") + X509_verify_cert_error_string(verdict);
    }
    const char* const cause = ERR_reason_error_string(ERR_get_error());
    return std::string("TLS failed: ") + (cause ? cause : "no reason given");
}

/// OpenSSL spoils the session of a connection that ends without a farewell.
tls_ticket copy_of(const SSL_SESSION* session) {
    return {SSL_SESSION_dup(session), &SSL_SESSION_free};
}

/// OpenSSL works on the socket itself. Asio's TLS stream would add 68 KiB of buffers to every waiting caller.
class socket_stream final : public stream, public std::enable_shared_from_this<socket_stream> {
public:
    explicit socket_stream(event_loop& loop) : loop_(loop), socket_(loop.context()), resolver_(loop.context()) {}

    void adopt(int socket, bool ipv6) {
        socket_.assign(ipv6 ? tcp::v6() : tcp::v4(), socket);
        tune();
    }

    void connect(const endpoint& peer, done_handler on_done) override {
        resolver_.async_resolve(peer.host, std::to_string(peer.port), tcp::resolver::numeric_service,
                                while_open([this, on_done = std::move(on_done)](error_code error, const auto& found) {
                                    error ? on_done(error.message()) : connect_to_any(found, on_done);
                                }));
    }

    void start_client_tls(const tls_context& context, const std::string& peer_name, const tls_ticket& earlier,
                          done_handler on_done) override {
        begin_session(context);
        if (earlier) SSL_set_session(tls_.get(), copy_of(earlier.get()).get());
        SSL_set_connect_state(tls_.get());
        if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), peer_name.c_str()) != 1) {
            SSL_set1_host(tls_.get(), peer_name.c_str());
            SSL_set_tlsext_host_name(tls_.get(), peer_name.c_str());
        }
        when(tcp::socket::wait_write, [this, on_done = std::move(on_done)] { handshake(on_done); });
    }

    tls_ticket ticket() const override { return tls_ ? copy_of(SSL_get_session(tls_.get())) : nullptr; }

    void start_server_tls(const tls_context& context, done_handler on_done) override {
        begin_session(context);
        SSL_set_accept_state(tls_.get());
        when(tcp::socket::wait_read, [this, on_done = std::move(on_done)] { handshake(on_done); });
    }

    void read(data_handler on_data) override {
        // The socket does not announce what has already been taken from it.
        if (ending_ || has_read_ahead()) {
            loop_.post(while_open([this, on_data = std::move(on_data)]() mutable { read_now(std::move(on_data)); }));
        } else {
            read_when(tcp::socket::wait_read, std::move(on_data));
        }
    }

    void write(std::string data, done_handler on_done) override {
        std::size_t offset = 0;
        attempt last;
        while (offset < data.size() && !last.blocked_on && last.failure.empty()) {
            last = try_write(std::string_view(data).substr(offset));
            offset += last.bytes;
        }
        if (!last.blocked_on) {
            loop_.post(while_open([failure = last.failure, on_done = std::move(on_done)] { on_done(failure); }));
            return;
        }
        data.erase(0, offset);
        when(*last.blocked_on, [this, rest = std::move(data), on_done = std::move(on_done)]() mutable {
            write(std::move(rest), std::move(on_done));
        });
    }

    bool is_quiet() override {
        char byte = 0;
        return try_read(&byte, 1).blocked_on.has_value();
    }

    bool has_unread() const override {
        error_code ignored;
        return ending_ || has_read_ahead() || socket_.available(ignored) > 0;
    }

    std::string peer_address() const override {
        error_code error;
        const tcp::endpoint peer = socket_.remote_endpoint(error);
        return error ? "" : peer.address().to_string();
    }

    void finish_writing() override {
        if (tls_) SSL_shutdown(tls_.get());
        ::shutdown(socket_.native_handle(), SHUT_WR);
    }

    void close() override {
        closed_ = true;
        resolver_.cancel();
        socket_ = tcp::socket(loop_.context());
        tls_.reset();
    }

private:
    /// Keeps the stream alive for `handler`, which is dropped if the stream closes first.
    template <class Handler>
    struct guarded {
        std::shared_ptr<socket_stream> self;
        Handler handler;

        void operator()(const auto&... results) {
            if (!self->closed_) handler(results...);
        }
    };

    template <class Handler>
    guarded<Handler> while_open(Handler handler) {
        return {shared_from_this(), std::move(handler)};
    }

    /// A failed wait needs no handling here: the next try on the socket reports the cause.
    void when(tcp::socket::wait_type ready, std::function<void()> next) {
        socket_.async_wait(ready, while_open([next = std::move(next)](error_code) { next(); }));
    }

    void connect_to_any(const tcp::resolver::results_type& addresses, const done_handler& on_done) {
        asio::async_connect(socket_, addresses, while_open([this, on_done](error_code error, const tcp::endpoint&) {
                                if (!error) tune();
                                on_done(error ? error.message() : "");
                            }));
    }

    /// Keepalive finds a vanished peer in about a minute, where HTTP/1.1 has no ping.
    void tune() {
        socket_.non_blocking(true);
        const int socket = socket_.native_handle();
        ::fcntl(socket, F_SETFD, FD_CLOEXEC);
        const auto set = [socket](int level, int name, int value) {
            ::setsockopt(socket, level, name, &value, sizeof value);
        };
        set(IPPROTO_TCP, TCP_NODELAY, 1);
        set(SOL_SOCKET, SO_KEEPALIVE, 1);
        set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
        set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
        set(IPPROTO_TCP, TCP_KEEPCNT, 3);
        // Keepalive does not run while data waits to be acknowledged.
        set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
    }

    void begin_session(const tls_context& context) {
        tls_.reset(SSL_new(context.get()));
        if (!tls_ || SSL_set_fd(tls_.get(), socket_.native_handle()) != 1) throw std::bad_alloc();
        // The context's callbacks point into the object that owns it.
        context_ = context;
        SSL_set_mode(tls_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
        // Otherwise each record takes two system calls, and the API server sends a small reply in several.
        SSL_set_read_ahead(tls_.get(), 1);
    }

    void handshake(const done_handler& on_done) {
        const attempt tried = or_closed(tls_attempt([this] { return SSL_do_handshake(tls_.get()); }));
        if (tried.blocked_on) {
            when(*tried.blocked_on, [this, on_done] { handshake(on_done); });
        } else {
            on_done(tried.failure);
        }
    }

    /// Waiting comes first and the buffer is on the stack, so a silent connection holds no buffer.
    void read_when(tcp::socket::wait_type ready, data_handler on_data) {
        when(ready, [this, on_data = std::move(on_data)]() mutable { read_now(std::move(on_data)); });
    }

    void read_now(data_handler on_data) {
        std::array<char, tls_record_bytes> buffer;
        const attempt first = try_read(buffer.data(), buffer.size());
        if (first.blocked_on) {
            read_when(*first.blocked_on, std::move(on_data));
            return;
        }
        std::size_t filled = first.bytes;
        while (filled > 0 && filled < buffer.size() && !ending_ && has_read_ahead()) {
            attempt next = try_read(&buffer.at(filled), buffer.size() - filled);
            if (next.blocked_on) break;
            filled += next.bytes;
            if (next.bytes == 0) ending_ = std::move(next.failure);
        }
        on_data({buffer.data(), filled}, first.failure);
    }

    bool has_read_ahead() const { return tls_ && SSL_has_pending(tls_.get()) == 1; }

    attempt try_read(char* into, std::size_t size) {
        if (ending_) return {.failure = *ending_};
        if (tls_) return tls_attempt([&] { return SSL_read(tls_.get(), into, static_cast<int>(size)); });
        error_code error;
        const std::size_t bytes = socket_.read_some(asio::buffer(into, size), error);
        return plain_attempt(bytes, error, tcp::socket::wait_read);
    }

    attempt try_write(std::string_view data) {
        if (tls_) {
            const auto size = static_cast<int>(std::min(data.size(), tls_record_bytes));
            return or_closed(tls_attempt([&] { return SSL_write(tls_.get(), data.data(), size); }));
        }
        error_code error;
        const std::size_t bytes = socket_.write_some(asio::buffer(data), error);
        return plain_attempt(bytes, error, tcp::socket::wait_write);
    }

    attempt tls_attempt(const auto& operation) {
        // Clearing costs many times as much as looking.
        if (ERR_peek_error() != 0) ERR_clear_error();
        errno = 0;
        const int count = operation();
        const int system_error = errno;
        switch (SSL_get_error(tls_.get(), count)) {
            case SSL_ERROR_NONE: return {.bytes = static_cast<std::size_t>(count)};
            case SSL_ERROR_WANT_READ: return {.blocked_on = tcp::socket::wait_read};
            case SSL_ERROR_WANT_WRITE: return {.blocked_on = tcp::socket::wait_write};
            case SSL_ERROR_ZERO_RETURN: return {};
            case SSL_ERROR_SYSCALL:
                return {.failure = std::generic_category().message(system_error != 0 ? system_error : ECONNRESET)};
            default: return {.failure = tls_failure(tls_.get())};
        }
    }

    /// Only a read may meet the end of the stream without failing.
    static attempt or_closed(attempt tried) {
        if (tried.bytes == 0 && !tried.blocked_on && tried.failure.empty()) tried.failure = "the connection closed";
        return tried;
    }

    event_loop& loop_;
    tcp::socket socket_;
    tcp::resolver resolver_;
    tls_context context_;
    std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, &SSL_free};
    /// How the stream ended, if that was met behind data which had to be passed on first.
    std::optional<std::string> ending_;
    bool closed_ = false;
};

}  // namespace

std::shared_ptr<stream> make_stream(event_loop& loop) {
    return std::make_shared<socket_stream>(loop);
}

std::shared_ptr<stream> adopt_stream(event_loop& loop, int socket, bool ipv6) {
    auto adopted = std::make_shared<socket_stream>(loop);
    adopted->adopt(socket, ipv6);
    return adopted;
}

bool is_loopback(const std::string& host) {
    error_code not_an_address;
    return host == "localhost" || asio::ip::make_address(host, not_an_address).is_loopback();
}

}  // namespace sandboxclaim::net
