#pragma once

#include <sandboxclaim/model/runtime.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

namespace sandboxclaim {

/// Whether a session that holds `held` may have `wanted` as well.
inline verdict check_session_limits(std::span<const sandbox_claim* const> held, const claim_spec& wanted,
                                    const sandbox_settings& limits) {
    if (std::ssize(held) >= limits.max_per_session) {
        return refusal{reason::session_limit_reached, fmt::format("session {} is at its runtime's maxPerSession of {}",
                                                                  wanted.session_id, limits.max_per_session)};
    }
    const std::string_view sandbox = sandbox_of_handle(wanted.handle);
    const auto instances = std::ranges::count_if(
        held, [sandbox](const sandbox_claim* other) { return sandbox_of_handle(other->spec.handle) == sandbox; });
    if (!wanted.max_instances || instances < *wanted.max_instances) return std::nullopt;
    return refusal{reason::instance_limit_reached, fmt::format("session {} is at the maxInstances of {} for sandbox {}",
                                                               wanted.session_id, *wanted.max_instances, sandbox)};
}

inline refusal ceiling_reached(const agent_runtime& runtime) {
    return {reason::ceiling_reached, fmt::format("{} is at its maxConcurrent of {}", to_string(runtime.key()),
                                                 runtime.spec.sandbox.max_concurrent)};
}

/// The claim that serves a handle, among a session's live claims in order of precedence.
inline const sandbox_claim* claim_for_handle(std::span<const sandbox_claim* const> session, std::string_view handle) {
    const auto found = std::ranges::find_if(session, [handle](const auto* one) { return one->spec.handle == handle; });
    return found == session.end() ? nullptr : *found;
}

/// Where a claim that has no slot stands in its session.
struct session_standing {
    /// Another claim serves the same handle.
    bool duplicate{};
    verdict held_back{};

    bool eligible() const { return !duplicate && !held_back; }
};

/// One for each of `session`, which lists the live claims in order of precedence: those admitted, then the others
/// oldest first.
inline std::vector<session_standing> standings_in(std::span<const sandbox_claim* const> session,
                                                  const sandbox_settings& limits) {
    std::vector<session_standing> standings;
    std::vector<const sandbox_claim*> ahead;
    std::set<std::string_view> handles;
    for (const sandbox_claim* one : session) {
        const bool duplicate = !one->spec.handle.empty() && !handles.insert(one->spec.handle).second;
        standings.push_back({duplicate, check_session_limits(ahead, one->spec, limits)});
        if (one->holds_slot() || standings.back().eligible()) ahead.push_back(one);
    }
    return standings;
}

inline session_standing standing_of(const sandbox_claim& claim, std::span<const sandbox_claim* const> session,
                                    const sandbox_settings& limits) {
    const auto found = std::ranges::find(session, &claim);
    if (found == session.end()) return {};
    return standings_in({session.begin(), std::next(found)}, limits).back();
}

}  // namespace sandboxclaim
