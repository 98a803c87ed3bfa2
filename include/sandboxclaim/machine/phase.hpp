#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/policy/lifetime.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr std::size_t max_message_bytes = 1024;

inline void set_condition(claim_status& status, std::string_view type, bool is_true, std::string_view reason_name,
                          std::string_view message, instant now) {
    auto found = std::ranges::find(status.conditions, type, &condition::type);
    if (found == status.conditions.end()) found = status.conditions.insert(found, {.type = std::string(type)});
    const std::string_view state = is_true ? "True" : "False";
    if (found->status != state) found->last_transition_time = std::chrono::floor<std::chrono::seconds>(now);
    found->status = state;
    found->reason = reason_name;
    found->message = abridge(message, max_message_bytes);
}

inline void mark_declared(claim_status& status, instant now) {
    set_condition(status, condition_type::declared, true, "MatchedRegistry",
                  "the claim is what its ToolRegistry declared", now);
}

/// The status of a claim in `phase` for this cause. It is unchanged if the claim is there already.
inline claim_status with_phase(claim_status status, claim_phase phase, const refusal& cause, instant now) {
    const bool bound = phase == claim_phase::bound;
    set_condition(status, condition_type::ready, bound, name_of(cause.why), cause.message, now);
    if (bound || status.phase == claim_phase::bound) {
        set_condition(status, condition_type::ever_bound, true, "Bound", "the sandbox has been ready", now);
    }
    if (!bound) status.addresses.clear();
    status.phase = phase;
    return status;
}

/// The same, for a claim whose idleness is measured.
inline claim_status in_phase(const claim_status& before, claim_phase phase, const refusal& cause, instant now,
                             const sandbox_settings& limits) {
    const bool flapped = phase != claim_phase::failed &&
                         (before.phase == claim_phase::bound || holds(before.conditions, condition_type::ever_bound));
    claim_status status = with_phase(before, phase, cause, now);
    if (before.phase != phase) stamp_phase(status, flapped, now, limits);
    keep_stamp_current(status, now, limits);
    return status;
}

}  // namespace sandboxclaim
