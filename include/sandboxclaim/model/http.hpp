#pragma once

#include <sandboxclaim/core/reason.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <cstddef>
#include <string>

namespace sandboxclaim {

inline constexpr std::size_t max_request_body_bytes = std::size_t{64} * 1024;

/// A call of the Sandbox API, as it came off the wire.
struct api_request {
    std::string method{};
    /// The request target without its query, not percent-decoded.
    std::string path{};
    /// The whole `Authorization` header.
    std::string authorization{};
    std::string body{};
};

struct api_reply {
    int status{};
    /// JSON, or empty with status 204.
    std::string body{};

    bool operator==(const api_reply&) const = default;
};

inline api_reply to_reply(const refusal& refused) {
    return {http_status_of(refused.why), boost::json::serialize(boost::json::object{{"reason", name_of(refused.why)},
                                                                                    {"message", refused.message}})};
}

}  // namespace sandboxclaim
