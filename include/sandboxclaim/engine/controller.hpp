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
    controller(environment& world, scheduler& tasks, admission& slots)
        : world_(world), scheduler_(tasks), slots_(slots) {}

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
        log_change(key, same ? before : nullptr, after);
    }

private:
    class claim_task : public task {
    public:
        claim_task(controller& owner, object_key key) : owner_(owner), key_(std::move(key)) {}

        plan step(view& objects, instant now) override {
            const sandbox_claim& claim = *objects.find<sandbox_claim>(key_);
            if (!claim.holds_slot()) {
                for (const object_key& granted : owner_.slots_.grant(claim.runtime_key())) owner_.wake(granted);
            }
            memory_.notice_claim(claim, now);
            claim_observation seen = observe(objects, owner_.world_.install(), owner_.slots_, claim);
            if (!seen.objects.deployment) seen.objects.deployment = memory_.unwatched_deployment.get();
            seen.deployment_spec_intact = memory_.notice_deployment(seen.objects.deployment);
            return reconcile(seen, memory_, now);
        }

        void record(const action& done, const action_reply& reply) override { memory_.record(done, reply); }

    private:
        controller& owner_;
        object_key key_;
        reconcile_memory memory_;
    };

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
    std::map<object_key, task_id> tasks_;
};

}  // namespace sandboxclaim
