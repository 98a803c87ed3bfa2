#pragma once

#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/scheduler.hpp>
#include <sandboxclaim/machine/upkeep.hpp>

#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim {

/// Keeps the tasks that are neither a claim's nor a call's: one for each content volume, registry and VersionRequest.
class caretaker {
public:
    caretaker(environment& world, scheduler& tasks) : world_(world), scheduler_(tasks) {}

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        switch (key.type) {
            case resource::registry: follow<tool_registry>(key, after); break;
            case resource::version_request: follow<version_request>(key, after); break;
            case resource::workspace: on_workspace(as<team_workspace>(after)); break;
            case resource::claim: on_claim(as<sandbox_claim>(before), as<sandbox_claim>(after)); break;
            default: break;
        }
    }

private:
    template <class T>
    class upkeep_task : public task {
    public:
        explicit upkeep_task(object_key key) : key_(std::move(key)) {}

        plan step(view& objects, instant now) override { return upkeep(*objects.find<T>(key_), now); }
        void record(const action& /*done*/, const action_reply& /*reply*/) override {}

    private:
        object_key key_;
    };

    struct sweep_task : task {
        sweep_task(const installation& chosen, content_volume volume) : install(chosen), machine(std::move(volume)) {}

        plan step(view& objects, instant now) override {
            const sweep_observation seen = observe(objects, install, machine);
            // Without its Workspace the volume may be someone else's now, so only our own unfinished work goes on.
            return seen.has_workspace || machine.has_work_left() ? machine.step(seen, now) : plan{};
        }

        void record(const action& done, const action_reply& reply) override { machine.record(done, reply); }

        const installation& install;
        sweep_machine machine;
        task_id id{};
    };

    template <class T>
    void follow(const object_key& key, const api_object* after) {
        if (!after) {
            scheduler_.remove(upkept_.extract(key).mapped());
        } else if (!upkept_.contains(key)) {
            upkept_[key] = scheduler_.add(std::make_shared<upkeep_task<T>>(key), urgency::background);
        }
    }

    /// Null for a volume that is not ours to sweep.
    sweep_task* sweeper_of(const content_volume& volume) {
        const installation& install = world_.install();
        if (!install.has_volume_port || !is_object_name(volume.workspace) || !is_dns_label(volume.namespace_) ||
            !install.chosen.watches(volume.namespace_)) {
            return nullptr;
        }
        std::shared_ptr<sweep_task>& sweeper = sweepers_[volume];
        if (!sweeper) {
            sweeper = std::make_shared<sweep_task>(install, volume);
            sweeper->id = scheduler_.add(sweeper, urgency::background);
        }
        return sweeper.get();
    }

    void on_workspace(const team_workspace* workspace) {
        if (workspace && workspace->storage()) sweeper_of({workspace->metadata.name, workspace->spec.namespace_.name});
    }

    void on_claim(const sandbox_claim* before, const sandbox_claim* after) {
        if (!before || before->spec.target_path.empty() || before->settled()) return;
        const bool vanished = !after || after->metadata.uid != before->metadata.uid;
        if (!vanished && !after->has(condition_type::settled, condition_reason::work_kept)) return;
        if (sweep_task* sweeper = sweeper_of({before->status.workspace, before->metadata.namespace_})) {
            sweeper->machine.expect_work(world_.now());
            scheduler_.wake(sweeper->id);
        }
    }

    environment& world_;
    scheduler& scheduler_;
    std::map<object_key, task_id> upkept_;
    std::map<content_volume, std::shared_ptr<sweep_task>> sweepers_;
};

}  // namespace sandboxclaim
