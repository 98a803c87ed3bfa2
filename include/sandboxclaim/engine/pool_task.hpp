#pragma once

#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/pool_reports.hpp>
#include <sandboxclaim/machine/spare.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// What only a spare that has been tried can show.
struct pool_trouble {
    refusal cause;
    /// Another would only be thrown away too, so there is none before this.
    instant closed_until{};
};

struct pool_context {
    const environment& world;
    scheduler& tasks;
    const admission& slots;
    spare_index& spares;
    pool_reports reports;
    std::uint64_t spares_named = 0;
    /// By runtime, and then by revision.
    std::map<object_key, std::map<std::string, pool_trouble>> troubles{};
};

/// Decides which spares one runtime has, and when those that were handed out become their claims' own. It writes
/// nothing itself: it marks them in the index, and their tasks follow.
class pool_task : public task {
public:
    pool_task(pool_context& shared, object_key runtime)
        : shared_(shared), spares_(shared.spares), key_(std::move(runtime)) {}

    plan step(view& objects, instant now) override {
        const auto& runtime = *objects.find<agent_runtime>(key_);
        std::vector<pool> pools = wanted_pools(objects, runtime);
        objects.note(topic::spares(key_));
        if (!pools.empty()) objects.note(topic::slots(key_));
        const int room = settings_of(&runtime).max_concurrent - shared_.slots.holders(key_);
        const instant reopening = heed_troubles(pools, now);
        share(pools, room);
        yield_to_quota(objects, pools, now);
        trim(pools);
        report(pools);
        const instant upkeep = catch_up(objects.unnoted(), runtime, pools, room, now);
        return {.wake_at = std::min({reopening, upkeep, concession_.next_round()})};
    }

    void record(const action& /*done*/, const action_reply& /*reply*/) override {}

private:
    /// Enough to keep the cluster's controllers busy, and so few that a caller who comes finds little ahead.
    static constexpr int most_unbuilt = 8;
    static constexpr int most_adopting = 4;

    struct pool {
        const sandbox_class* offered;
        std::string revision;
        /// Why it can have none.
        verdict refused;
        /// Why some are not ready.
        verdict slowed{};
        int share{};
    };

    std::vector<pool> wanted_pools(view& objects, const agent_runtime& runtime) const {
        const auto registry_key = runtime.registry_key();
        const auto* registry = registry_key ? objects.find<tool_registry>(*registry_key) : nullptr;
        std::vector<pool> pools;
        if (!registry || shared_.world.install().draining || check_runtime(key_, &runtime)) return pools;
        for (const registry_sandbox& entry : registry->spec.sandboxes) {
            const auto* offered = objects.find<sandbox_class>(entry.class_.key_from(key_.namespace_));
            if (!offered || offered->spec.warm.spares <= 0 || std::ranges::contains(pools, offered, &pool::offered))
                continue;
            const auto declared = declared_spec(runtime, registry, {}, entry.name, offered);
            if (!declared || !may_be_warm(*declared)) continue;
            const sandbox_claim trial = stand_in(runtime, entry.class_, "trial", {"trial"});
            const auto wanted = draw_blueprint(observe_spare(objects, shared_.world.install(), trial));
            pools.push_back({offered, revision_of(*offered), wanted ? wanted->egress.missing : wanted.error()});
        }
        return pools;
    }

    /// Forgets those that have passed, and returns when the next pool opens again.
    instant heed_troubles(std::vector<pool>& pools, instant now) {
        const auto known = std::exchange(shared_.troubles[key_], {});
        instant reopening = never;
        for (pool& one : pools) {
            const auto found = known.find(one.revision);
            if (found == known.end() || one.refused) continue;
            if (now < found->second.closed_until) {
                one.refused = found->second.cause;
                reopening = std::min(reopening, found->second.closed_until);
            } else if (spares_.count(key_, spare_state::unbuilt, spare_state::starting, one.revision) > 0) {
                one.slowed = found->second.cause;
            }
            if (one.refused || one.slowed) shared_.troubles[key_].insert(*found);
        }
        return reopening;
    }

    static void share(std::vector<pool>& pools, int room) {
        std::vector<int> wanted;
        wanted.reserve(pools.size());
        for (const pool& one : pools) wanted.push_back(one.refused ? 0 : one.offered->spec.warm.spares);
        const std::vector<int> shares = share_out(wanted, room);
        for (std::size_t at = 0; at < pools.size(); ++at) pools[at].share = shares[at];
    }

    /// Those that are not ready all go, as they would take the room that comes free.
    void yield_to_quota(view& objects, std::vector<pool>& pools, instant now) {
        int waiting = 0;
        for (const resource type : {resource::claim, resource::deployment}) {
            if (!pools.empty()) waiting += objects.count(topic::over_quota(type, key_.namespace_));
        }
        const int given = concession_.due(waiting, now);
        if (waiting == 0) return;
        for (pool& one : pools) {
            one.share = std::clamp(ready(one.revision) - given, 0, one.share);
            one.slowed = refusal{reason::quota_exceeded, "other pods wait for room in the namespace's ResourceQuota"};
        }
    }

