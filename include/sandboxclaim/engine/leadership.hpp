#pragma once

#include <sandboxclaim/engine/caretaker.hpp>
#include <sandboxclaim/engine/controller.hpp>
#include <sandboxclaim/engine/elector.hpp>
#include <sandboxclaim/engine/namespace_keeper.hpp>
#include <sandboxclaim/engine/spare_keeper.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace sandboxclaim {

/// Runs the controller while this replica leads. Each term starts afresh, from claims listed after it was won.
class leadership {
public:
    leadership(environment& world, const store& objects, watch_set& watches, scheduler& tasks, admission& slots,
               spare_index& spares)
        : world_(world), store_(objects), watches_(watches), scheduler_(tasks), slots_(slots), spares_(spares) {}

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
        if (elector_ && key == elector_->machine().key()) world_.set_lease_uid(after ? after->metadata.uid : "");
        if (!term_) return;
        if (key.type == resource::claim)
            term_->claims.on_change(key, as<sandbox_claim>(before), as<sandbox_claim>(after));
        term_->spares.on_change(key, after);
        term_->others.on_change(key, before, after);
        term_->namespaces.on_change(key, before, after);
    }

    void on_spare(const object_key& claim, const object_key& runtime) {
        if (term_) term_->spares.on_spare(claim, runtime);
    }

private:
    struct term {
        term(environment& world, const store& objects, scheduler& tasks, admission& slots, spare_index& index)
            : claims(world, tasks, slots, index),
              spares(world, tasks, slots, index),
              others(world, objects, tasks),
              namespaces(world, objects, tasks) {}

        controller claims;
        spare_keeper spares;
        caretaker others;
        namespace_keeper namespaces;
        bool has_counted = false;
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
        if (elector_ && elector_->has_decided()) watches_.start_ledger();
        if (term_ && watches_.current() && !std::exchange(term_->has_counted, true)) slots_.count_silent_starts();
        // Nothing is admitted, reaped or swept on data that may be old.
        scheduler_.allow(urgency::background, watches_.current() ? until : instant::min());
    }

    void begin_term() {
        term_.emplace(world_, store_, scheduler_, slots_, spares_);
        store_.for_each([this](const object_key& key, const api_object& object) { on_change(key, nullptr, &object); });
        for (const object_key& claim : spares_.keys()) on_spare(claim, spares_.find(claim)->runtime);
        world_.set_leads(true);
        if (!elector_) return;
        // Our watches may be behind the last leader's admissions, and the spares that it handed out.
        watches_.list_ledger();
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
        for (const object_key& claim : spares_.keys()) {
            spares_.update(claim, [](spare_index::spare& flags) { flags.planned = flags.may_adopt = false; });
        }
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
    spare_index& spares_;
    std::shared_ptr<elector> elector_;
    task_id elector_task_ = 0;
    std::optional<term> term_;
    instant until_ = instant::min();
    subscription expiry_;
    bool started_ = false;
    bool resigning_ = false;
};

}  // namespace sandboxclaim
