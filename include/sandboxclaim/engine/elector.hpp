#pragma once

#include <sandboxclaim/engine/scheduler.hpp>
#include <sandboxclaim/machine/election.hpp>
#include <sandboxclaim/policy/bearer.hpp>

#include <functional>
#include <utility>

namespace sandboxclaim {

/// Runs the election over the store's copy of the Lease.
class elector : public task {
public:
    /// `on_news` runs whenever anything below may have changed.
    elector(const std::string& user, const election_settings& chosen, watch_set& watches, std::function<void()> on_news)
        : watches_(watches), machine_(lease_key(user, chosen), chosen.identity), on_news_(std::move(on_news)) {
        watches.add({resource::lease, machine_.key().namespace_});
    }

    election_machine& machine() { return machine_; }
    /// The first round is over, won or not.
    bool has_decided() const { return decided_; }
    bool has_resigned() const { return machine_.has_resigned() || !begun_; }

    plan step(view& objects, instant now) override {
        if (!watches_.watcher_of(machine_.key())->listed()) return {};
        begun_ = true;
        plan next = machine_.step(objects.find<k8s::lease>(machine_.key()), watches_.in_step(), now);
        decided_ = decided_ || next.actions.empty();
        on_news_();
        return next;
    }

    void record(const action& /*done*/, const action_reply& reply) override {
        machine_.record(reply);
        decided_ = true;
        on_news_();
    }

private:
    static object_key lease_key(const std::string& user, const election_settings& chosen) {
        return {resource::lease, home_of(user, chosen.fallback_namespace), chosen.lease_name};
    }

    watch_set& watches_;
    election_machine machine_;
    std::function<void()> on_news_;
    bool begun_ = false;
    bool decided_ = false;
};

}  // namespace sandboxclaim
