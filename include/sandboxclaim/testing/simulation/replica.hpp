#pragma once

#include <sandboxclaim/testing/simulation/process.hpp>

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

inline constexpr duration usual_slowness = std::chrono::milliseconds(20);

/// A place where one process after another runs, with its own network to the API server.
class replica {
public:
    replica(scene& world, std::string name) : link(world.server, world.clock), world_(world), name_(std::move(name)) {
        link.intercept = [this](const cluster_request& request) { return admit(request); };
        link.trace = [this](const cluster_request& request, const cluster_reply& reply) { trace(request, reply); };
    }

    replica(const replica&) = delete;
    replica& operator=(const replica&) = delete;

    memory_cluster link;
    std::shared_ptr<process> running;
    /// Each takes the place of the next reply, and is counted under its name.
    std::deque<std::pair<std::string, fault>> mishaps;
    /// Each request takes up to this long each way.
    duration slowness = usual_slowness;
    /// Writes other than of the Lease.
    int writes = 0;

    /// `prepare` sees the process before its engine does anything.
    void start(duration clock_offset, const std::function<void(process&)>& prepare) {
        running = std::make_shared<process>(world_, link, fmt::format("{}.{}", name_, ++lives_), clock_offset);
        world_.tell("{} starts, with its clock off by {}", running->identity(), format_go_duration(clock_offset));
        link.sender = running->identity();
        prepare(*running);
        running->start();
    }

private:
    std::optional<fault> admit(const cluster_request& request) {
        link.request_latency = world_.luck.any_scale_up_to(slowness);
        world_.writer = {link.arriving_from, request.not_after != never && world_.clock.now() < request.not_after};
        if (mishaps.empty()) return std::nullopt;
        const bool is_write = request.action != verb::get && request.action != verb::list;
        auto [kind, trouble] = mishaps.front();
        if (!is_write && trouble.reply.result == outcome::conflict) return std::nullopt;
        if (!is_write && trouble.reply.result == outcome::unknown) trouble.reply.result = outcome::unavailable;
        mishaps.pop_front();
        world_.count_fault(kind, "the next request");
        return trouble;
    }

    void trace(const cluster_request& request, const cluster_reply& reply) {
        world_.writer = {};
        const resource type = request.key.type;
        const bool is_write = request.action != verb::get && request.action != verb::list;
        if (is_write && type != resource::lease) ++writes;
        const bool routine = type == resource::lease || type == resource::token_review ||
                             type == resource::self_review || type == resource::event ||
                             (request.action == verb::list && type != resource::claim);
        if (!world_.options.with_transcript || (routine && reply.result == outcome::ok)) return;
        world_.tell("{}: {} {} -> {}", link.arriving_from, verb_names.at(static_cast<std::size_t>(request.action)),
                    to_string(request.key), outcome_names.at(static_cast<std::size_t>(reply.result)));
    }

    scene& world_;
    std::string name_;
    int lives_ = 0;
};

/// Null while none runs.
inline process* any_process(const std::deque<replica>& replicas, chance& luck) {
    std::vector<process*> alive;
    for (const replica& place : replicas) {
        if (place.running->alive()) alive.push_back(place.running.get());
    }
    return alive.empty() ? nullptr : luck.pick(alive);
}

}  // namespace sandboxclaim::testing
