#pragma once

#include <sandboxclaim/core/reason.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr std::size_t max_request_body_bytes = std::size_t{64} * 1024;

/// The route that takes parcels has a limit of its own.
inline constexpr std::string_view parcel_route = "/v1/versions/write";
inline constexpr std::size_t max_parcel_bytes = std::size_t{1024} * 1024;

inline constexpr std::string_view delegation_header = "X-Omnia-Delegation";
inline constexpr std::string_view ticket_header = "X-Sandboxclaim-Ticket";

/// A call of the Sandbox API, as it came off the wire.
struct api_request {
    std::string method{};
    /// The request target without its query, not percent-decoded.
    std::string path{};
    /// The whole `Authorization` header.
    std::string authorization{};
    std::string body{};
    std::string delegation{};
    /// `NAMESPACE/SECRET`, for the routes under `/v1/versions/`.
    std::string ticket{};
    /// The address that it came from.
    std::string peer{};
};

enum class body_type : std::uint8_t { json, bytes, metrics };

struct api_reply {
    int status{};
    /// Empty with status 204.
    std::string body{};
    body_type type = body_type::json;
    /// What a 405 lists in its `Allow` header.
    std::string_view allowed_methods = "POST";

    bool operator==(const api_reply&) const = default;
};

inline refusal daemon_stopping() {
    return {reason::unavailable, "the daemon is stopping; try again"};
}

inline boost::json::object to_json(const refusal& refused) {
    return {{"reason", name_of(refused.why)}, {"message", refused.message}};
}

inline api_reply to_reply(const refusal& refused) {
    return {http_status_of(refused.why), boost::json::serialize(to_json(refused))};
}

}  // namespace sandboxclaim
