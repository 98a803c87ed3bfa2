#pragma once

#include <sandboxclaim/core/time.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>

namespace sandboxclaim::testing {

/// Every random choice of a run. The standard's distributions differ between libraries, so none is used.
class chance {
public:
    explicit chance(std::uint64_t seed) : bits_(seed) {}

    std::size_t below(std::size_t bound) { return bits_() % bound; }
    bool one_in(std::size_t odds) { return below(odds) == 0; }
    duration up_to(duration longest) { return duration(below(static_cast<std::size_t>(longest.count()) + 1)); }

    /// Races are decided in milliseconds and timeouts in seconds, so each scale is as likely as the next.
    duration any_scale_up_to(duration longest) { return up_to(longest / (1 << below(12))); }

    /// `items` is not empty.
    template <class Range>
    auto& pick(Range& items) {
        return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(below(std::size(items))));
    }

private:
    std::mt19937_64 bits_;
};

}  // namespace sandboxclaim::testing
