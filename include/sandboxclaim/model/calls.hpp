#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/http.hpp>

#include <boost/json/parse.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sandboxclaim {

struct declared_mount {
    std::string role{};
    std::string id{};
};
BOOST_DESCRIBE_STRUCT(declared_mount, (), (role, id))

struct mount_declaration {
    std::vector<declared_mount> mounts{};
    std::string replaces_session{};
};
BOOST_DESCRIBE_STRUCT(mount_declaration, (), (mounts, replaces_session))

struct acquire_call {
    static constexpr bool plain_camel_case = true;

    std::string agent_runtime{};
    std::string session_id{};
    std::string handle{};
    bool must_exist{};
    std::optional<requester> requested_by{};
    mount_declaration declaration{};
};
BOOST_DESCRIBE_STRUCT(acquire_call, (), (agent_runtime, session_id, handle, must_exist, requested_by, declaration))

struct acquired {
    std::string name{};
    std::string uid{};
    std::optional<bool> created{};
    string_map addresses{};
};
BOOST_DESCRIBE_STRUCT(acquired, (), (name, uid, created, addresses))

struct touch_call {
    std::string agent_runtime{};
    /// From the path.
    std::string claim{};
};
BOOST_DESCRIBE_STRUCT(touch_call, (), (agent_runtime))

struct release_call {
    static constexpr bool plain_camel_case = true;

    std::string agent_runtime{};
    std::string session_id{};
    /// Unset means every sandbox of the session.
    std::optional<std::string> handle{};
    bool cancel{};
    bool immediate{};
};
BOOST_DESCRIBE_STRUCT(release_call, (), (agent_runtime, session_id, handle, cancel, immediate))

using api_call = std::variant<acquire_call, touch_call, release_call>;

namespace detail {

inline verdict malformed_unless(bool sound, std::string_view problem) {
    return sound ? verdict() : refusal{reason::invalid_request, std::string(problem)};
}

inline verdict check_session_id(std::string_view field, std::string_view session) {
    if (is_label_value(session)) return std::nullopt;
    return refusal{reason::invalid_request, fmt::format("{}: must be 1 to 63 letters, digits, '-', '_' or '.', with a "
                                                        "letter or digit at each end",
                                                        field)};
}

inline verdict check_handle(std::string_view handle) {
    return malformed_unless(is_handle(handle), "handle: must be <sandbox>/<instance>, each a lower-case DNS label");
}

inline verdict check_fields(const touch_call& call) {
    if (is_object_name(call.claim)) return std::nullopt;
    return refusal{reason::unknown_sandbox, "the path does not hold the name of a claim"};
}

inline verdict check_fields(const release_call& call) {
    if (auto bad = check_session_id("sessionId", call.session_id)) return bad;
    if (auto bad = call.handle ? check_handle(*call.handle) : verdict()) return bad;
    return malformed_unless(!call.cancel || !call.immediate, "cancel and immediate cannot both be set");
}

inline verdict check_fields(const mount_declaration& declared) {
    if (declared.mounts.size() > 1) return refusal{reason::invalid_request, "declaration.mounts: at most one mount"};
    for (const declared_mount& mount : declared.mounts) {
        if (!mount.role.empty() && !is_dns_label(mount.role)) {
            return refusal{reason::invalid_request, "declaration.mounts.0.role: must be a lower-case DNS label"};
        }
    }
    if (declared.replaces_session.empty()) return std::nullopt;
    return check_session_id("declaration.replacesSession", declared.replaces_session);
}

inline verdict check_fields(const acquire_call& call) {
    if (auto bad = check_session_id("sessionId", call.session_id)) return bad;
    if (auto bad = check_handle(call.handle)) return bad;
    if (auto bad = check_fields(call.declaration)) return bad;
    const requester by = call.requested_by.value_or(requester{});
    return malformed_unless(std::max(by.subject.size(), by.agent.size()) <= max_name_length,
                            "requestedBy: subject and agent may each have at most 253 bytes");
}

template <class Call>
result<api_call> parse_body(const api_request& request, Call call) {
    if (request.method != "POST") return refusal{reason::method_not_allowed, "this route takes only POST"};
    if (request.body.size() > max_request_body_bytes) {
        return refusal{reason::request_too_large, fmt::format("the body is over {} bytes", max_request_body_bytes)};
    }
    std::string_view text = request.body;
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    boost::system::error_code error;
    const json::value body = json::parse(text, error);
    if (error) return refusal{reason::invalid_request, "the body is not valid JSON: " + error.message()};
    if (!body.is_object()) return refusal{reason::invalid_request, "the body must be a JSON object"};

    // A misspelt `handle` in a release would otherwise end the whole session.
    decoder reader(decoder::unknown_fields::refuse);
    reader.read_fields(body.get_object(), call);
    if (!reader.fault().empty()) return refusal{reason::invalid_request, reader.fault()};
    if (!is_object_name(call.agent_runtime)) {
        return refusal{reason::invalid_request, "agentRuntime: must be the name of an AgentRuntime"};
    }
    if (auto bad = check_fields(call)) return *bad;
    return api_call(std::move(call));
}

}  // namespace detail

/// Routes a request and checks everything that can be checked without the cluster.
inline result<api_call> parse_call(const api_request& request) {
    constexpr std::string_view root = "/v1/sandboxes/";
    std::string_view route = request.path;
    if (detail::take(route, root.size()) == root) {
        if (route == "acquire") return detail::parse_body(request, acquire_call{});
        if (route == "release") return detail::parse_body(request, release_call{});
        const std::string claim(detail::take(route, route.find('/')));
        if (route == "/touch") return detail::parse_body(request, touch_call{.claim = claim});
    }
    return refusal{reason::unknown_route, "the routes are /v1/sandboxes/ followed by acquire, release or {name}/touch"};
}

}  // namespace sandboxclaim
