#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::net {

struct endpoint {
    /// A name or an address, with no brackets.
    std::string host{};
    std::uint16_t port{};

    bool operator==(const endpoint&) const = default;
};

/// `host:port`, with an IPv6 address in brackets.
inline std::string to_string(const endpoint& where) {
    const bool bracketed = where.host.contains(':');
    return (bracketed ? "[" + where.host + "]" : where.host) + ":" + std::to_string(where.port);
}

inline std::optional<std::uint16_t> parse_port(std::string_view text) {
    std::uint16_t port = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
    return error == std::errc() && end == text.end() ? std::optional(port) : std::nullopt;
}

/// Reads what `to_string` writes. An empty host means every IPv4 interface.
inline std::optional<endpoint> parse_endpoint(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const auto port = parse_port(text.substr(colon + 1));
    if (colon == std::string_view::npos || !port) return std::nullopt;
    std::string_view host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find_first_of("[]:/") != std::string_view::npos) {
        return std::nullopt;
    }
    return endpoint{host.empty() ? "0.0.0.0" : std::string(host), *port};
}

}  // namespace sandboxclaim::net
