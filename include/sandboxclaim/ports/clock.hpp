#pragma once

#include <sandboxclaim/core/time.hpp>
#include <sandboxclaim/ports/subscription.hpp>

#include <functional>

namespace sandboxclaim {

/// Wall-clock time, because deadlines are stored on claims and outlive the process.
class clock_port {
public:
    virtual ~clock_port() = default;

    virtual instant now() const = 0;

    /// Runs `callback` once, at `when` or as soon after as possible, and never inside this call.
    [[nodiscard]] virtual subscription call_at(instant when, std::function<void()> callback) = 0;
};

}  // namespace sandboxclaim
