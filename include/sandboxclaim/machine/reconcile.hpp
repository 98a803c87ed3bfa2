#pragma once

#include <sandboxclaim/machine/build.hpp>
#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/reconcile_memory.hpp>
#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/policy/limits.hpp>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

namespace sandboxclaim {

inline constexpr duration queue_recheck_interval = std::chrono::seconds(10);

namespace detail {

/// One step for one claim, with one function for each state that the claim can be in.
class reconciler {
public:
    reconciler(const claim_observation& seen, const reconcile_memory& memory, instant now)
        : seen_(seen), memory_(memory), claim_(*seen.claim), limits_(settings_of(seen.runtime)), now_(now) {}

    plan step() const {
        if (claim_.deleting()) return stop_sandbox({});
        if (!claim_.live()) return ended();
        const bool stale = now_ >= stale_at(claim_.status, limits_);
        if (now_ >= claim_.status.release_at.value_or(never) || (stale && claim_.is(claim_phase::bound))) return reap();
        if (stale && !is_serving(claim_, seen_.objects)) return abandoned();

        const auto wanted = draw_blueprint(seen_);
        if (!wanted) {
            auto reads = memory_.confirmed.owed(basis_of(wanted.error(), seen_));
            return reads ? std::move(*reads) : fail(wanted.error());
        }
        return seen_.admitted ? admitted(*wanted) : waiting();
    }

private:
    /// The precondition is the last look before the delete: a touch that came first makes it fail.
    plan reap() const { return {.actions = {remove_request(resource::claim, claim_, remove_if::unchanged)}}; }

    plan stop_sandbox(plan next) const {
        if (const k8s::deployment* running = seen_.objects.deployment; is_in_place(running, claim_)) {
            next.actions.emplace_back(remove_request(resource::deployment, *running, remove_if::same_object));
        }
        return next;
    }

    plan write(const claim_status& status) const {
        plan next{.wake_at = std::min(stale_at(status, limits_), status.release_at.value_or(never))};
        if (status != claim_.status) next.actions.emplace_back(status_request(claim_, status));
        return next;
    }

    plan ended() const {
        if (now_ >= stale_at(claim_.status, limits_)) return reap();
        claim_status status = claim_.status;
        status.release_at.reset();
        keep_stamp_current(status, now_, limits_);
        return stop_sandbox(write(status));
    }

    plan fail(const refusal& cause) const {
        claim_status status = status_in(claim_phase::failed, cause);
        status.release_at.reset();
        plan next = stop_sandbox(write(status));
        next.notices.push_back(notice_of(resource::claim, claim_, cause));
        return next;
    }

    plan abandoned() const {
        const std::string waited = format_go_duration(idle_allowance(claim_.status, limits_));
        const condition last = claim_.ready();
        if (claim_.is(claim_phase::queued)) {
            return fail(
                {reason::queue_wait_exceeded, fmt::format("no slot came free in {}: {}", waited, last.message)});
        }
        return fail({reason::sandbox_never_ready,
                     fmt::format("the sandbox was not ready after {} ({}): {}", waited, last.reason, last.message)});
    }

    plan waiting() const {
        const session_standing standing = standing_of(claim_, seen_.session, limits_);
        if (standing.duplicate) return reap();
        plan next = write(status_in(claim_phase::queued, standing.held_back.value_or(ceiling_reached(*seen_.runtime))));
        next.wake_at = std::min(next.wake_at, now_ + queue_recheck_interval);
        return next;
    }

    plan admitted(const blueprint& wanted) const {
        construction work = build_sandbox(seen_, wanted);
        const bool built = work.actions.empty();
        const bool bound = is_serving(claim_, seen_.objects) && (built || claim_.ever_bound());

        verdict cause = built ? std::nullopt : memory_.setback;
        if (!cause) cause = work.waiting;
        if (!cause && !bound) cause = diagnose(claim_, seen_.objects);
        // The class may have been mended, in which case there is a write to make first.
        if (cause && is_final(cause->why) && (built || memory_.setback)) return fail(*cause);
        if (!cause || is_final(cause->why))
            cause = refusal{reason::starting, "waiting for the sandbox's pod to be ready"};

        claim_status status = bound ? bound_status() : status_in(claim_phase::pending, *cause);
        status.sandbox_name = sandbox_name_of(claim_.metadata.name);
        if (wanted.place) status.volume_sub_path = wanted.place->sub_path;

        // The status goes first: it is what makes the slot count after a restart.
        plan next = write(status);
        const bool news = !bound && claim_.ready().reason != name_of(cause->why);
        // Waiting for a shared object that this plan creates is no cause for a warning.
        const bool routine = !news || cause->why == reason::starting || (!work.lock.empty() && !memory_.setback);
        if (!routine) next.notices.push_back(notice_of(resource::claim, claim_, *cause));
        if (!next.notices.empty() && memory_.setback) return next;
        std::ranges::move(work.actions, std::back_inserter(next.actions));
        next.lock = std::move(work.lock);
        return next;
    }

    static bool is_final(reason why) {
        return why == reason::objects_rejected || why == reason::invalid_mount || why == reason::invalid_class;
    }

    claim_status bound_status() const {
        claim_status status = status_in(claim_phase::bound, {reason::sandbox_ready, "the sandbox is ready"});
        status.addresses = addresses_of(*seen_.objects.service, seen_.offered->spec);
        return status;
    }

    claim_status status_in(claim_phase phase, const refusal& cause) const {
        claim_status status = in_phase(claim_.status, phase, cause, now_, limits_);
        if (!seen_.runtime || holds(status.conditions, condition_type::declared)) return status;
        const auto declared = declared_spec(*seen_.runtime, seen_.registry, claim_.spec.session_id, claim_.spec.handle);
        if (declared && matches_declared(claim_.spec, *declared)) {
            set_condition(status, condition_type::declared, true, "MatchedRegistry",
                          "the claim is what its ToolRegistry declared", now_);
        }
        return status;
    }

    const claim_observation& seen_;
    const reconcile_memory& memory_;
    const sandbox_claim& claim_;
    const sandbox_settings& limits_;
    instant now_;
};

}  // namespace detail

/// The next steps for one claim. A claim that is where it should be gets no actions.
inline plan reconcile(const claim_observation& seen, const reconcile_memory& memory, instant now) {
    return detail::reconciler(seen, memory, now).step();
}

}  // namespace sandboxclaim
