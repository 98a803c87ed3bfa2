#pragma once

#include <sandboxclaim/testing/simulation/scene.hpp>

#include <algorithm>
#include <map>
#include <string>

namespace sandboxclaim::testing {

/// No acknowledged use is lost: it cancels an earlier release, and buys a whole idle timeout.
class lifetime_check {
public:
    explicit lifetime_check(scene& world) : world_(world) {
        world.observers.emplace_back([this](const object_key& key, const api_object* before, const api_object* after) {
            if (key.type == resource::claim && before) on_claim(*as<sandbox_claim>(before), as<sandbox_claim>(after));
            if (key.type != resource::runtime || !after) return;
            duration& shortest = shortest_timeouts_.try_emplace(key, duration::max()).first->second;
            shortest = std::min(shortest, as<agent_runtime>(after)->spec.sandbox.idle_timeout);
        });
    }

    /// An acquire, touch or sync that began at `asked_at` has succeeded.
    void on_used(const std::string& uid, instant asked_at) {
        life& one = lives_[uid];
        one.last_use = std::max(one.last_use, asked_at);
        judge(uid, one);
    }

    /// Such a call may end its claims until it has been answered. Returns its number.
    std::size_t on_immediate_release(const object_key& runtime, const release_call& call) {
        releases_.push_back({topic::session(runtime, call.session_id), call.handle});
        return releases_.size() - 1;
    }

    /// One that has failed may still have a write on its way.
    void on_released(std::size_t number, bool succeeded) {
        releases_[number].until = world_.clock.now() + (succeeded ? duration::zero() : std::chrono::minutes(1));
    }

private:
    struct release {
        std::string session;
        std::optional<std::string> handle;
        instant until = never;
    };

    struct life {
        instant last_use{};
        /// When the server stored the present `releaseAt`.
        instant released_at = never;
        instant ended_at = never;
        /// A use after this time should have kept it.
        instant spared_by_use_after = never;
    };

    void on_claim(const sandbox_claim& before, const sandbox_claim* after) {
        if (!before.live()) return;
        const instant now = world_.clock.now();
        life& one = lives_[before.metadata.uid];
        if (after && after->live()) {
            if (after->status.release_at != before.status.release_at) one.released_at = now;
            return;
        }
        one.ended_at = one.spared_by_use_after = now;
        const bool failed =
            after && !after->deleting() && after->ready().reason != name_of(reason::sandbox_never_ready);
        const bool given_up = std::ranges::any_of(releases_, [&](const release& asked) {
            return now <= asked.until && asked.handle.value_or(before.spec.handle) == before.spec.handle &&
                   asked.session == topic::session(before.runtime_key(), before.spec.session_id);
        });
        if (!world_.writer.replica.empty() && !failed && !given_up) {
            // One replica's clock stamps the use, and another's judges it.
            const instant idle_since = now + 2 * largest_clock_offset - shortest_timeouts_[before.runtime_key()];
            const bool released = before.status.release_at.value_or(never) <= now + largest_clock_offset;
            one.spared_by_use_after = std::min(now, released ? std::max(one.released_at, idle_since) : idle_since);
        }
        judge(before.metadata.uid, one);
    }

    void judge(const std::string& uid, const life& one) {
        if (one.last_use <= one.spared_by_use_after) return;
        world_.violate(one.last_use > one.ended_at ? fmt::format("a use of {} was acknowledged after it had ended", uid)
                                                   : fmt::format("{} was reaped {} after a use that was acknowledged",
                                                                 uid, format_go_duration(one.ended_at - one.last_use)));
    }

    scene& world_;
    std::map<std::string, life> lives_;
    std::map<object_key, duration> shortest_timeouts_;
    std::vector<release> releases_;
};

}  // namespace sandboxclaim::testing
