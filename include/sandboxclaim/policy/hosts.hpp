#pragma once

#include <sandboxclaim/core/ip_address.hpp>
#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/core/suffixes.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

inline constexpr int http_port = 80;
inline constexpr int https_port = 443;

namespace detail {

inline std::string ascii_lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& c : lowered) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    return lowered;
}

/// In lower case, and without the dot that may stand for the root.
inline std::string folded_host(std::string_view text) {
    return ascii_lower_case(text.ends_with('.') ? text.substr(0, text.size() - 1) : text);
}

/// Underscores are not in the standard, but sites have them.
inline bool is_host_label(std::string_view label) {
    const auto is_plain = [](char c) { return is_lower_or_digit(c) || c == '_'; };
    return label.size() <= max_label_length && is_word(label, is_plain, "-");
}

/// Every spelling of an IPv4 address ends in a number: `127.1`, `0177.0.0.1`, `0x7f000001`, `2130706433`.
inline bool ends_in_number(std::string_view folded) {
    const std::string_view last = folded.substr(folded.rfind('.') + 1);
    if (last.starts_with("0x")) return last.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos;
    return !last.empty() && last.find_first_not_of("0123456789") == std::string_view::npos;
}

inline std::optional<int> parse_tcp_port(std::string_view text) {
    const int port = whole_number<std::uint16_t>(text, 10).value_or(0);
    return port > 0 ? std::optional(port) : std::nullopt;
}

/// `HOST[:PORT]`, cut in two and not yet checked.
struct host_and_port {
    explicit host_and_port(std::string_view text) : host(text) {
        const std::size_t colon = text.rfind(':');
        if (colon == std::string_view::npos || text.ends_with(']')) return;
        host = text.substr(0, colon);
        port = text.substr(colon + 1);
    }

    std::string_view host;
    std::optional<std::string_view> port;
};

}  // namespace detail

/// Whether some client or resolver would read `host` as an IP address.
inline bool looks_like_address(std::string_view host) {
    return host.starts_with('[') || std::ranges::count(host, ':') > 1 || host.ends_with(':') ||
           detail::ends_in_number(detail::folded_host(host));
}

/// A host name in lower case with no final dot. Nothing for other text, such as an address in any spelling.
inline std::optional<std::string> canonical_host(std::string_view text) {
    std::string host = detail::folded_host(text);
    if (host.size() > max_name_length || detail::ends_in_number(host)) return std::nullopt;
    if (!detail::every_piece(host, '.', detail::is_host_label)) return std::nullopt;
    return host;
}

/// `HOST[:PORT]` or `*.DOMAIN[:PORT]`: somewhere that a sandbox may go through its proxy.
class host_rule {
public:
    static result<host_rule> parse(std::string_view text, const suffix_port& suffixes) {
        const auto refuse = [text](std::string_view cause) {
            return refusal{reason::invalid_request, fmt::format("\"{}\" {}", abridge(text, 300), cause)};
        };
        if (text.contains('/')) return refuse("has a scheme or a path; write HOST or HOST:PORT");
        const bool wildcard = text.starts_with("*.");
        const detail::host_and_port parts(text.substr(wildcard ? 2 : 0));
        if (parts.host.contains('*')) {
            return refuse("has a misplaced *; a wildcard is written *.example.com");
        }
        if (looks_like_address(parts.host)) return refuse("is an IP address; only host names can be listed");
        auto host = canonical_host(parts.host);
        if (!host) return refuse("is not a host name: ASCII letters, digits and hyphens, with dots between labels");
        const auto port = parts.port ? detail::parse_tcp_port(*parts.port) : std::nullopt;
        if (parts.port && !port) return refuse("has a port that is not a number from 1 to 65535");
        if (wildcard && !suffixes.registrable_domain(*host)) {
            return refuse(fmt::format("would open every site under the public suffix {}", *host));
        }
        return host_rule(std::move(*host), wildcard, port);
    }

    /// Without `*.`.
    const std::string& host() const { return host_; }
    std::vector<int> ports() const { return port_ ? std::vector{*port_} : std::vector{https_port, http_port}; }

    std::string text() const {
        return fmt::format("{}{}{}", wildcard_ ? "*." : "", host_, port_ ? fmt::format(":{}", *port_) : "");
    }

    /// A wildcard covers names at any depth below its domain, but not the domain, and no name with another owner.
    bool covers(std::string_view host, const suffix_port& suffixes) const {
        const auto name = canonical_host(host);
        if (!name) return false;
        if (!wildcard_) return *name == host_;
        return name->ends_with("." + host_) && suffixes.registrable_domain(*name) == suffixes.registrable_domain(host_);
    }

    bool opens(std::string_view host, int port, const suffix_port& suffixes) const {
        return std::ranges::contains(ports(), port) && covers(host, suffixes);
    }

    bool operator==(const host_rule&) const = default;

private:
    host_rule(std::string host, bool wildcard, std::optional<int> port)
        : host_(std::move(host)), wildcard_(wildcard), port_(port) {}

    std::string host_;
    bool wildcard_;
    std::optional<int> port_;
};

}  // namespace sandboxclaim
