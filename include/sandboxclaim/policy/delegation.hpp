#pragma once

#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/policy/mount_roles.hpp>
#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/policy/signed_token.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr std::string_view delegation_audience = "omnia/sandbox-api";
inline constexpr std::string_view verified_origin = "oidc";

struct delegation_actor {
    std::string sub{};
};
BOOST_DESCRIBE_STRUCT(delegation_actor, (), (sub))

/// The payload of a delegation token: an issuer's word that a runtime acts for a user in one session.
struct delegation {
    std::string iss{};
    /// One audience, or a list.
    json::value aud{};
    /// Seconds since 1970, which may have a fraction.
    std::optional<json::value> exp{};
    std::optional<json::value> nbf{};
    /// The user's pseudonym.
    std::string sub{};
    std::string sid{};
    delegation_actor act{};
    /// The Workspace's name or UID, and the user's role in it.
    std::string wid{};
    std::string wrole{};
    std::string origin{};
};
BOOST_DESCRIBE_STRUCT(delegation, (), (iss, aud, exp, nbf, sub, sid, act, wid, wrole, origin))

/// Reads a payload whose signature holds, and checks that it is meant for this API, now.
inline result<delegation> read_delegation(const json::object& payload, const std::string& issuer, instant now) {
    auto token = read_token<delegation>(payload, issuer, delegation_audience, now,
                                        {reason::invalid_delegation, "the delegation token"});
    if (!token || (!token->sub.empty() && token->sub.size() <= max_subject_bytes)) return token;
    return refusal{reason::invalid_delegation, "the delegation token needs a subject of 1 to 255 bytes"};
}

/// Whether the token was minted for this call. `workspace` owns the caller's namespace.
inline verdict check_delegation(const delegation& token, const acquire_call& call, const team_workspace& workspace) {
    const auto other = [](std::string_view claim, std::string_view wanted) {
        return refusal{reason::wrong_delegation, fmt::format("the delegation token's {} is not {}", claim, wanted)};
    };
    if (token.sid != call.session_id) return other("sid", "this session, " + call.session_id);
    if (token.act.sub != call.agent_runtime) return other("act.sub", "this runtime, " + call.agent_runtime);
    if (token.wid == workspace.metadata.name || token.wid == workspace.metadata.uid) return std::nullopt;
    return other("wid", "this namespace's Workspace, " + workspace.metadata.name);
}

/// Whether this call is shown to be for `owner`, whose browser session a sandbox has.
inline verdict check_session_user(const result<delegation>& token, const acquire_call& call,
                                  const team_workspace* workspace, const std::string& owner) {
    const auto needs = [](std::string_view cause) {
        return refusal{reason::connection_needs_user,
                       fmt::format("the sandbox has one user's browser session, and {}", cause)};
    };
    if (!token) return token.error().why == reason::unavailable ? token.error() : needs(token.error().message);
    if (!workspace) return needs("no Workspace has the namespace, so no delegation token can name it");
    if (auto refused = check_delegation(*token, call, *workspace)) return refused;
    if (token->origin != verified_origin)
        return needs(fmt::format("the delegation token's origin is not {}", verified_origin));
    if (token->sub == owner) return std::nullopt;
    return refusal{reason::declaration_mismatch,
                   "this handle's sandbox has another user's browser session; release it first"};
}

namespace detail {

inline verdict check_standing(const delegation& token, const mount_role& role) {
    if (token.origin != verified_origin) {
        return refusal{reason::insufficient_role,
                       fmt::format("role {} needs a user whose origin is {}", role.name, verified_origin)};
    }
    const auto* held = std::ranges::find(workspace_roles, token.wrole);
    if (held != workspace_roles.end() && held >= std::ranges::find(workspace_roles, role.min_role)) return std::nullopt;
    return refusal{reason::insufficient_role,
                   fmt::format("role {} needs a user who is at least {} in the Workspace", role.name, role.min_role)};
}

}  // namespace detail

/// `spec` with the mount that the call declares, if its user may have it. `workspace` may be null.
inline result<claim_spec> with_declaration(claim_spec spec, const acquire_call& call, const result<delegation>& token,
                                           const std::string& namespace_, const team_workspace* workspace,
                                           const settings& install) {
    if (token && workspace && !check_delegation(*token, call, *workspace)) spec.declared_by = token->sub;
    if (call.declaration.mounts.empty()) return spec;
    const declared_mount& asked = call.declaration.mounts.front();
    spec.mounts.clear();
    if (claim_mount{asked.role}.is_scratch()) return spec;

    if (!token) return token.error();
    if (auto refused = check_storage(namespace_, workspace)) return *refused;
    if (auto refused = check_delegation(*token, call, *workspace)) return *refused;
    if (asked.role == session_role) {
        spec.mounts.push_back({asked.role});
        return spec;
    }
    const auto role = find_role(asked.role, install.mount_roles, *workspace);
    if (!role) return role.error();
    if (auto refused = detail::check_standing(*token, *role)) return *refused;
    const auto mount = resolve_mount(*role, asked.id, token->sub);
    if (!mount) return mount.error();
    spec.mounts.push_back(*mount);
    return spec;
}

}  // namespace sandboxclaim
