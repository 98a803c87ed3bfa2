#pragma once

#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/scheduler.hpp>
#include <sandboxclaim/machine/reconcile.hpp>

#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim {

/// Keeps one reconciling task for each claim.
class controller {
public:
    controller(environment& world, scheduler& tasks, admission& slots, const spare_index& spares)
        : world_(world),
          scheduler_(tasks),
          slots_(slots),
          spares_(spares),
          announcements_(world.install().chosen.announced_starts) {}

    void on_change(const object_key& key, const sandbox_claim* before, const sandbox_claim* after) {
        const bool same = before && after && before->metadata.uid == after->metadata.uid;
        if (before && !same) scheduler_.remove(tasks_.extract(key).mapped());
        if (after && !same) {
            tasks_[key] = scheduler_.add(std::make_shared<claim_task>(*this, key), urgency::background,
                                         lane_of(after->runtime_key()));
        }

        // The first waiter's step fills every free slot.
        const bool left = before && before->live() && (!same || !after->live());
        if (const auto first = left ? slots_.first_waiter(before->runtime_key()) : std::nullopt) wake(*first);
        if (left) scheduler_.wake_readers(topic::slots(before->runtime_key()));
        log_change(key, same ? before : nullptr, after);
    }

private:
    class claim_task : public task {
    public:
        claim_task(controller& owner, object_key key) : owner_(owner), key_(std::move(key)) {}

        plan step(view& objects, instant now) override {
            const sandbox_claim& claim = *objects.find<sandbox_claim>(key_);
            if (!claim.holds_slot()) owner_.fill_slots(claim.runtime_key());
            memory_.notice_claim(claim, now);
            claim_observation seen = observe(objects, owner_.world_.install(), owner_.slots_, claim);
            if (claim.live()) observe_spares(objects, owner_.spares_, owner_.slots_, seen);
            seen.grants = owner_.world_.grants();
            memory_.build.complete(seen);
            // Only at the first step, since `Queued` may be on its way after any other.
            if (!std::exchange(examined_, true) && may_start_silently(seen) && !owner_.may_announce(now))
                memory_.silent_until = now + longest_silence;
            return reconcile(seen, memory_, now);
        }

        void record(const action& done, const action_reply& reply) override { memory_.record(done, reply); }

    private:
        controller& owner_;
        object_key key_;
        reconcile_memory memory_;
        bool examined_ = false;
    };

    void fill_slots(const object_key& runtime) {
        const std::vector<object_key> granted = slots_.grant(runtime);
        for (const object_key& claim : granted) wake(claim);
        if (!granted.empty()) scheduler_.wake_readers(topic::slots(runtime));
    }

    bool may_announce(instant now) {
        if (now < announcements_.next_turn()) return false;
        announcements_.take(now);
        return true;
    }

    void wake(const object_key& claim) { scheduler_.wake(tasks_.at(claim)); }

    void log_change(const object_key& key, const sandbox_claim* before, const sandbox_claim* after) const {
        log_record record{log_level::info, "claim deleted", {{"namespace", key.namespace_}, {"claim", key.name}}};
        if (after) {
            if (!before || !after->status.phase || after->status.phase == before->status.phase) return;
            record.message = "claim changed phase";
            record.fields.insert(record.fields.end(),
                                 {{"phase", name_of(*after->status.phase)}, {"reason", after->ready().reason}});
        }
        world_.log(record);
    }

    environment& world_;
    scheduler& scheduler_;
    admission& slots_;
    const spare_index& spares_;
    pace announcements_;
    std::map<object_key, task_id> tasks_;
};

}  // namespace sandboxclaim
