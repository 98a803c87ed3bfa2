#pragma once

#include <sandboxclaim/engine/gateway.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Paces the reads that confirm a refusal, since callers can cause them at will. All who ask about one key before
/// its read leaves share that read.
class confirmer {
public:
    confirmer(environment& world, gateway& cluster) : world_(world), gateway_(cluster) {}

    void read(const object_key& key, gateway::handler on_reply) {
        if (waiting_.size() >= most_keys && !waiting_.contains(key)) {
            world_.after({}, [on_reply = std::move(on_reply)] {
                on_reply({.result = outcome::throttled, .message = "too many reads are waiting their turn"});
            });
            return;
        }
        auto& askers = waiting_[key];
        askers.push_back(std::move(on_reply));
        if (askers.size() > 1) return;

        next_turn_ = std::max(next_turn_, world_.now() - burst * spacing) + spacing;
        world_.after(std::max(next_turn_ - world_.now(), duration::zero()), [this, key] {
            gateway_.read(key, [sharing = std::move(waiting_.extract(key).mapped())](const cluster_reply& reply) {
                for (const auto& asker : sharing) asker(reply);
            });
        });
    }

private:
    static constexpr duration spacing = std::chrono::milliseconds(20);
    static constexpr int burst = 50;
    static constexpr std::size_t most_keys = 256;

    environment& world_;
    gateway& gateway_;
    std::map<object_key, std::vector<gateway::handler>> waiting_;
    instant next_turn_;
};

}  // namespace sandboxclaim
