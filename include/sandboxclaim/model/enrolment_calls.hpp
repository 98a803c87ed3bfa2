#pragma once

#include <sandboxclaim/model/calls.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr std::string_view enrolments_route = "/v1/enrolments";
inline constexpr std::string_view sessions_route = "/v1/sessions/";

inline constexpr duration shortest_enrolment = std::chrono::minutes(1);
inline constexpr duration longest_enrolment = std::chrono::minutes(20);

enum class enrolment_verb : std::uint8_t { begin, show, cancel, forget_session, forget_shared_session };

/// A call by a person. Who that is, and the namespace, come from the identity token alone.
struct enrolment_call {
    enrolment_verb asked{};
    /// From the path.
    std::string enrolment{};
    std::string connection{};
    std::optional<duration> max_duration{};
};
BOOST_DESCRIBE_STRUCT(enrolment_call, (), (connection, max_duration))

struct enrolment_state {
    std::string name{};
    std::string connection{};
    claim_phase phase{};
    std::string reason{};
    std::string message{};
    std::string view_address{};
    std::optional<instant> expires_at{};
};
BOOST_DESCRIBE_STRUCT(enrolment_state, (), (name, connection, phase, reason, message, view_address, expires_at))

/// The methods of a route that is a person's. Empty for any other path.
inline std::string_view enrolment_methods(std::string_view path) {
    if (path == enrolments_route) return "POST";
    if (path.starts_with(fmt::format("{}/", enrolments_route))) return "GET, DELETE";
    return path.starts_with(sessions_route) ? "DELETE" : "";
}

inline verdict check_enrolment_length(std::string_view field, const std::optional<duration>& length) {
    if (!length || (*length >= shortest_enrolment && *length <= longest_enrolment)) return std::nullopt;
    return refusal{reason::invalid_request, fmt::format("{}: must be from 1m to 20m", field)};
}

/// For a path that has `enrolment_methods`.
inline result<enrolment_call> parse_enrolment_call(const api_request& request) {
    const std::string_view methods = enrolment_methods(request.path);
    const bool shows = request.method == "GET" && methods.starts_with("GET");
    if (!shows && request.method != (request.path == enrolments_route ? "POST" : "DELETE"))
        return refusal{reason::method_not_allowed, fmt::format("this route takes only {}", methods)};

    enrolment_call call;
    if (request.path == enrolments_route) {
        if (auto bad = detail::read_body(request, call)) return *bad;
        if (auto bad = check_enrolment_length("maxDuration", call.max_duration)) return *bad;
        if (is_object_name(call.connection)) return call;
        return refusal{reason::invalid_request, "connection: must be the name of a Connection"};
    }
    const bool forgets = request.path.starts_with(sessions_route);
    std::string_view rest =
        std::string_view(request.path).substr(forgets ? sessions_route.size() : enrolments_route.size() + 1);
    const std::string name(detail::take(rest, rest.find('/')));
    if (!is_object_name(name) || (!rest.empty() && (!forgets || rest != "/shared")))
        return refusal{reason::unknown_route, "the path does not end in a name"};
    if (!forgets)
        return enrolment_call{.asked = shows ? enrolment_verb::show : enrolment_verb::cancel, .enrolment = name};
    return enrolment_call{
        .asked = rest.empty() ? enrolment_verb::forget_session : enrolment_verb::forget_shared_session,
        .connection = name};
}

}  // namespace sandboxclaim
