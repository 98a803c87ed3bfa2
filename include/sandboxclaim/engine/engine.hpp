#pragma once

#include <sandboxclaim/engine/agent_router.hpp>
#include <sandboxclaim/engine/census.hpp>
#include <sandboxclaim/engine/definitions.hpp>
#include <sandboxclaim/engine/enrolment_api.hpp>
#include <sandboxclaim/engine/identity.hpp>
#include <sandboxclaim/engine/leadership.hpp>
#include <sandboxclaim/engine/sandbox_api.hpp>
#include <sandboxclaim/engine/seal.hpp>

#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// The controller and the Sandbox API over one cache. It does no I/O of its own and runs on one thread: that of
/// its ports' callbacks.
class engine {
public:
    engine(ports given, settings chosen)
        : world_(std::move(given), std::move(chosen)),
          store_([this](const auto& key, const auto* before, const auto* after) { on_change(key, before, after); }),
          watches_(world_, store_, [this] { on_watches(); }),
          scheduler_(world_, store_, watches_),
          slots_(store_),
          spares_(store_, [this](const auto& claim, const auto& runtime) { on_spare(claim, runtime); }),
          leadership_(world_, store_, watches_, scheduler_, slots_, spares_),
          api_(world_, scheduler_, slots_, spares_, watches_),
          enrolments_(world_, scheduler_) {
        if (world_.install().chosen.volume_agent && world_.volume()) router_.emplace(world_, store_);
    }

    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;

    void start() {
        // First, because the election waits for it, and the longest lists for the election.
        learn_identity(world_, [this] {
            knows_itself_ = true;
            drain_key_ = world_.drain_key();
            // An election watches the same Leases.
            if (!drain_key_.name.empty() && !world_.install().replicated())
                watches_.add({resource::lease, drain_key_.namespace_});
            leadership_.start();
            on_watches();
        });
        watches_.start();
    }

    /// From the end of the first lists until `shut_down`, except while a watch is stale. Calls that come before the
    /// first lists end wait.
    bool ready() const { return serving_ && watches_.in_step() && !stopping_; }
    /// What keeps it from being ready.
    std::string holdup() const { return stopping_ ? "the daemon is stopping" : watches_.holdup(); }
    /// Whether it runs the controller. Without an election it always does.
    bool leads() const { return leadership_.leads(); }

    /// Answers once, and never inside this call. Dropping the result means that the caller hung up.
    [[nodiscard]] subscription call(const api_request& request, sandbox_api::reply_handler on_reply) {
        if (!enrolment_methods(request.path).empty()) return enrolments_.call(request, std::move(on_reply));
        return api_.call(request, std::move(on_reply));
    }

    /// The same for the embedded session store. Pods reach it, so it needs a port of its own.
    [[nodiscard]] subscription call_store(const api_request& request, sandbox_api::reply_handler on_reply) {
        return enrolments_.call_store(request, std::move(on_reply));
    }

    /// Logs each of our CRDs that is older than this release.
    void check_definitions() {
        for (const resource type : own_kinds) check_definition(world_, type);
    }

    /// The authority port has other certificates than before.
    void on_authority_change() { scheduler_.wake_readers(topic::authority()); }

    /// Gives the meter the figures of this moment.
    void report() const {
        const meter_sink& meter = world_.meter();
        if (!meter) return;
        meter({metric::leader, leads() ? 1.0 : 0.0});
        meter({metric::draining, world_.install().draining ? 1.0 : 0.0});
        watches_.report(meter);
        if (leads()) census_.report(meter, spares_);
    }

    /// Starts nothing new, answers waiting and later calls with 503, and gives up the Lease.
    void shut_down() {
        stopping_ = true;
        scheduler_.allow(urgency::caller_waits, instant::min());
        api_.shut_down();
        enrolments_.shut_down();
        leadership_.resign();
    }

    /// After `shut_down`: another replica can take over at once.
    bool stopped() const { return leadership_.has_resigned(); }

private:
    void on_watches() {
        leadership_.on_watches();
        if (serving_ || stopping_ || !knows_itself_ || !watches_.listed()) return;
        serving_ = true;
        world_.log({log_level::info, "ready"});
        scheduler_.allow(urgency::caller_waits, never);
    }

    void on_claim(const sandbox_claim* before, const sandbox_claim* after) {
        slots_.on_change(before, after);
        if (world_.meter()) census_.on_change(before, after);
        if (world_.meter() && leads()) measure_queue_wait(world_.meter(), before, after, world_.now());
        if (after && !after->status.phase && is_sealed(world_, *after)) store_.mark(after->metadata.uid);
        if (after && (!before || after->ever_bound() != before->ever_bound())) world_.note_hand_over();
        if (!before || after || !before->spec.shared_mount() || leads()) return;
        store_.mark(ended_record_key(before->runtime_key(), before->spec.session_id, before->spec.handle).name);
    }

    void on_spare(const object_key& claim, const object_key& runtime) {
        leadership_.on_spare(claim, runtime);
        scheduler_.wake_readers(topic::spares(runtime));
        const spare_index::spare* found = spares_.find(claim);
        if (found && found->state == spare_state::adopting) scheduler_.wake_readers(claim);
    }

    void on_drain(const api_object* lease) {
        drain_end_ =
            lease ? nullptr : world_.clock().call_at(world_.now() + drain_afterlife, [this] { set_draining(false); });
        if (lease) set_draining(!is_cancelled(*lease));
    }

    void set_draining(bool draining) {
        if (draining == world_.install().draining) return;
        world_.log({log_level::warning, draining ? "draining" : "no longer draining"});
        world_.set_draining(draining);
        scheduler_.wake_all();
    }

    bool concerns_no_reader(const object_key& key, const api_object& before, const api_object& after) const {
        if (const auto claim = key.type == resource::deployment ? claim_of_sandbox(key.name) : std::nullopt) {
            return repeats_its_pods(*as<k8s::deployment>(&before), *as<k8s::deployment>(&after),
                                    store_.group_size(topic::pods(key.namespace_, *claim)) > 0);
        }
        // Every claim reads its class, and none cares how its pools are doing.
        const bool is_class = key.type == resource::sandbox_class || key.type == resource::cluster_sandbox_class;
        return is_class && before.metadata.uid == after.metadata.uid &&
               before.metadata.generation == after.metadata.generation;
    }

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        if (key == drain_key_) on_drain(after);
        store_.pack_away(world_.install().chosen.unpacked_objects);
        if (key.type == resource::claim) on_claim(as<sandbox_claim>(before), as<sandbox_claim>(after));
        leadership_.on_change(key, before, after);
        spares_.on_change(key, before, after);
        if (before && after && concerns_no_reader(key, *before, *after)) return;
        scheduler_.wake_readers(key);
        for (const api_object* version : {before, after}) {
            for (const std::string& group : topic::groups_of(key.type, version)) scheduler_.wake_readers(group);
        }
    }

    environment world_;
    store store_;
    watch_set watches_;
    scheduler scheduler_;
    admission slots_;
    spare_index spares_;
    leadership leadership_;
    sandbox_api api_;
    enrolment_api enrolments_;
    std::optional<agent_router> router_;
    census census_;
    object_key drain_key_;
    subscription drain_end_;
    bool knows_itself_ = false;
    bool serving_ = false;
    bool stopping_ = false;
};

}  // namespace sandboxclaim
