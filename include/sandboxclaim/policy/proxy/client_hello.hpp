#pragma once

#include <sandboxclaim/core/go_duration.hpp>
#include <sandboxclaim/policy/hosts.hpp>
#include <sandboxclaim/policy/proxy/outcome.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::proxy {

/// With the headers of its records.
inline constexpr std::size_t max_client_hello_size = std::size_t{16} * 1024;

/// Reads TLS's numbers and vectors. Past the end it gives empty ones, and remembers.
class tls_cursor {
public:
    explicit tls_cursor(std::string_view bytes) : rest_(bytes) {}

    std::string_view bytes(std::size_t count) {
        ran_out_ = ran_out_ || count > rest_.size();
        return detail::take(rest_, count);
    }

    std::size_t number(std::size_t width) {
        std::size_t value = 0;
        for (const char c : bytes(width)) value = value << 8U | static_cast<unsigned char>(c);
        return value;
    }

    std::string_view vector(std::size_t length_width) { return bytes(number(length_width)); }

    bool has_more() const { return !rest_.empty(); }
    bool ran_out() const { return ran_out_; }
    bool ended_exactly() const { return !ran_out_ && rest_.empty(); }

private:
    std::string_view rest_;
    bool ran_out_ = false;
};

inline denial malformed_hello() {
    return {outcome::bad_client_hello, "the TLS ClientHello is malformed"};
}

/// The body of the first handshake message, which may span records.
inline reading<std::string> read_client_hello(std::string_view bytes) {
    constexpr std::size_t handshake_record = 22;
    constexpr std::size_t client_hello_message = 1;
    if (!bytes.empty() && !bytes.starts_with(static_cast<char>(handshake_record))) {
        return denial{outcome::not_tls, "a tunnel carries only TLS"};
    }
    std::string handshake;
    for (tls_cursor records(bytes.substr(0, max_client_hello_size)); records.has_more();) {
        const std::size_t type = records.number(1);
        const std::size_t major_version = records.number(2) >> 8U;
        const std::string_view fragment = records.vector(2);
        if (records.ran_out()) break;
        if (type != handshake_record || major_version != 3 || fragment.empty()) return malformed_hello();
        handshake += fragment;
        tls_cursor message(handshake);
        if (message.number(1) != client_hello_message) return malformed_hello();
        const std::string_view body = message.vector(3);
        if (message.has_more()) return malformed_hello();
        if (!message.ran_out()) return decided<std::string>(std::string(body));
    }
    if (bytes.size() < max_client_hello_size) return std::nullopt;
    return denial{outcome::bad_client_hello,
                  fmt::format("the TLS ClientHello is over {} bytes", max_client_hello_size)};
}

/// The one name in a ClientHello's body. With two, the server might pick the other.
inline decided<std::string_view> server_name_in(std::string_view body) {
    constexpr std::size_t server_name_extension = 0;
    // The draft that hid the name outright. Its successor, ECH, leaves one to check, and browsers send a dummy of it
    // that cannot be told from the real thing.
    constexpr std::size_t encrypted_name_extension = 0xffce;
    tls_cursor hello(body);
    hello.bytes(2 + 32);  // version and random
    hello.vector(1);      // session id
    hello.vector(2);      // cipher suites
    hello.vector(1);      // compression methods
    tls_cursor extensions(hello.has_more() ? hello.vector(2) : "");
    std::optional<std::string_view> name;
    while (extensions.has_more()) {
        const std::size_t type = extensions.number(2);
        tls_cursor content(extensions.vector(2));
        if (type == encrypted_name_extension)
            return denial{outcome::no_server_name, "the TLS server name is encrypted"};
        if (type != server_name_extension) continue;
        tls_cursor names(content.vector(2));
        if (name || names.number(1) != 0) return malformed_hello();
        name = names.vector(2);
        if (!names.ended_exactly() || !content.ended_exactly()) return malformed_hello();
    }
    if (!hello.ended_exactly() || extensions.ran_out()) return malformed_hello();
    if (!name) return denial{outcome::no_server_name, "the TLS ClientHello names no server"};
    return *name;
}

/// Takes all that the client has sent into a tunnel to `host`. Gives the server name, if the tunnel may open.
inline reading<std::string> check_tunnel(std::string_view bytes, std::string_view host) {
    const auto found = read_client_hello(bytes);
    if (!found) return std::nullopt;
    const auto& hello = *found;
    if (!hello) return hello;
    const auto name = server_name_in(*hello);
    if (!name) return name.error();
    const auto canonical = canonical_host(*name);
    if (canonical && *canonical == host) return decided<std::string>(*canonical);
    return denial{outcome::server_name_mismatch,
                  fmt::format("the TLS server name is {}, not {}", canonical.value_or("malformed"), host)};
}

}  // namespace sandboxclaim::proxy
