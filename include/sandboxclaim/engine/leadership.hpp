#pragma once

#include <sandboxclaim/engine/caretaker.hpp>
#include <sandboxclaim/engine/controller.hpp>
#include <sandboxclaim/engine/elector.hpp>

#include <memory>
#include <optional>

namespace sandboxclaim {

/// Runs the controller while this replica leads. Each term starts afresh, from claims listed after it was won.
class leadership {
public:
    leadership(environment& world, const store& objects, watch_set& watches, scheduler& tasks, admission& slots)
        : world_(world), store_(objects), watches_(watches), scheduler_(tasks), slots_(slots) {}

    /// Once the engine knows who it is.
    void start() {
        started_ = true;
        if (const auto& election = world_.install().chosen.election; election && !resigning_) {
            elector_ = std::make_shared<elector>(world_.install().user, *election, watches_, [this] { adjust(); });
            elector_task_ = scheduler_.add(elector_, urgency::vital);
        }
        adjust();
    }

    /// The Lease is released only after our last admission has been answered, so that the next leader lists it.
    void resign() {
        resigning_ = true;
        adjust();
        scheduler_.when_idle(urgency::background, [this] {
            if (elector_) elector_->machine().resign();
            scheduler_.wake(elector_task_);
        });
    }

    bool leads() const { return term_ && world_.now() < until_; }
    bool has_resigned() const { return resigning_ && (!elector_ || elector_->has_resigned()); }

    void on_watches() {
        scheduler_.wake(elector_task_);
        adjust();
    }

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        if (!term_) return;
        if (key.type == resource::claim)
            term_->claims.on_change(key, as<sandbox_claim>(before), as<sandbox_claim>(after));
        term_->others.on_change(key, before, after);
    }

private:
    struct term {
        term(environment& world, const store& objects, scheduler& tasks, admission& slots)
            : claims(world, tasks, slots), others(world, objects, tasks) {}

        controller claims;
        caretaker others;
    };

    instant mandate() const {
        if (!started_ || resigning_) return instant::min();
        return elector_ ? elector_->machine().leads_until() : never;
    }

    void adjust() {
        const instant now = world_.now();
        const instant until = mandate();
        if (term_ && now >= std::min(until, until_)) end_term();
        if (until != until_) {
            expiry_ = now < until && until != never ? world_.clock().call_at(until, [this] { adjust(); }) : nullptr;
        }
        until_ = until;
        if (!term_ && now < until) begin_term();
        if (elector_ && elector_->has_decided()) watches_.start_claims();
        // Nothing is admitted, reaped or swept on data that may be old.
        scheduler_.allow(urgency::background, watches_.current() ? until : instant::min());
    }

    void begin_term() {
        term_.emplace(world_, store_, scheduler_, slots_);
        store_.for_each([this](const object_key& key, const api_object& object) { on_change(key, nullptr, &object); });
        world_.set_leads(true);
        if (!elector_) return;
        // Our watch may be behind the last leader's admissions.
        watches_.list_claims();
        world_.log({log_level::info, "leading", {{"lease", to_string(elector_->machine().key())}}});
    }

    std::string holder() const {
        const auto* lease = store_.find<k8s::lease>(elector_->machine().key());
        return lease ? abridge(lease->holder(), max_name_length) : "";
    }

    void end_term() {
        scheduler_.remove_all(urgency::background);
        term_.reset();
        slots_.revoke_grants();
        world_.set_leads(false);
        if (elector_)
            world_.log(
                {resigning_ ? log_level::info : log_level::warning, "no longer leading", {{"holder", holder()}}});
    }

    environment& world_;
    const store& store_;
    watch_set& watches_;
    scheduler& scheduler_;
    admission& slots_;
    std::shared_ptr<elector> elector_;
    task_id elector_task_ = 0;
    std::optional<term> term_;
    instant until_ = instant::min();
    subscription expiry_;
    bool started_ = false;
    bool resigning_ = false;
};

}  // namespace sandboxclaim
