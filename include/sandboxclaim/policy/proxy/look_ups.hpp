#pragma once

#include <sandboxclaim/policy/proxy/gate.hpp>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::proxy {

inline constexpr std::size_t max_look_ups = 4;

/// Those who wait for one host share its look-up, so a slow name holds up no other. Answers are not kept.
class look_up_queue {
public:
    using listener = std::function<void(const decided<route>&)>;

    /// `start` begins a look-up, for which `finish` is called later.
    explicit look_up_queue(std::function<void(const destination&)> start) : start_(std::move(start)) {}

    /// The gate must have found `to` listed, port and all. Once `asker` has gone, `on_done` does not run.
    void ask(const destination& to, std::weak_ptr<void> asker, listener on_done) {
        const auto [entry, is_new] = waiters_.try_emplace(to.host);
        std::erase_if(entry->second, has_gone);
        entry->second.push_back({std::move(asker), std::move(on_done)});
        if (is_new) queued_.push_back(to);
        start_queued();
    }

    void finish(const std::string& host, const decided<route>& found) {
        --running_;
        const std::vector<waiter> answered = std::move(waiters_.at(host));
        waiters_.erase(host);
        for (const waiter& each : answered) {
            if (const auto alive = each.asker.lock()) each.on_done(found);
        }
        start_queued();
    }

    bool is_busy() const { return running_ > 0; }

private:
    struct waiter {
        std::weak_ptr<void> asker;
        listener on_done;
    };

    static bool has_gone(const waiter& each) { return each.asker.expired(); }

    void start_queued() {
        while (running_ < max_look_ups && !queued_.empty()) {
            const destination next = std::move(queued_.front());
            queued_.pop_front();
            if (std::ranges::all_of(waiters_.at(next.host), has_gone)) {
                waiters_.erase(next.host);
            } else {
                ++running_;
                start_(next);
            }
        }
    }

    std::function<void(const destination&)> start_;
    std::map<std::string, std::vector<waiter>> waiters_;
    std::deque<destination> queued_;
    std::size_t running_ = 0;
};

}  // namespace sandboxclaim::proxy
