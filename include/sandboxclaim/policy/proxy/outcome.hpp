#pragma once

#include <sandboxclaim/core/result.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::proxy {

/// What the egress proxy decides about a connection.
enum class outcome : std::uint8_t {
    allowed,
    bad_request,
    head_too_large,
    request_timeout,
    too_many_connections,
    host_not_listed,
    port_not_listed,
    host_mismatch,
    address_refused,
    look_up_failed,
    dial_failed,
    bad_response,
    not_tls,
    bad_client_hello,
    no_server_name,
    server_name_mismatch,
    abandoned,
    idle,
    memory_limit,
};

struct outcome_info {
    std::string_view name;
    /// Empty where the client is past hearing HTTP.
    std::string_view status{};
};

/// In the order of `outcome`.
inline constexpr auto outcome_table = std::to_array<outcome_info>({
    {"Allowed"},
    {"BadRequest", "400 Bad Request"},
    {"HeadTooLarge", "431 Request Header Fields Too Large"},
    {"RequestTimeout", "408 Request Timeout"},
    {"TooManyConnections", "503 Service Unavailable"},
    {"HostNotListed", "403 Forbidden"},
    {"PortNotListed", "403 Forbidden"},
    {"HostMismatch", "403 Forbidden"},
    {"AddressRefused", "403 Forbidden"},
    {"LookUpFailed", "502 Bad Gateway"},
    {"DialFailed", "502 Bad Gateway"},
    {"BadResponse", "502 Bad Gateway"},
    {"NotTLS", "403 Forbidden"},
    {"BadClientHello"},
    {"NoServerName"},
    {"ServerNameMismatch"},
    {"Abandoned"},
    {"Idle"},
    {"MemoryLimit"},
});

inline const outcome_info& info_of(outcome what) {
    return outcome_table.at(static_cast<std::size_t>(what));
}

struct denial {
    outcome why{};
    /// It is logged, so of the client's text it holds at most a host.
    std::string message{};
};

template <class T>
using decided = result<T, denial>;

/// Nothing while more bytes are needed.
template <class T>
using reading = std::optional<decided<T>>;

inline constexpr std::string_view tunnel_established = "HTTP/1.1 200 Connection established\r\n\r\n";

/// What the client is sent before its connection is closed.
inline std::string last_words(const denial& denied) {
    const auto& [name, status] = info_of(denied.why);
    // A fatal TLS alert: access_denied.
    if (status.empty()) return {21, 3, 3, 0, 2, 2, 49};
    const std::string body =
        boost::json::serialize(boost::json::object{{"reason", name}, {"message", denied.message}}) + "\n";
    // Of a refused CONNECT, clients show the status line at most.
    return fmt::format(
        "HTTP/1.1 {} ({})\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
        status, name, body.size(), body);
}

}  // namespace sandboxclaim::proxy
