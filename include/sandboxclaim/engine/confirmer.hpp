#pragma once

#include <sandboxclaim/core/pace.hpp>
#include <sandboxclaim/engine/fair_queue.hpp>
#include <sandboxclaim/engine/gateway.hpp>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Paces each lane's reads that confirm a refusal, since callers can cause them at will. All in a lane who ask about
/// one key before its read leaves share that read.
class confirmer {
public:
    confirmer(environment& world, gateway& cluster) : world_(world), gateway_(cluster) {}

    void read(lane_id lane, const object_key& key, gateway::handler on_reply) {
        line& waiting = lines_[lane];
        const auto shared = waiting.askers.find(key);
        if (shared == waiting.askers.end() ? waiting.askers.size() >= most_keys : waiting.count >= most_askers) {
            world_.after({}, [on_reply = std::move(on_reply)] {
                on_reply({.result = outcome::throttled, .message = "too many reads are waiting their turn"});
            });
            return;
        }
        auto& askers = waiting.askers[key];
        askers.push_back(std::move(on_reply));
        ++waiting.count;
        if (askers.size() > 1) return;
        const duration wait = std::max(waiting.rate.next_turn() - world_.now(), duration::zero());
        waiting.rate.take(world_.now());
        world_.after(wait, [this, lane, key] { send(lane, key); });
    }

private:
    static constexpr std::size_t most_keys = 256;
    static constexpr std::size_t most_askers = 8192;

    struct line {
        std::map<object_key, std::vector<gateway::handler>> askers;
        pace rate{std::chrono::milliseconds(20), 50};
        std::size_t count = 0;
        subscription expiry;
    };

    void send(lane_id lane, const object_key& key) {
        line& waiting = lines_.at(lane);
        waiting.count -= waiting.askers.at(key).size();
        gateway_.read(key, [sharing = std::move(waiting.askers.extract(key).mapped())](const cluster_reply& reply) {
            for (const auto& asker : sharing) asker(reply);
        });
        waiting.expiry = world_.clock().call_at(waiting.rate.paid_at, [this, lane] {
            if (lines_.at(lane).askers.empty()) lines_.erase(lane);
        });
    }

    environment& world_;
    gateway& gateway_;
    std::map<lane_id, line> lines_;
};

}  // namespace sandboxclaim
