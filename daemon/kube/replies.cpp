#include "kube/replies.hpp"

#include "kube/json.hpp"

#include <fmt/core.h>

namespace sandboxclaim::kube {
namespace {

using std::chrono::seconds;

constexpr std::size_t max_quoted_bytes = 300;
constexpr seconds default_retry_after{1};
constexpr seconds longest_retry_after{300};

/// The API server sends a number of seconds. The date that a proxy may send gets the default.
seconds retry_delay(std::string_view header) {
    seconds::rep count = default_retry_after.count();
    std::from_chars(header.begin(), header.end(), count);
    return std::clamp(seconds(count), seconds::zero(), longest_retry_after);
}

/// The start of a body that is not a Status, as one line of ASCII that is fit for a claim's condition.
std::string quote(const http_result& result) {
    std::string text = result.body.substr(0, max_quoted_bytes);
    std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    return fmt::format("HTTP {}: {}", result.status, text.empty() ? http::status_text(result.status) : text);
}

outcome outcome_of(const http_result& result, const std::string& reason, outcome in_doubt) {
    switch (result.status) {
        case 401: return outcome::unavailable;
        case 404: return outcome::not_found;
        case 408: return in_doubt;
        case 409: return reason == "AlreadyExists" ? outcome::already_exists : outcome::conflict;
        case 410: return outcome::expired;
        case 429: return outcome::throttled;
        default: break;
    }
    if (result.status >= 500) return result.retry_after.empty() ? in_doubt : outcome::throttled;
    return result.status >= 400 ? outcome::rejected : outcome::unavailable;
}

}  // namespace

cluster_reply classify(const http_result& result, bool is_write) {
    const outcome in_doubt = is_write ? outcome::unknown : outcome::unavailable;
    if (!result.failure.empty()) {
        return {.result = result.sent ? in_doubt : outcome::unavailable, .message = result.failure};
    }
    auto body = parse_passing_object(result.body);
    if (result.status / 100 == 2) {
        if (body) return {.result = outcome::ok, .body = std::move(*body)};
        return {.result = in_doubt, .message = fmt::format("HTTP {}: the body is not a JSON object", result.status)};
    }
    cluster_reply reply{.result = outcome_of(result, body ? text_field(*body, "reason") : "", in_doubt),
                        .message = body ? text_field(*body, "message") : ""};
    if (reply.message.empty()) reply.message = quote(result);
    if (reply.result == outcome::throttled) reply.retry_after = retry_delay(result.retry_after);
    return reply;
}

}  // namespace sandboxclaim::kube
