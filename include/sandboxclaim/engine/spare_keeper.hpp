#pragma once

#include <sandboxclaim/engine/pool_task.hpp>
#include <sandboxclaim/machine/build_memory.hpp>

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <utility>

namespace sandboxclaim {

/// The leader's tasks for spares: one for each runtime's pools, and one for each spare that has no claim.
class spare_keeper {
public:
    spare_keeper(environment& world, scheduler& tasks, const admission& slots, spare_index& spares)
        : shared_{world, tasks, slots, spares, pool_reports(world, tasks)}, scheduler_(tasks) {}

    void on_change(const object_key& key, const api_object* after) {
        if (key.type == resource::runtime) follow<pool_task>(key, key, after);
        if (key.type == resource::runtime && !after) {
            shared_.reports.set(key, {});
            shared_.troubles.erase(key);
        }
        if (key.type == resource::sandbox_class || key.type == resource::cluster_sandbox_class) {
            shared_.reports.on_class(key, as<sandbox_class>(after));
        }
    }

    void on_spare(const object_key& claim, const object_key& runtime) {
        const spare_index::spare* found = shared_.spares.find(claim);
        follow<spare_task>(claim, runtime, found && found->state < spare_state::taken);
        // A caller is waiting, and a spare that was ready needs nothing.
        if (found && found->state == spare_state::reserved) return;
        if (const auto kept = tasks_.find(claim); kept != tasks_.end()) scheduler_.wake(kept->second);
    }

private:
    class spare_task : public task {
    public:
        spare_task(pool_context& shared, object_key claim) : shared_(shared), key_(std::move(claim)) {}

        plan step(view& objects, instant now) override {
            const spare_index::spare one = *shared_.spares.find(key_);
            const auto* runtime = objects.find<agent_runtime>(one.runtime);
            const auto offered = class_of_revision(one.mark.revision);
            if (one.state != spare_state::retiring && runtime && runtime->metadata.uid == one.runtime_uid && offered) {
                const sandbox_claim claim = stand_in(*runtime, *offered, key_.name, one.mark);
                claim_observation seen = observe_spare(objects, shared_.world.install(), claim);
                memory_.complete(seen);
                // A class that has changed has this one replaced, never mended.
                const bool is_current = seen.offered && revision_of(*seen.offered) == one.mark.revision;
                if (auto next = is_current ? keep(one, seen, now) : std::nullopt) return std::move(*next);
            }
            sandbox_claim named;
            named.metadata = {.name = key_.name, .namespace_ = key_.namespace_};
            plan next = remove_spare(find_sandbox(objects, named), !one.taken_by.empty());
            shared_.spares.update(key_, [](spare_index::spare& flags) { flags.retiring = true; });
            return next;
        }

        void record(const action& done, const action_reply& reply) override { memory_.record(done, reply); }

    private:
        std::optional<plan> keep(const spare_index::spare& one, const claim_observation& seen, instant now) {
            auto next = keep_spare(seen, now);
            auto& troubles = shared_.troubles[one.runtime];
            if (!next) {
                troubles.insert_or_assign(one.mark.revision, pool_trouble{next.error(), now + std::chrono::minutes(1)});
                return std::nullopt;
            }
            const verdict cause = memory_.setback() ? memory_.setback() : diagnose(*seen.claim, seen.objects);
            // The first stands for all, so that the class's status stays still.
            if (cause && one.state <= spare_state::starting &&
                troubles.try_emplace(one.mark.revision, pool_trouble{*cause}).second)
                shared_.tasks.wake_readers(topic::spares(one.runtime));
            return std::move(*next);
        }

        pool_context& shared_;
        object_key key_;
        build_memory memory_;
    };

    template <class Task>
    void follow(const object_key& key, const object_key& runtime, bool wanted) {
        const auto found = tasks_.find(key);
        if (!wanted && found != tasks_.end()) {
            scheduler_.remove(tasks_.extract(found).mapped());
        } else if (wanted && found == tasks_.end()) {
            // A lane apart from the runtime's claims, which so never queue behind these.
            tasks_[key] =
                scheduler_.add(std::make_shared<Task>(shared_, key), urgency::background, lane_of(runtime) + 1);
        }
    }

    pool_context shared_;
    scheduler& scheduler_;
    std::map<object_key, task_id> tasks_;
};

}  // namespace sandboxclaim
