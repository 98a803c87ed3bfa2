#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/engine/fair_queue.hpp>
#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/ports/subscription.hpp>

#include <cstddef>
#include <map>
#include <utility>

namespace sandboxclaim {

/// Counts each caller's open calls. Acquires are counted apart, so a full queue never shuts out the release that
/// would move it.
class occupancy {
public:
    explicit occupancy(const settings& limits) : limits_(limits) {}

    /// The call is counted until the result is dropped, which must be before this is destroyed.
    result<subscription> enter(lane_id caller, bool acquires) {
        const std::pair key{caller, acquires};
        const auto found = counts_.find(key);
        const std::size_t held = found == counts_.end() ? 0 : found->second;
        if (held >= limits_.max_waiters) {
            return refusal{reason::too_many_requests,
                           fmt::format("this runtime is at its limit of {} waiting calls", limits_.max_waiters)};
        }
        if (total_ >= limits_.max_calls && held >= assured_calls) {
            return refusal{reason::too_many_requests,
                           fmt::format("{} calls are waiting, and {} are this runtime's", total_, held)};
        }
        ++total_;
        ++counts_[key];
        return subscription(nullptr, [this, key](void*) {
            --total_;
            if (--counts_[key] == 0) counts_.erase(key);
        });
    }

private:
    /// However busy the others keep the daemon.
    static constexpr std::size_t assured_calls = 16;

    const settings& limits_;
    std::map<std::pair<lane_id, bool>, std::size_t> counts_;
    std::size_t total_ = 0;
};

}  // namespace sandboxclaim
