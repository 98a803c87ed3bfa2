#pragma once

#include <sandboxclaim/engine/confirmer.hpp>
#include <sandboxclaim/machine/plan.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <variant>

namespace sandboxclaim {

/// How long a job on a whole tree may take, and any other. A hung volume never answers.
inline constexpr duration longest_tree_job = std::chrono::minutes(10);
inline constexpr duration longest_small_job = std::chrono::seconds(30);

/// Carries out one action through its port. The answer never comes inside `perform`.
class executor {
public:
    using handler = std::function<void(const action_reply&)>;

    executor(environment& world, const store& objects, watch_set& watches)
        : world_(world), gateway_(world, objects, watches), confirmer_(world, gateway_) {}

    void perform(const action& next, const handler& on_reply) {
        std::visit([&](const auto& one) { this->perform_one(one, on_reply); }, next);
    }

private:
    void perform_one(const cluster_request& request, const handler& on_reply) {
        gateway_.write(request, [this, key = request.key, on_reply](const cluster_reply& reply) {
            const bool routine = reply.result == outcome::conflict || reply.result == outcome::already_exists ||
                                 reply.result == outcome::not_found;
            if (reply.result != outcome::ok) {
                world_.log({routine ? log_level::debug : log_level::warning,
                            "write failed",
                            {{"object", to_string(key)}, {"cause", reply.message}}});
            }
            on_reply({reply});
        });
    }

    void perform_one(const confirm& read, const handler& on_reply) {
        confirmer_.read(read.key, [on_reply](const cluster_reply& reply) { on_reply({reply}); });
    }

    void perform_one(const session_query& query, const handler& on_reply) {
        world_.sessions()->is_gone(query, world_.guarded([on_reply](bool gone) { on_reply({{}, {}, gone}); }));
    }

    void perform_one(const volume_request& request, const handler& on_reply) {
        const std::uint64_t id = ++last_job_;
        const auto finish = [this, id, on_reply, namespace_ = request.volume.namespace_](const volume_reply& reply) {
            const auto deadline = deadlines_.extract(id);
            if (!deadline) return;
            // Only a failure that may pass makes the task wait before it goes on.
            const bool passing = reply.result == volume_outcome::unavailable || reply.result == volume_outcome::overdue;
            if (passing)
                world_.log(
                    {log_level::warning, "file work failed", {{"namespace", namespace_}, {"cause", reply.message}}});
            const outcome failure = passing ? outcome::unavailable : outcome::rejected;
            on_reply(
                {{.result = reply.ok() ? outcome::ok : failure, .message = reply.message}, reply, false, world_.now()});
        };
        const duration limit = std::holds_alternative<job::inspect>(request.job) ? longest_small_job : longest_tree_job;
        deadlines_[id] = world_.clock().call_at(world_.now() + limit, [finish, limit] {
            finish({volume_outcome::overdue, "the content volume has not answered in " + format_go_duration(limit)});
        });
        world_.volume()->perform(request, world_.guarded(finish));
    }

    environment& world_;
    gateway gateway_;
    confirmer confirmer_;
    std::map<std::uint64_t, subscription> deadlines_;
    std::uint64_t last_job_ = 0;
};

}  // namespace sandboxclaim
