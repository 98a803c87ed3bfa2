#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/codec.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// Reads the payload of a JWT whose signature holds into a `Token`, which has `iss`, `aud`, `exp` and `nbf`, and checks
/// that it is meant for this audience, now. The cause of a refusal is added to the message of `invalid`.
template <class Token>
result<Token> read_token(const json::object& payload, std::string_view issuer, std::string_view audience, instant now,
                         const refusal& invalid) {
    const auto fault = [&](std::string_view problem) {
        return refusal{invalid.why, fmt::format("{} {}", invalid.message, problem)};
    };
    constexpr double clock_offset_seconds = 30;
    const double seconds = in_seconds(now.time_since_epoch());

    Token token;
    decoder reader;
    reader.read_fields(payload, token);
    if (!reader.fault().empty()) return fault("has a claim of the wrong type: " + reader.fault());
    if (token.iss != issuer) return fault(fmt::format("is not from the issuer {}", issuer));
    const json::array audiences = token.aud.is_array() ? token.aud.get_array() : json::array(1, token.aud);
    if (!std::ranges::contains(audiences, json::value(audience)))
        return fault(fmt::format("is not for the audience {}", audience));
    const std::optional<json::value>& expiry = token.exp;
    const std::optional<json::value>& start = token.nbf;
    if (!expiry || !expiry->is_number()) return fault("has no expiry");
    if (expiry->to_number<double>() <= seconds) return fault("has expired");
    if (start && (!start->is_number() || start->to_number<double>() > seconds + clock_offset_seconds))
        return fault("is not valid yet");
    return token;
}

inline constexpr std::size_t max_subject_bytes = 255;

/// Takes the SHA-256 of a user's id, in hex.
inline std::string pseudonym_from(const std::string& hash) {
    return hash.substr(0, 16);
}

}  // namespace sandboxclaim
