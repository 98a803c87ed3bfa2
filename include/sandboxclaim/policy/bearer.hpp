#pragma once

#include <sandboxclaim/core/base64.hpp>
#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/policy/runtime_checks.hpp>

#include <boost/json/parse.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

/// A token made for the API server, or for anyone else, is worth nothing here.
inline constexpr std::string_view api_audience = "omnia-sandbox-api";

struct reviewed_user {
    std::string username{};
};
BOOST_DESCRIBE_STRUCT(reviewed_user, (), (username))

struct token_review_status {
    bool authenticated{};
    std::vector<std::string> audiences{};
    reviewed_user user{};
};
BOOST_DESCRIBE_STRUCT(token_review_status, (), (authenticated, audiences, user))

struct token_review {
    token_review_status status{};
};
BOOST_DESCRIBE_STRUCT(token_review, (), (status))

struct self_review_status {
    reviewed_user user_info{};
};
BOOST_DESCRIBE_STRUCT(self_review_status, (), (user_info))

struct self_review {
    self_review_status status{};
};
BOOST_DESCRIBE_STRUCT(self_review, (), (status))

inline constexpr std::size_t max_token_bytes = 4096;

inline result<std::string> bearer_token(std::string_view header) {
    const bool bearer = std::ranges::equal(detail::take(header, 7), std::string_view("BEARER "), {}, detail::to_upper);
    detail::take(header, header.find_first_not_of(' '));
    if (header.size() > max_token_bytes) {
        return refusal{reason::unauthenticated, fmt::format("the token is over {} bytes", max_token_bytes)};
    }
    if (bearer && !header.empty() && std::ranges::all_of(header, [](char c) { return c > ' ' && c <= '~'; })) {
        return std::string(header);
    }
    return refusal{reason::unauthenticated, "the Authorization header must be \"Bearer\" and a ServiceAccount token"};
}

inline std::optional<service_account> account_named(std::string_view user) {
    constexpr std::string_view prefix = "system:serviceaccount:";
    const bool prefixed = detail::take(user, prefix.size()) == prefix;
    const std::string_view namespace_ = detail::take(user, user.find(':'));
    if (!prefixed || detail::take(user, 1).empty() || !is_dns_label(namespace_)) return std::nullopt;
    return service_account{std::string(namespace_), std::string(user)};
}

/// Where an engine that the API server takes for `user` keeps its Leases.
inline std::string home_of(std::string_view user, const std::string& otherwise) {
    const auto self = account_named(user);
    return self ? self->namespace_ : otherwise;
}

/// The server's own explanation is not passed on, because it may quote the token.
inline result<service_account> account_of(const token_review& review) {
    if (!review.status.authenticated || !std::ranges::contains(review.status.audiences, api_audience)) {
        return refusal{reason::unauthenticated,
                       fmt::format("the token is invalid, has expired, or is not for the audience {}", api_audience)};
    }
    if (auto account = account_named(review.status.user.username)) return std::move(*account);
    return refusal{reason::wrong_caller, "the token is not a ServiceAccount's"};
}

/// What a JWT says of itself, unverified; empty for anything else.
inline json::object stated_claims(std::string_view token) {
    detail::take(token, token.find('.'));
    detail::take(token, 1);
    boost::system::error_code error;
    json::value claims = json::parse(from_base64(token), error);
    return claims.is_object() ? std::move(claims.get_object()) : json::object();
}

inline bool claims_our_audience(std::string_view token) {
    const json::value audiences = stated_claims(token)["aud"];
    return audiences.is_array() && std::ranges::contains(audiences.get_array(), json::value(api_audience));
}

/// It only ever shortens the time for which a review is reused.
inline std::optional<instant> stated_expiry(std::string_view token) {
    const json::object claims = stated_claims(token);
    const json::value* expiry = claims.if_contains("exp");
    if (!expiry || !expiry->is_int64()) return std::nullopt;
    return instant(std::chrono::seconds(std::clamp<std::int64_t>(expiry->get_int64(), 0, std::int64_t{1} << 40)));
}

}  // namespace sandboxclaim
