#pragma once

#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/policy/signed_token.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

inline constexpr const char* grant_issuer = "sandboxclaim";
inline constexpr const char* grant_audience = "sandboxclaim/session-store";
/// A pod that takes longer to start is made again, with another.
inline constexpr duration read_grant_life = std::chrono::minutes(10);

enum class grant_use : std::uint8_t { read, write };
BOOST_DESCRIBE_ENUM(grant_use, read, write)

/// The payload of a grant: the daemon's word that one pod may read or write one stored session, once.
struct grant {
    std::string iss{};
    json::value aud{};
    std::optional<json::value> exp{};
    std::optional<json::value> nbf{};
    std::string jti{};
    grant_use use{};
    std::string namespace_{};
    std::string claim{};
    std::string claim_uid{};
    std::string connection{};
    std::string connection_uid{};
    /// Empty for a shared session.
    std::string sub{};

    instant expiry() const { return instant(std::chrono::seconds(exp.value_or(0).to_number<std::int64_t>())); }
};
BOOST_DESCRIBE_STRUCT(grant, (),
                      (iss, aud, exp, nbf, jti, use, namespace_, claim, claim_uid, connection, connection_uid, sub))

/// An enrolment's grants all have one id, so it writes once however many are made. Each that reads has its own.
inline grant grant_for(const sandbox_claim& claim, const sandbox_connection& connection, std::string subject,
                       instant expiry) {
    const std::string& uid = claim.metadata.uid;
    const bool writes = claim.spec.enrolment.has_value();
    return {.iss = grant_issuer,
            .aud = json::string(grant_audience),
            .exp = std::chrono::floor<std::chrono::seconds>(expiry).time_since_epoch().count(),
            .jti = writes ? uid : fmt::format("{}.{}", uid, expiry.time_since_epoch().count()),
            .use = writes ? grant_use::write : grant_use::read,
            .namespace_ = claim.metadata.namespace_,
            .claim = claim.metadata.name,
            .claim_uid = uid,
            .connection = connection.metadata.name,
            .connection_uid = connection.metadata.uid,
            .sub = std::move(subject)};
}

inline result<grant> read_grant(const json::object& payload, instant now) {
    return read_token<grant>(payload, grant_issuer, grant_audience, now, {reason::unauthenticated, "the grant"});
}

}  // namespace sandboxclaim
