#pragma once

#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/scheduler.hpp>
#include <sandboxclaim/machine/drain.hpp>
#include <sandboxclaim/machine/orphans.hpp>
#include <sandboxclaim/machine/session_store.hpp>
#include <sandboxclaim/machine/upkeep.hpp>

#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim {

/// Keeps the tasks that are neither a claim's nor a call's: one for each content volume, registry, VersionRequest,
/// baseline policy, shelf of sessions and ownerless object of a sandbox.
class caretaker {
public:
    caretaker(environment& world, const store& objects, scheduler& tasks)
        : world_(world), store_(objects), scheduler_(tasks) {}

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        switch (key.type) {
            case resource::registry: follow<upkeep_task<tool_registry>>(key, after); break;
            case resource::version_request:
                follow<upkeep_task<version_request>>(key, after);
                if (!after) abandon_upload(*as<version_request>(before));
                break;
            case resource::session_shelf: follow<shelf_task>(key, after && is_served(*as<session_shelf>(after))); break;
            case resource::workspace: on_workspace(as<team_workspace>(after)); break;
            case resource::claim: on_claim(as<sandbox_claim>(before), as<sandbox_claim>(after)); break;
            case resource::pod: on_pod(key.namespace_); [[fallthrough]];
            case resource::deployment:
            case resource::sandbox:
            case resource::service:
            case resource::network_policy: follow<orphan_task>(key, after && disowned_by(*after)); break;
            default: break;
        }
    }

private:
    template <class T>
    class upkeep_task : public task {
    public:
        explicit upkeep_task(object_key key) : key_(std::move(key)) {}

        plan step(view& objects, instant now) override {
            const T& object = *objects.find<T>(key_);
            if constexpr (std::same_as<T, tool_registry>) {
                return upkeep(object, [&](const object_key& key) { return objects.find<sandbox_class>(key); }, now);
            } else {
                return upkeep(object, now);
            }
        }

        void record(const action& /*done*/, const action_reply& /*reply*/) override {}

    private:
        object_key key_;
    };

    struct orphan_task : task {
        explicit orphan_task(object_key found) : key(std::move(found)) {}

        plan step(view& objects, instant /*now*/) override {
            const api_object& object = *objects.find(key);
            return clear_orphan(key.type, object,
                                objects.find<sandbox_claim>(disowned_by(object).value_or(object_key{})), confirmed);
        }

        void record(const action& done, const action_reply& reply) override { confirmed.record(done, reply); }

        object_key key;
        confirmations confirmed;
    };

    struct baseline_task : task {
        explicit baseline_task(object_key collection) : pods(std::move(collection)) {}

        plan step(view& objects, instant /*now*/) override {
            return keep_baseline(pods.namespace_,
                                 objects.find<k8s::network_policy>(baseline_policy_key(pods.namespace_)));
        }

        void record(const action& /*done*/, const action_reply& /*reply*/) override {}

        object_key pods;
    };

    struct shelf_task : task {
        explicit shelf_task(object_key found) : key(std::move(found)) {}

        plan step(view& objects, instant now) override {
            const auto& shelf = *objects.find<session_shelf>(key);
            return machine.step(shelf, objects.find(shelf.connection_key()), now);
        }
        void record(const action& done, const action_reply& reply) override { machine.record(done, reply); }

        object_key key;
        shelf_machine machine;
    };

    /// Tried once.
    struct single_job : task {
        explicit single_job(action wanted) : request(std::move(wanted)) {}

        plan step(view& /*objects*/, instant /*now*/) override {
            return tried ? plan{.reply = api_reply{}} : plan{.actions = {request}};
        }
        void record(const action& /*done*/, const action_reply& /*reply*/) override { tried = true; }

        action request;
        bool tried = false;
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

    template <class Task>
    void follow(const object_key& key, bool wanted) {
        const auto found = upkept_.find(key);
        if (!wanted && found != upkept_.end()) {
            scheduler_.remove(upkept_.extract(found).mapped());
        } else if (wanted && found == upkept_.end()) {
            upkept_[key] = scheduler_.add(std::make_shared<Task>(key), urgency::background);
        }
    }

    bool is_served(const session_shelf& shelf) const {
        return is_dns_label(shelf.data.namespace_) && is_object_name(shelf.data.connection) &&
               world_.install().chosen.watches(shelf.data.namespace_);
    }

    void on_pod(const std::string& namespace_) {
        const object_key pods{resource::pod, namespace_};
        follow<baseline_task>(pods, store_.has_any_in(pods));
    }

    /// An import that was cut short would otherwise hold its space until the sweeper came.
    void abandon_upload(const version_request& request) {
        for (const auto* owner : store_.group<team_workspace>(topic::owners(request.metadata.namespace_))) {
            const content_volume volume{owner->metadata.name, request.metadata.namespace_};
            if (!sweepers_.contains(volume)) continue;
            const job::versions asked{job::version_operation::abandon, request.spec.target_path, request.metadata.uid};
            scheduler_.add(std::make_shared<single_job>(volume_request{volume, asked, world_.now()}),
                           urgency::background);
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
        if (auto note = world_.install().draining && after && after->settled()
                            ? note_unpromoted(world_.drain_key(), *after)
                            : std::nullopt) {
            scheduler_.add(std::make_shared<single_job>(std::move(*note)), urgency::background);
        }
        const bool vanished = !after || after->metadata.uid != before->metadata.uid;
        if (!vanished && !after->has(condition_type::settled, condition_reason::work_kept)) return;
        if (sweep_task* sweeper = sweeper_of({before->status.workspace, before->metadata.namespace_})) {
            sweeper->machine.expect_work(world_.now());
            scheduler_.wake(sweeper->id);
        }
    }

    environment& world_;
    const store& store_;
    scheduler& scheduler_;
    std::map<object_key, task_id> upkept_;
    std::map<content_volume, std::shared_ptr<sweep_task>> sweepers_;
};

}  // namespace sandboxclaim
