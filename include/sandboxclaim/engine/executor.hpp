#pragma once

#include <sandboxclaim/engine/confirmer.hpp>
#include <sandboxclaim/machine/plan.hpp>

#include <string>
#include <utility>
#include <variant>

namespace sandboxclaim {

/// Carries out one action through its port. The answer never comes inside `perform`.
class executor {
public:
    executor(environment& world, const store& objects, watch_set& watches)
        : world_(world), gateway_(world, objects, watches), confirmer_(world, gateway_) {}

    void perform(const action& next, const gateway::handler& on_reply) {
        std::visit([&](const auto& one) { perform_one(one, on_reply); }, next);
    }

private:
    void perform_one(const cluster_request& request, const gateway::handler& on_reply) {
        gateway_.write(request, [this, key = request.key, on_reply](const cluster_reply& reply) {
            const bool routine = reply.result == outcome::conflict || reply.result == outcome::already_exists ||
                                 reply.result == outcome::not_found;
            if (reply.result != outcome::ok) {
                world_.log({routine ? log_level::debug : log_level::warning,
                            "write failed",
                            {{"object", to_string(key)}, {"cause", reply.message}}});
            }
            on_reply(reply);
        });
    }

    void perform_one(const confirm& read, const gateway::handler& on_reply) { confirmer_.read(read.key, on_reply); }

    void perform_one(const prepare_scratch& request, const gateway::handler& on_reply) {
        world_.volume()->prepare(request, world_.guarded([on_reply](const volume_reply& reply) {
            on_reply({.result = outcome_of(reply.result), .message = reply.message});
        }));
    }

    static outcome outcome_of(volume_outcome result) {
        if (result == volume_outcome::ok) return outcome::ok;
        return result == volume_outcome::unsafe_path ? outcome::rejected : outcome::unavailable;
    }

    environment& world_;
    gateway gateway_;
    confirmer confirmer_;
};

}  // namespace sandboxclaim
