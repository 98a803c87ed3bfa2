#pragma once

#include <sandboxclaim/ports/clock.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim::testing {

/// A clock and an event loop. Time moves only when told to, and callbacks due together run in the order given.
class virtual_clock : public clock_port {
public:
    static constexpr instant epoch = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

    instant now() const override { return now_; }

    subscription call_at(instant when, std::function<void()> callback) override {
        const turn place = enqueue(when, std::move(callback));
        return {nullptr, [weak = std::weak_ptr(queue_), place](void*) {
                    // Extracted first, because destroying a callback may drop other subscriptions.
                    if (const auto queue = weak.lock()) queue->extract(place);
                }};
    }

    /// Like `call_at`, with no way to cancel.
    void post(duration delay, std::function<void()> callback) { enqueue(now_ + delay, std::move(callback)); }

    /// Runs everything that falls due within `length`, each at its own time.
    void advance(duration length = {}) {
        const instant end = now_ + length;
        while (!queue_->empty() && queue_->begin()->first.first <= end) {
            const auto due = queue_->extract(queue_->begin());
            now_ = due.key().first;
            due.mapped()();
        }
        now_ = end;
    }

private:
    using turn = std::pair<instant, std::uint64_t>;
    using queue_type = std::map<turn, std::function<void()>>;

    turn enqueue(instant when, std::function<void()> callback) {
        return queue_->emplace(turn{std::max(when, now_), ++last_turn_}, std::move(callback)).first->first;
    }

    instant now_ = epoch;
    std::uint64_t last_turn_ = 0;
    std::shared_ptr<queue_type> queue_ = std::make_shared<queue_type>();
};

}  // namespace sandboxclaim::testing
