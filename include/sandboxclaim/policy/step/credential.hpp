#pragma once

#include <sandboxclaim/model/step/runner.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::step {

inline constexpr std::string_view credential_prefix = "awf_";
/// In hex digits.
inline constexpr std::size_t credential_secret_length = 64;
/// A failed step's command may still be stopping, so its Lease outlasts its timeout by this.
inline constexpr std::chrono::seconds lease_margin(30);
static_assert(time_to_start + time_to_kill < lease_margin);

/// It names its workspace, so that checking it takes one read.
inline std::string make_credential(std::string_view secret, const agent_policy& agent) {
    return fmt::format("{}{}.{}.{}", credential_prefix, secret, agent.namespace_, agent.sandbox);
}

/// The Sandbox that a credential claims to be for.
inline std::optional<object_key> workspace_of(std::string_view credential) {
    if (detail::take(credential, credential_prefix.size()) != credential_prefix) return std::nullopt;
    const auto next_part = [&] {
        const std::string_view part = detail::take(credential, credential.find('.'));
        detail::take(credential, 1);
        return part;
    };
    const std::string_view secret = next_part();
    const std::string_view namespace_ = next_part();
    if (secret.size() != credential_secret_length || !is_dns_label(namespace_) || !is_dns_label(credential))
        return std::nullopt;
    return object_key{resource::sandbox, std::string(namespace_), std::string(credential)};
}

/// A worker's clock may be somewhat ahead of ours, but nothing is good for longer than the longest step.
inline std::optional<grant> live_grant(const k8s::lease& lease, std::string_view credential_sha256, instant now) {
    const std::optional<grant> granted = record_on(lease).value_or(lease_record()).granted;
    const bool live = granted && granted->credential_sha256 == credential_sha256 &&
                      granted->attempt == lease.holder() && now < granted->expires_at &&
                      granted->expires_at <= now + std::chrono::seconds(most_timeout_seconds) + lease_margin;
    return live ? granted : std::nullopt;
}

/// As RFC 7662 has it. The team is the namespace, the one claim that whoever writes a Lease cannot make up.
inline json::object introspection_of(const object_key& workspace, const grant& granted) {
    json::object reply{{"active", true},
                       {"scope", "models tools"},
                       {"token_type", "Bearer"},
                       {"exp", std::chrono::floor<std::chrono::seconds>(granted.expires_at).time_since_epoch().count()},
                       {"sub", workspace.namespace_ + "/" + workspace.name},
                       {"team", workspace.namespace_}};
    for (const json::value& part : {encode<binding>(granted), encode(granted.limits)})
        reply.insert(part.get_object().begin(), part.get_object().end());
    return reply;
}

}  // namespace sandboxclaim::step
