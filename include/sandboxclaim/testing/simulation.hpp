#pragma once

#include <sandboxclaim/testing/simulation/browsers.hpp>
#include <sandboxclaim/testing/simulation/faults.hpp>
#include <sandboxclaim/testing/simulation/settled_check.hpp>

#include <chrono>
#include <deque>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

namespace detail {

class simulation {
public:
    explicit simulation(simulation_options options)
        : world_(std::move(options)),
          checks_(world_),
          agents_(world_, checks_, replicas_),
          browsers_(world_, checks_.sessions, replicas_),
          users_(world_, agents_),
          faults_(world_, replicas_, users_) {}

    simulation_report run() && {
        set_up();
        for (const auto phase : {&simulation::make_trouble, &simulation::heal, &simulation::wind_down}) {
            if (!world_.failed()) (this->*phase)();
        }
        return std::move(world_.report);
    }

private:
    using seconds = std::chrono::seconds;
    using minutes = std::chrono::minutes;

    void set_up() {
        users_.restore_all();
        agents_.start();
        world_.clock.advance(world_.options.install.claim_policy_grace + largest_clock_offset + seconds(2));
        for (int number = 0; number < world_.options.replicas; ++number) {
            start(replicas_.emplace_back(world_, fmt::format("r{}", number + 1)), {});
        }
    }

    void start(replica& place, duration clock_offset) {
        place.start(clock_offset, [this](process& born) {
            born.on_shown = [this, identity = born.identity()](resource type, const json::object& object) {
                checks_.admission.on_shown(identity, type, object);
            };
        });
    }

    void make_trouble() {
        chance& luck = world_.luck;
        const std::size_t calls_for_each_fault = 1 + luck.below(3);
        while (world_.report.fault_count() < world_.options.faults && !world_.failed()) {
            for (replica& place : replicas_) {
                if (!place.running->alive() && luck.one_in(6)) start(place, faults_.clock_offset());
            }
            world_.node.start_time = luck.any_scale_up_to(seconds(8));
            // Now and then a node is lost, and its pod is never seen to stop in time.
            world_.node.stop_time = luck.one_in(40) ? seconds(80) : luck.up_to(seconds(10));
            world_.collector.latency = luck.any_scale_up_to(seconds(5));
            luck.one_in(calls_for_each_fault + 1) ? faults_.inject() : agents_.act();
            if (luck.one_in(30)) browsers_.act();
            world_.clock.advance(luck.any_scale_up_to(seconds(luck.one_in(30) ? 60 : 4)));
        }
    }

    /// The sandboxes that exist are kept, to show that each is repaired.
    void heal() {
        world_.tell("-- the faults stop");
        world_.node.start_time = world_.node.stop_time = seconds(1);
        for (replica& place : replicas_) {
            place.mishaps.clear();
            place.running->reprieve();
        }
        world_.clock.advance(seconds(20));
        users_.restore_all();
        set_limits({{"idleTimeout", "24h"}});
        agents_.hang_up_all();
        world_.clock.advance(faults::longest_fault - seconds(10));
        for (replica& place : replicas_) {
            if (!place.running->alive()) start(place, {});
        }
        await(minutes(6),
              [this] { return is_quiet_for(seconds(30)) ? unsettled() : "the daemon does not stop writing"; });
    }

    std::string unsettled() const {
        if (std::ranges::count_if(replicas_, [](const replica& one) { return one.running->leads(); }) != 1) {
            return "there is not one leader";
        }
        const bool ready = std::ranges::all_of(replicas_, [](const replica& one) { return one.running->ready(); });
        return ready ? unrepaired(world_, checks_.isolation) : "a replica is not ready";
    }

    void wind_down() {
        world_.tell("-- the agents leave, and one replica stays");
        for (std::size_t at = 1; at < replicas_.size(); ++at) replicas_[at].running->stop();
        world_.clock.advance(seconds(2));
        if (!replicas_.front().running->leads()) world_.violate("the hand-over took more than 2 s");
        set_limits({{"idleTimeout", "5s"}});
        for (const resource type : {resource::sandbox_class, resource::cluster_sandbox_class}) {
            for (const object_key& key : world_.truth.keys_in({type}))
                world_.server.handle({verb::patch, key, {{"spec", json::object{{"warm", nullptr}}}}});
        }
        await(minutes(30), [this] {
            world_.clock.advance(seconds(20));
            return left_over(world_);
        });
        checks_.work.check_promoted();
        if (!is_quiet_for(seconds(20))) world_.violate("the daemon does not stop writing");
    }

    void set_limits(const json::object& limits) {
        for (const agents::caller& one : agents_.callers()) {
            world_.server.handle({verb::patch, one.runtime, {{"spec", json::object{{"sandbox", limits}}}}});
        }
    }

    bool is_quiet_for(duration length) {
        for (replica& place : replicas_) place.writes = 0;
        world_.clock.advance(length);
        return std::ranges::all_of(replicas_, [](const replica& one) { return one.writes == 0; });
    }

    /// `attempt` lets time pass, and returns what is still wrong.
    template <class Attempt>
    void await(duration patience, Attempt attempt) {
        const instant end = world_.clock.now() + patience;
        std::string wrong = attempt();
        while (!wrong.empty() && world_.clock.now() < end && !world_.failed()) wrong = attempt();
        if (!wrong.empty()) world_.violate("after the healing, " + wrong);
    }

    scene world_;
    checks checks_;
    std::deque<replica> replicas_;
    agents agents_;
    browsers browsers_;
    users users_;
    faults faults_;
};

}  // namespace detail

/// Runs replicas of the production engine through one seed's faults, checking every promise after every step. Then it
/// heals the faults, and checks that all settles. The same options give the same run.
inline simulation_report simulate(simulation_options options) {
    return detail::simulation(std::move(options)).run();
}

}  // namespace sandboxclaim::testing
