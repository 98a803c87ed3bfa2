#pragma once

#include <sandboxclaim/testing/simulation/users.hpp>

#include <chrono>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::testing {

/// Everything that goes wrong. Each fault ends by itself within `longest_fault`.
class faults {
public:
    static constexpr duration longest_fault = std::chrono::seconds(40);

    /// Each run has its own mix, and lacks some kinds altogether: frequent crashes would hide what needs a long life.
    faults(scene& world, std::deque<replica>& replicas, users& people) : world_(world), replicas_(replicas) {
        const auto add = [this](std::size_t weight, const std::function<void()>& kind) {
            if (!world_.luck.one_in(3)) mix_.insert(mix_.end(), 1 + world_.luck.below(weight), kind);
        };
        const auto own = [this](void (faults::*kind)()) { return [this, kind] { (this->*kind)(); }; };
        const auto theirs = [&people](void (users::*kind)()) { return [&people, kind] { (people.*kind)(); }; };
        mix_.emplace_back(own(&faults::spoil_reply));
        add(24, own(&faults::spoil_reply));
        add(8, own(&faults::delay_watch));
        add(3, own(&faults::drop_watch));
        add(2, own(&faults::stall_watch));
        add(2, own(&faults::compact));
        add(1, own(&faults::cut_network));
        add(3, own(&faults::slow_requests));
        add(3, own(&faults::crash));
        add(2, own(&faults::restart));
        add(3, own(&faults::pause));
        add(4, own(&faults::kill_pod));
        add(4, own(&faults::spoil_volume));
        add(1, theirs(&users::delete_declared));
        add(3, theirs(&users::edit_declared));
        add(5, theirs(&users::delete_made));
        add(5, theirs(&users::edit_made));
        add(1, theirs(&users::meddle_with_lease));
        add(1, theirs(&users::widen_network));
        add(3, theirs(&users::write_claim));
        add(1, theirs(&users::forge_claim));
    }

    void inject() { world_.luck.pick(mix_)(); }

    /// For the next process to start.
    duration clock_offset() {
        if (!world_.luck.one_in(3)) return {};
        const duration offset = world_.luck.up_to(2 * largest_clock_offset) - largest_clock_offset;
        world_.count_fault("clock offset", format_go_duration(offset));
        return offset;
    }

private:
    /// More often the leader than not.
    replica& victim() {
        const auto leader = std::ranges::find_if(replicas_, [](const replica& one) { return one.running->leads(); });
        return leader != replicas_.end() && world_.luck.one_in(2) ? *leader : world_.luck.pick(replicas_);
    }

    duration length() { return world_.luck.up_to(longest_fault / (1 << world_.luck.below(6))); }

    resource watched_kind() {
        static constexpr auto kinds =
            std::to_array({resource::claim, resource::claim, resource::pod, resource::pod, resource::deployment,
                           resource::service, resource::network_policy, resource::runtime, resource::sandbox_class,
                           resource::admission_policy, resource::policy_binding, resource::ended_record,
                           resource::lease, resource::connection, resource::sandbox});
        return world_.luck.pick(kinds);
    }

    void count(const std::string& kind, const replica& place, std::string_view detail = {}) {
        world_.count_fault(kind, fmt::format("{} {}", place.running->identity(), detail));
    }

    void set_for(duration time, duration& setting, duration value) {
        setting = value;
        world_.clock.post(time, [&setting] { setting = {}; });
    }

    void spoil_reply() {
        const duration wait = world_.luck.up_to(std::chrono::seconds(3));
        const auto kinds = std::to_array<std::pair<std::string, fault>>({
            {"lost reply", {{outcome::unknown, {}, "no reply"}, true}},
            {"lost reply", {{outcome::unknown, {}, "no reply"}, true}},
            {"5xx", {{outcome::unknown, {}, "HTTP 500"}}},
            {"5xx", {{outcome::unavailable, {}, "HTTP 503"}}},
            {"conflict", {{outcome::conflict, {}, "the object has been modified"}}},
            {"429", {{outcome::throttled, {}, "too many requests", wait}}},
        });
        replica& place = victim();
        if (place.mishaps.size() < 4) place.mishaps.push_back(world_.luck.pick(kinds));
    }

    void delay_watch() {
        replica& place = victim();
        const resource type = watched_kind();
        const duration lag = world_.luck.up_to(std::chrono::seconds(world_.luck.one_in(4) ? 20 : 4));
        count("delayed watch", place, fmt::format("{} by {}", info_of(type).kind, format_go_duration(lag)));
        set_for(length(), place.link.kind_latency[type], lag);
    }

    void drop_watch() {
        replica& place = victim();
        const resource type = watched_kind();
        count("dropped watch", place, info_of(type).kind);
        place.link.drop_watches(type);
    }

    void stall_watch() {
        replica& place = victim();
        const auto type = world_.luck.one_in(4) ? std::nullopt : std::optional(watched_kind());
        count("stalled watch", place, type ? info_of(*type).kind : "all");
        place.link.stall_watches(type);
    }

    void compact() {
        replica& place = victim();
        count("410", place);
        world_.server.compact();
        place.link.drop_watches(watched_kind());
    }

    void cut_network() {
        replica& place = victim();
        const duration time = length();
        count("partition", place, format_go_duration(time));
        place.link.reachable = false;
        place.link.drop_watches();
        world_.clock.post(time, [&place] { place.link.reachable = true; });
    }

    void slow_requests() {
        replica& place = victim();
        count("slow requests", place);
        place.slowness = std::chrono::seconds(2);
        world_.clock.post(length(), [&place] { place.slowness = usual_slowness; });
    }

    void crash() { victim().running->doom(process::mishap::crash, 1 + world_.luck.below(8)); }

    void restart() {
        const replica& place = victim();
        count("restart", place);
        place.running->stop();
    }

    void pause() {
        const replica& place = victim();
        const duration time = world_.luck.up_to(longest_fault);
        if (world_.luck.one_in(3)) {
            count("pause", place);
            place.running->pause(time);
        } else {
            place.running->doom(process::mishap::pause, 1 + world_.luck.below(8), time);
        }
    }

    void kill_pod() {
        const std::vector<object_key> pods = world_.truth.keys_in({resource::pod});
        if (pods.empty()) return;
        const object_key& pod = world_.luck.pick(pods);
        world_.count_fault("pod death", pod.name);
        const json::value evicted = encode(k8s::pod_status{.phase = "Failed", .reason = "Evicted"});
        if (world_.luck.one_in(2)) {
            world_.server.handle({verb::remove, pod});
        } else {
            world_.server.handle(
                {verb::update_status, pod, manifest(resource::pod, {.name = pod.name}, evicted, "status")});
        }
    }

    void spoil_volume() {
        memory_volume& volume = world_.volume;
        if (world_.luck.one_in(3)) {
            world_.count_fault("slow disk", "");
            const duration slowness = world_.luck.up_to(std::chrono::seconds(10));
            set_for(length(), volume.promotion_time, slowness);
            return;
        }
        volume.works_in_vain = world_.luck.one_in(3);
        world_.count_fault("full disk", volume.works_in_vain ? "at the last step of each job" : "");
        volume.failure = volume_reply{volume_outcome::unavailable, "no space left"};
        world_.clock.post(length(), [&volume] { volume.failure.reset(); });
    }

    scene& world_;
    std::deque<replica>& replicas_;
    std::vector<std::function<void()>> mix_;
};

}  // namespace sandboxclaim::testing
