#pragma once

#include <sandboxclaim/engine/scheduler.hpp>
#include <sandboxclaim/policy/spares.hpp>

#include <chrono>
#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim {

/// Adds up each class's pools, and writes the sums to its status: seldom, and never while sandboxes are handed over.
class pool_reports {
public:
    /// One runtime's, by class.
    using pools = std::map<object_key, class_status>;

    pool_reports(const environment& world, scheduler& tasks) : world_(world), scheduler_(tasks) {}

    void on_class(const object_key& key, const sandbox_class* offered) {
        const auto found = tasks_.find(key);
        if (!offered && found != tasks_.end()) {
            scheduler_.remove(tasks_.extract(found).mapped());
        } else if (offered && found == tasks_.end()) {
            tasks_[key] = scheduler_.add(std::make_shared<status_task>(*this, key), urgency::background);
        }
    }

    void set(const object_key& runtime, pools now) {
        pools& before = by_runtime_[runtime];
        if (before == now) return;
        for (const pools* either : {&before, &now}) {
            for (const auto& [key, status] : *either) {
                if (const auto found = tasks_.find(key); found != tasks_.end()) scheduler_.wake(found->second);
            }
        }
        before = std::move(now);
        if (before.empty()) by_runtime_.erase(runtime);
    }

private:
    class status_task : public task {
    public:
        status_task(const pool_reports& owner, object_key key) : owner_(owner), key_(std::move(key)) {}

        plan step(view& objects, instant now) override {
            const auto& offered = *objects.find<sandbox_class>(key_);
            owed_since_ = std::min(owed_since_, now);
            const instant due = std::max(owed_since_ + pause_,
                                         turn_of_upkeep(owner_.world_.install().last_hand_over, owed_since_, false));
            if (now < due) return {.wake_at = due};
            const class_status status = owner_.sum_for(key_);
            has_had_pools_ = has_had_pools_ || status != class_status{};
            if (status != offered.status && (has_had_pools_ || !others_may_have_pools(offered)))
                return {.actions = {status_request(key_.type, offered, encode(status))}};
            owed_since_ = never;
            return {};
        }

        void record(const action& /*done*/, const action_reply& reply) override {
            if (reply.result != outcome::conflict) owed_since_ = never;
            const bool refused = reply.result == outcome::not_found || reply.result == outcome::rejected;
            pause_ = std::chrono::seconds(refused ? 60 : 1);
        }

    private:
        /// Installs that watch different namespaces share the cluster's classes.
        bool others_may_have_pools(const sandbox_class& offered) const {
            return key_.namespace_.empty() && offered.spec.warm.spares > 0 &&
                   !owner_.world_.install().chosen.watch_namespaces.empty();
        }

        const pool_reports& owner_;
        object_key key_;
        instant owed_since_ = never;
        duration pause_ = std::chrono::seconds(1);
        bool has_had_pools_ = false;
    };

    class_status sum_for(const object_key& offered) const {
        class_status sum;
        for (const auto& [runtime, reported] : by_runtime_) {
            const auto found = reported.find(offered);
            if (found == reported.end()) continue;
            sum.wanted_spares += found->second.wanted_spares;
            sum.ready_spares += found->second.ready_spares;
            if (sum.message.empty()) sum.message = found->second.message;
        }
        return sum;
    }

    const environment& world_;
    scheduler& scheduler_;
    std::map<object_key, task_id> tasks_;
    std::map<object_key, pools> by_runtime_;
};

}  // namespace sandboxclaim
