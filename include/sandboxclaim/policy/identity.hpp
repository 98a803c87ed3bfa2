#pragma once

#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/model/mount_role.hpp>
#include <sandboxclaim/policy/mount_roles.hpp>
#include <sandboxclaim/policy/signed_token.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr std::string_view identity_audience = "omnia-operator";

/// The payload of an identity token: an issuer's word on who a person is, in one Workspace.
struct person {
    std::string iss{};
    json::value aud{};
    std::optional<json::value> exp{};
    std::optional<json::value> nbf{};
    /// Only its pseudonym is ever stored.
    std::string sub{};
    /// What the same person's delegation tokens have as their subject.
    std::string vuid{};
    std::string workspace{};
    std::string wrole{};
    bool anonymous{};

    bool is_owner() const { return wrole == workspace_roles.back(); }
};
BOOST_DESCRIBE_STRUCT(person, (), (iss, aud, exp, nbf, sub, vuid, workspace, wrole, anonymous))

inline result<person> read_identity(const json::object& payload, const std::string& issuer, instant now) {
    auto token =
        read_token<person>(payload, issuer, identity_audience, now, {reason::unauthenticated, "the identity token"});
    if (!token) return token;
    if (token->anonymous || token->sub.empty() || token->vuid.empty() || token->vuid.size() > max_subject_bytes)
        return refusal{reason::unauthenticated,
                       "the identity token must name a person, with sub and a vuid of at most 255 bytes"};
    if (!is_object_name(token->workspace) || !std::ranges::contains(workspace_roles, token->wrole))
        return refusal{reason::insufficient_role,
                       "the identity token must give the person's workspace, and their wrole in it"};
    return token;
}

/// Whose session this person may store: their own, or if they are an owner the shared one, which is nobody's.
inline result<std::string> session_subject(const person& asker, const sandbox_connection& connection) {
    const std::string named = to_string(connection.key());
    const auto& session = connection.spec.browser_session;
    if (!session) return refusal{reason::connection_kind_not_accepted, named + " has no browserSession"};
    if (session->is_personal()) return asker.vuid;
    if (asker.is_owner()) return std::string();
    return refusal{reason::insufficient_role,
                   named + " has one session for everyone, which only an owner of the Workspace may change"};
}

}  // namespace sandboxclaim
