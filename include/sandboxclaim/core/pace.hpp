#pragma once

#include <sandboxclaim/core/time.hpp>

#include <algorithm>

namespace sandboxclaim {

/// A rate: `burst` at once, and then one each `spacing`.
struct pace {
    duration spacing{};
    int burst{};
    /// When all that has been taken will have been paid for.
    instant paid_at{};

    /// When the next may go; not after `now` if it may go at once.
    instant next_turn() const { return paid_at - (burst - 1) * spacing; }
    void take(instant now) { paid_at = std::max(paid_at, now) + spacing; }
};

}  // namespace sandboxclaim