    int ready(const std::string& revision) const {
        return spares_.count(key_, spare_state::ready, spare_state::reserved, revision);
    }

    int held(const std::string& revision) const {
        return spares_.count(key_, spare_state::unbuilt, spare_state::reserved, revision);
    }

    /// The least ready go first.
    void trim(const std::vector<pool>& pools) {
        std::vector<std::pair<spare_state, std::string>> shelves;
        for (const auto& [shelf, names] : spares_.shelves_of(key_)) {
            if (shelf.first <= spare_state::reserved) shelves.push_back(shelf);
        }
        for (const auto& [state, revision] : shelves) {
            const auto kept = std::ranges::find(pools, revision, &pool::revision);
            while (held(revision) > (kept == pools.end() ? 0 : kept->share)) {
                const auto surplus = spares_.any(key_, state, revision);
                if (!surplus) break;
                spares_.update(*surplus, [](spare_index::spare& flags) { flags.retiring = true; });
            }
        }
    }

    void report(const std::vector<pool>& pools) const {
        pool_reports::pools statuses;
        for (const pool& one : pools) {
            const int wanted = one.offered->spec.warm.spares;
            std::string message = one.share < wanted ? ceiling_message : "";
            if (const verdict& cause = one.refused ? one.refused : one.slowed)
                message = abridge(cause->message, max_message_bytes);
            statuses[one.offered->key()] = {wanted, ready(one.revision), message};
        }
        shared_.reports.set(key_, std::move(statuses));
    }

    /// Refills and adopts, if it is their turn. Returns when it will be.
    instant catch_up(const store& objects, const agent_runtime& runtime, const std::vector<pool>& pools, int room,
                     instant now) {
        const auto is_short = [this](const pool& one) { return held(one.revision) < one.share; };
        const auto is_running_out = [&](const pool& one) {
            return is_short(one) && held(one.revision) <= one.share / 4;
        };
        if (std::ranges::none_of(pools, is_short) && spares_.count(key_, spare_state::bound, spare_state::bound) == 0) {
            owed_since_ = never;
            return never;
        }
        owed_since_ = std::min(owed_since_, now);
        const instant last_hand_over = shared_.world.install().last_hand_over;
        const instant usual_turn = turn_of_upkeep(last_hand_over, owed_since_, false);
        const instant early_turn =
            std::ranges::any_of(pools, is_running_out) ? turn_of_upkeep(last_hand_over, owed_since_, true) : never;
        if (now >= usual_turn) adopt();
        for (const pool& one : pools) {
            const auto may_grow = [&] {
                return (now >= usual_turn ? is_short(one) : now >= early_turn && is_running_out(one)) &&
                       spares_.unclaimed(key_) < room &&
                       spares_.count(key_, spare_state::unbuilt, spare_state::unbuilt, one.revision) < most_unbuilt;
            };
            while (may_grow()) plan_one(objects, runtime, one, now);
        }
        if (now >= usual_turn) return never;
        return now < early_turn ? std::min(early_turn, usual_turn) : usual_turn;
    }

    void adopt() {
        while (spares_.count(key_, spare_state::adopting, spare_state::adopting) < most_adopting) {
            const spare_index::shelves& stock = spares_.shelves_of(key_);
            const auto shelf = stock.lower_bound({spare_state::bound, ""});
            if (shelf == stock.end() || shelf->first.first != spare_state::bound) return;
            spares_.update({resource::claim, key_.namespace_, *shelf->second.begin()},
                           [](spare_index::spare& flags) { flags.may_adopt = true; });
        }
    }

    void plan_one(const store& objects, const agent_runtime& runtime, const pool& into, instant now) {
        const std::string process = shared_.world.install().chosen.election.value_or(election_settings{}).identity;
        const spare_identity made =
            name_spare(key_.name, fmt::format("{}/{}/{}/{}", ++shared_.spares_named, now.time_since_epoch().count(),
                                              runtime.metadata.uid, process));
        const object_key claim{resource::claim, key_.namespace_, made.name};
        const bool in_use = objects.find(claim) ||
                            objects.find({resource::network_policy, key_.namespace_, sandbox_name_of(made.name)});
        if (!in_use) spares_.plan(claim, {key_, runtime.metadata.uid, {made.sandbox_id, into.revision}});
    }

    static constexpr const char* ceiling_message = "a runtime's maxConcurrent leaves no room for more";

    pool_context& shared_;
    spare_index& spares_;
    object_key key_;
    instant owed_since_ = never;
    quota_concession concession_;
};

}  // namespace sandboxclaim
