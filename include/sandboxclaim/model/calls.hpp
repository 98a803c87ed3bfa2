#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/http.hpp>

#include <boost/json/parse.hpp>

#include <array>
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
    std::optional<declared_mount> mount{};
    /// Often enough to keep the sandbox, even if one touch is lost.
    std::optional<std::int64_t> touch_every_seconds{};
};
BOOST_DESCRIBE_STRUCT(acquired, (), (name, uid, created, addresses, mount, touch_every_seconds))

struct touch_call {
    std::string agent_runtime{};
    /// From the path.
    std::string claim{};
};
BOOST_DESCRIBE_STRUCT(touch_call, (), (agent_runtime))

struct sync_call : touch_call {};
BOOST_DESCRIBE_STRUCT(sync_call, (touch_call), ())

/// A call under `/v1/versions/`. Its target is its ticket's.
struct versions_call {
    /// From the path.
    std::string operation{};
    /// A version, or the name of kept work.
    std::string version{};
    /// Where a read goes on from, as the last parcel gave it.
    std::string cursor{};
    /// The body of a write.
    std::string parcel{};
};
BOOST_DESCRIBE_STRUCT(versions_call, (), (version, cursor))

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

using api_call = std::variant<acquire_call, touch_call, sync_call, release_call, versions_call>;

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
        const bool built_in = mount.role.empty() || mount.role == scratch_role || mount.role == session_role;
        if (built_in ? mount.role == session_role && !mount.id.empty()
                     : !is_plain_name(mount.id) || mount.id.size() > max_name_length) {
            return refusal{
                reason::invalid_request,
                built_in
                    ? "declaration.mounts.0.id: role session takes none"
                    : "declaration.mounts.0.id: must be one path segment of at most 253 bytes, and not '.' or '..'"};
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

inline verdict check_fields(const versions_call& call) {
    const bool names_one = call.operation == "restore" || call.operation == "delete" || call.operation == "read";
    return malformed_unless(!names_one || (is_plain_name(call.version) && !call.version.starts_with('.')),
                            "version: must be a version, or the name of kept work");
}

/// Reads a body into `call`, and refuses a field that it lacks.
template <class Call>
verdict read_body(const api_request& request, Call& call) {
    if (request.body.size() > max_request_body_bytes) {
        return refusal{reason::request_too_large, fmt::format("the body is over {} bytes", max_request_body_bytes)};
    }
    std::string_view text = request.body;
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    boost::system::error_code error;
    const json::value body = json::parse(text, error);
    if (error) return refusal{reason::invalid_request, "the body is not valid JSON: " + error.message()};
    if (!body.is_object()) return refusal{reason::invalid_request, "the body must be a JSON object"};

    // A `handle` that is misspelt or null would otherwise make a release end the whole session.
    if (const json::value* handle = body.get_object().if_contains("handle"); handle && handle->is_null()) {
        return refusal{reason::invalid_request, "handle: expected a string, found null"};
    }
    decoder reader(decoder::unknown_fields::refuse);
    reader.read_fields(body.get_object(), call);
    return malformed_unless(reader.fault().empty(), reader.fault());
}

template <class Call>
result<api_call> parse_body(const api_request& request, Call call) {
    if (request.method != "POST") return refusal{reason::method_not_allowed, "this route takes only POST"};
    if constexpr (std::same_as<Call, versions_call>) {
        if (request.path == parcel_route)
            return api_call(versions_call{.operation = call.operation, .parcel = request.body});
    }
    if (auto bad = read_body(request, call)) return *bad;
    if constexpr (!std::same_as<Call, versions_call>) {
        if (!is_object_name(call.agent_runtime)) {
            return refusal{reason::invalid_request, "agentRuntime: must be the name of an AgentRuntime"};
        }
    }
    if (auto bad = check_fields(call)) return *bad;
    return api_call(std::move(call));
}

}  // namespace detail

inline constexpr std::string_view versions_root = "/v1/versions/";
/// In the order of `job::version_operation`.
inline constexpr auto version_routes =
    std::to_array<std::string_view>({"list", "restore", "delete", "read", "write", "import"});

/// Routes a request and checks everything that can be checked without the cluster.
inline result<api_call> parse_call(const api_request& request) {
    constexpr std::string_view root = "/v1/sandboxes/";
    std::string_view route = request.path;
    if (detail::take(route, root.size()) == root) {
        if (route == "acquire") return detail::parse_body(request, acquire_call{});
        if (route == "release") return detail::parse_body(request, release_call{});
        const std::string claim(detail::take(route, route.find('/')));
        if (route == "/touch") return detail::parse_body(request, touch_call{.claim = claim});
        if (route == "/sync") return detail::parse_body(request, sync_call{{.claim = claim}});
    }
    for (const std::string_view operation : version_routes) {
        if (request.path != fmt::format("{}{}", versions_root, operation)) continue;
        return detail::parse_body(request, versions_call{.operation = std::string(operation)});
    }
    return refusal{reason::unknown_route,
                   "the routes are /v1/sandboxes/ followed by acquire, release, {name}/touch or {name}/sync"};
}

}  // namespace sandboxclaim
