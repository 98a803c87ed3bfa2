#pragma once

#include <sandboxclaim/ports/subscription.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

namespace sandboxclaim::volume {

/// Stops background file work for a moment, so that a caller has the disk and the cores. The work then goes on for as
/// long as it stood still, so callers can at most double its time.
class right_of_way : public std::enable_shared_from_this<right_of_way> {
public:
    using clock = std::chrono::steady_clock;
    static constexpr auto longest = std::chrono::milliseconds(200);

    /// On the event loop. It lasts until the result is dropped, or for `longest`.
    subscription take(clock::time_point now = clock::now()) {
        if (now < until_.load() + (until_.load() - since_) + 2 * nap) return nullptr;
        since_ = now;
        until_ = now + longest;
        return {this, [self = shared_from_this(), now](void*) {
                    if (self->since_ == now) self->until_ = std::min(self->until_.load(), clock::now());
                }};
    }

    bool is_taken(clock::time_point now = clock::now()) const { return now < until_.load(); }

    /// On a worker.
    void yield() const {
        while (is_taken()) std::this_thread::sleep_for(nap);
    }

private:
    static constexpr auto nap = std::chrono::milliseconds(2);

    clock::time_point since_;
    std::atomic<clock::time_point> until_;
};

}  // namespace sandboxclaim::volume
