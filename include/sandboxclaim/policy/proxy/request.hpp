#pragma once

#include <sandboxclaim/policy/hosts.hpp>
#include <sandboxclaim/policy/proxy/body.hpp>
#include <sandboxclaim/policy/proxy/head.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim::proxy {

inline constexpr std::size_t max_method_size = 20;

struct destination {
    /// A canonical name, or an IP address as the client spelt it.
    std::string host{};
    int port{};

    /// `HOST[:PORT]` and nothing else, so never a user's name or password.
    static std::optional<destination> parse(std::string_view authority, std::optional<int> default_port) {
        const detail::host_and_port parts(authority);
        const auto port = parts.port ? detail::parse_tcp_port(*parts.port) : default_port;
        if (!port) return std::nullopt;
        if (auto name = canonical_host(parts.host)) return destination{std::move(*name), *port};
        const bool is_address = looks_like_address(parts.host) && parts.host.size() <= max_label_length &&
                                parts.host.find_first_not_of("0123456789abcdefxABCDEFX.:[]") == std::string_view::npos;
        return is_address ? std::optional(destination{std::string(parts.host), *port}) : std::nullopt;
    }

    bool operator==(const destination&) const = default;
};

/// What a client asks of the proxy: a tunnel, or one plain HTTP request.
struct client_request {
    std::string method{};
    destination to{};
    /// How many of the client's bytes the head took.
    std::size_t head_size{};
    /// For the server. Empty for a tunnel.
    std::string forwarded_head{};
    request_body body{};

    bool is_tunnel() const { return method == "CONNECT"; }
};

inline bool is_http_1(std::string_view version) {
    return version == "HTTP/1.1" || version == "HTTP/1.0";
}

struct body_framing {
    request_body body{};
    /// The line that announces it, if any does.
    std::string field{};
};

/// Only what every server reads the same way is accepted.
inline decided<body_framing> framing_of(const message_head& head, std::string_view version) {
    const auto codings = head.values_of("transfer-encoding");
    const auto lengths = head.values_of("content-length");
    if (codings.size() + lengths.size() > 1) {
        return denial{outcome::bad_request, "there is more than one Content-Length or Transfer-Encoding"};
    }
    if (!codings.empty()) {
        if (version != "HTTP/1.1" || detail::ascii_lower_case(codings.front()) != "chunked") {
            return denial{outcome::bad_request, "Transfer-Encoding can only be chunked, in HTTP/1.1"};
        }
        return body_framing{request_body::chunked(), "Transfer-Encoding: chunked\r\n"};
    }
    if (lengths.empty()) return body_framing{};
    // Some servers keep the length in a signed number.
    const auto length = detail::whole_number<std::uint64_t>(lengths.front(), 10);
    if (!length || !std::in_range<std::int64_t>(*length)) {
        return denial{outcome::bad_request, "Content-Length is not a number of bytes"};
    }
    return body_framing{request_body(*length), fmt::format("Content-Length: {}\r\n", *length)};
}

inline decided<client_request> plain_request(const message_head& head, std::string_view method, std::string_view url,
                                             std::string_view version) {
    if (detail::ascii_lower_case(detail::take(url, 7)) != "http://") {
        return denial{outcome::bad_request, "a proxy takes an http:// URL in full, or CONNECT for https://"};
    }
    const auto to = destination::parse(detail::take(url, url.find_first_of("/?#")), http_port);
    if (!to) return denial{outcome::bad_request, "the URL does not start with http://HOST[:PORT]"};
    const auto hosts = head.values_of("host");
    if (hosts.size() > 1) return denial{outcome::bad_request, "there is more than one Host header"};
    if (!hosts.empty() && destination::parse(hosts.front(), to->port) != to) {
        return denial{outcome::host_mismatch,
                      fmt::format("the Host header does not name {}:{}, as the URL does", to->host, to->port)};
    }
    const auto framing = framing_of(head, version);
    if (!framing) return framing.error();
    const std::string_view path = take_until(url, '#');
    std::string forwarded = fmt::format(
        "{} {}{} {}\r\nHost: {}{}\r\n{}Connection: close\r\n{}\r\n", method, path.starts_with('/') ? "" : "/", path,
        version, to->host, to->port == http_port ? "" : fmt::format(":{}", to->port), framing->field,
        head.end_to_end_fields({"host", "content-length", "transfer-encoding", "trailer"}));
    return client_request{std::string(method), *to, head.size(), std::move(forwarded), framing->body};
}

/// Takes all that the client has sent so far.
inline reading<client_request> read_request(std::string_view bytes) {
    const auto found = message_head::read(bytes);
    if (!found) return std::nullopt;
    const auto& head = *found;
    if (!head) return head.error();
    std::string_view version = head->start_line();
    const std::string_view method = take_until(version, ' ');
    const std::string_view target = take_until(version, ' ');
    if (!is_token(method) || method.size() > max_method_size || target.contains('\t') || !is_http_1(version)) {
        return denial{outcome::bad_request, "the first line is not METHOD TARGET HTTP/1.1"};
    }
    // A server that ignores case would take `connect` for a tunnel of its own.
    if (detail::ascii_lower_case(method) != "connect") return plain_request(*head, method, target, version);
    const auto to = destination::parse(target, std::nullopt);
    if (!to) return denial{outcome::bad_request, "CONNECT takes HOST:PORT"};
    return client_request{"CONNECT", *to, head->size()};
}

}  // namespace sandboxclaim::proxy
