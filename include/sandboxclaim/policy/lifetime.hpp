#pragma once

#include <sandboxclaim/model/runtime.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace sandboxclaim {

/// A short idle timeout must not end a claim whose image is still being pulled.
inline constexpr duration shortest_unbound_allowance = std::chrono::minutes(10);

namespace detail {

inline std::int64_t touch_interval_seconds(const sandbox_settings& limits) {
    return std::chrono::floor<std::chrono::seconds>(limits.idle_timeout / 2).count();
}

}  // namespace detail

/// Records a use at `now`.
inline void stamp(claim_status& status, instant now, const sandbox_settings& limits) {
    status.last_used_at = std::chrono::floor<std::chrono::seconds>(now);
    status.touch_interval_seconds = detail::touch_interval_seconds(limits);
    status.idle_since.reset();
}

/// A use before this time may have been accepted without a write, so idleness counts from here.
inline instant covered_until(const claim_status& status) {
    if (!status.last_used_at) return instant::min();
    constexpr std::int64_t longest_seconds = std::int64_t{1} << 33;
    const auto interval = std::clamp<std::int64_t>(status.touch_interval_seconds.value_or(0), 0, longest_seconds);
    // The stamp was rounded down to a whole second.
    return *status.last_used_at + std::chrono::seconds(interval + 1);
}

/// Records a change of phase. A pod that crashes again and again is not in use, so that buys it no time.
inline void stamp_phase(claim_status& status, bool flapped, instant now, const sandbox_settings& limits) {
    const auto idle_since = flapped && status.last_used_at
                                ? std::optional(status.idle_since.value_or(covered_until(status)))
                                : std::nullopt;
    stamp(status, now, limits);
    status.idle_since = idle_since;
    // Only a claim that has just been handed out is sure to be touched soon.
    if (flapped || status.phase != claim_phase::bound) status.touch_interval_seconds.reset();
}

/// The status after a touch or an acquire. It equals `status` when no write is due.
inline claim_status renewed(claim_status status, instant now, const sandbox_settings& limits) {
    if (status.release_at || status.idle_since || now >= covered_until(status)) stamp(status, now, limits);
    status.release_at.reset();
    return status;
}

inline std::int64_t touch_every_seconds(const sandbox_settings& limits) {
    return std::max<std::int64_t>(std::chrono::floor<std::chrono::seconds>(limits.idle_timeout / 3).count(), 1);
}

/// Stamps a claim that has no stamp, and shortens a throttle left from a longer idle timeout.
inline void keep_stamp_current(claim_status& status, instant now, const sandbox_settings& limits) {
    if (!status.last_used_at) {
        stamp_phase(status, false, now, limits);
    } else if (status.touch_interval_seconds.value_or(0) > detail::touch_interval_seconds(limits)) {
        stamp(status, std::min(now, covered_until(status)), limits);
    } else if (status.idle_since > next_whole_second(now + limits.idle_timeout / 2) + std::chrono::seconds(5)) {
        // The margin is for another replica's clock.
        status.idle_since = next_whole_second(now);
    }
}

inline duration idle_allowance(const claim_status& status, const sandbox_settings& limits) {
    if (status.phase == claim_phase::bound) return limits.idle_timeout;
    return std::max(limits.idle_timeout, shortest_unbound_allowance);
}

/// `never` for a claim without a phase or a stamp: its idleness has not been measured.
inline instant stale_at(const claim_status& status, const sandbox_settings& limits) {
    if (!status.phase || !status.last_used_at) return never;
    // An acquire that waits for the pod to come back gets a moment to renew the claim.
    return std::max(status.idle_since.value_or(covered_until(status)) + idle_allowance(status, limits),
                    covered_until(status) + std::min<duration>(limits.idle_timeout, std::chrono::seconds(2)));
}

inline instant release_deadline(const claim_spec& claim, instant now, const sandbox_settings& limits) {
    return next_whole_second(now + (claim.shared_mount() ? limits.mount_release_grace : limits.release_grace));
}

}  // namespace sandboxclaim
