#pragma once

#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/scheduler.hpp>
#include <sandboxclaim/machine/upkeep.hpp>
#include <sandboxclaim/machine/volume_agent.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// The leader's tasks for what a whole namespace is given: its copy of the authority, and its volume agent.
class namespace_keeper {
public:
    namespace_keeper(environment& world, const store& objects, scheduler& tasks)
        : world_(world), store_(objects), scheduler_(tasks) {}

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        if (key.type == resource::runtime && world_.authority()) {
            keep<authority_task>(publishers_, key.namespace_, store_.has_any_in({resource::runtime, key.namespace_}));
        }
        if (key.type == resource::workspace) {
            for (const api_object* version : {before, after}) {
                if (version) keep_agent(as<team_workspace>(version)->spec.namespace_.name);
            }
        } else if (key.type == resource::runtime || key.type == resource::version_request ||
                   key.name == volume_agent_key(key.type, {}).name) {
            keep_agent(key.namespace_);
        }
    }

private:
    class authority_task : public task {
    public:
        authority_task(const environment& world, std::string namespace_name)
            : world_(world), namespace_(std::move(namespace_name)) {}

        plan step(view& objects, instant /*now*/) override {
            objects.note(topic::authority());
            return publish_authority(namespace_, world_.authority()->api_authority(),
                                     objects.find<authority_copy>(authority_copy_key(namespace_)), exists_);
        }

        void record(const action& /*done*/, const action_reply& reply) override {
            exists_ = reply.result == outcome::already_exists;
        }

    private:
        const environment& world_;
        std::string namespace_;
        bool exists_ = false;
    };

    class agent_task : public task {
    public:
        agent_task(const environment& world, std::string namespace_name)
            : install_(world.install()), namespace_(std::move(namespace_name)) {
            if (const auto& program = install_.chosen.volume_agent; program && world.authority())
                machine_.emplace(namespace_, *program, *world.authority());
        }

        plan step(view& objects, instant now) override {
            objects.note(topic::authority());
            volume_agent_observation seen{
                detail::observe_volume_agent(objects, namespace_), &install_,
                objects.find<k8s::network_policy>(volume_agent_key(resource::network_policy, namespace_))};
            if (!machine_) return remove_volume_agent(seen);
            const store& known = objects.unnoted();
            seen.in_use = known.has_any_in({resource::runtime, namespace_}) ||
                          known.has_any_in({resource::version_request, namespace_});
            // Only where the agent is otherwise to go, so that the claims do not keep waking this.
            if (!seen.storage() || (seen.content && seen.content->deleting()) || install_.draining) {
                objects.note(topic::work(namespace_));
                seen.holds_work = known.group_size(topic::work(namespace_)) > 0;
            }
            return machine_->step(seen, now);
        }

        void record(const action& done, const action_reply& reply) override {
            if (machine_) machine_->record(done, reply);
        }

    private:
        const installation& install_;
        std::string namespace_;
        /// Unset in an install that has no volume agents any more.
        std::optional<volume_agent_machine> machine_;
    };

    using tasks_by_namespace = std::map<std::string, task_id>;

    void keep_agent(const std::string& namespace_) {
        const settings& chosen = world_.install().chosen;
        if (!is_dns_label(namespace_) || !chosen.watches(namespace_)) return;
        keep<agent_task>(agents_, namespace_,
                         (chosen.volume_agent && store_.group_size(topic::owners(namespace_)) > 0) ||
                             store_.has(volume_agent_key(resource::deployment, namespace_)) ||
                             store_.has(volume_agent_key(resource::network_policy, namespace_)));
    }

    template <class Task>
    void keep(tasks_by_namespace& tasks, const std::string& namespace_, bool wanted) {
        const auto found = tasks.find(namespace_);
        if (found == tasks.end()) {
            if (wanted)
                tasks[namespace_] = scheduler_.add(std::make_shared<Task>(world_, namespace_), urgency::background);
        } else if (wanted) {
            scheduler_.wake(found->second);
        } else {
            scheduler_.remove(tasks.extract(found).mapped());
        }
    }

    const environment& world_;
    const store& store_;
    scheduler& scheduler_;
    tasks_by_namespace publishers_;
    tasks_by_namespace agents_;
};

}  // namespace sandboxclaim
