#pragma once

#include <sandboxclaim/policy/step/credential.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

/// Who may take a workspace's Lease, and what its holder writes there.
namespace sandboxclaim::step {

inline constexpr std::size_t most_attempts_kept = 100;

/// `never` for a holder that states no time.
inline instant held_until(const k8s::lease& lease) {
    if (lease.holder().empty()) return {};
    const std::optional<instant> since = parse_rfc3339(lease.spec.acquire_time);
    return since ? *since + std::chrono::seconds(lease.spec.lease_duration_seconds.value_or(0)) : never;
}

inline const past_attempt* earlier_attempt(const lease_record& record, const binding& wanted) {
    const auto found = std::ranges::find_if(
        record.attempts, [&](const past_attempt& one) { return one.run == wanted.run && one.step == wanted.step; });
    return found == record.attempts.end() ? nullptr : &*found;
}

/// Nobody saw the command end if its pod went from under it.
inline bool has_known_end(const past_attempt& one) {
    return one.outcome != ending::unknown && one.outcome != ending::pod_replaced;
}

/// Attempts with no known end are the last to be forgotten.
inline lease_record with_start(lease_record record, const grant& granted) {
    if (record.attempts.size() >= most_attempts_kept) {
        const auto known = std::ranges::find_if(record.attempts, has_known_end);
        record.attempts.erase(known == record.attempts.end() ? record.attempts.begin() : known);
    }
    record.attempts.push_back({granted.attempt, granted.run, granted.step});
    record.granted = granted;
    return record;
}

/// With no outcome the command never started, so the step may be tried again.
inline lease_record with_end(lease_record record, const std::string& attempt, std::optional<ending> outcome) {
    if (record.granted && record.granted->attempt == attempt) record.granted.reset();
    const auto own = std::ranges::find(record.attempts, attempt, &past_attempt::attempt);
    if (own == record.attempts.end()) return record;
    if (outcome) {
        own->outcome = *outcome;
    } else {
        record.attempts.erase(own);
    }
    return record;
}

}  // namespace sandboxclaim::step
