#pragma once

#include <sandboxclaim/machine/build.hpp>
#include <sandboxclaim/machine/ending.hpp>
#include <sandboxclaim/machine/enrolment.hpp>
#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/reconcile_memory.hpp>
#include <sandboxclaim/machine/silent_start.hpp>
#include <sandboxclaim/policy/limits.hpp>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

namespace sandboxclaim {

inline constexpr duration outage_grace = std::chrono::seconds(15);
inline constexpr duration queue_recheck_interval = std::chrono::seconds(10);
/// Nothing tells us when a shared directory is swapped for a link, so it is looked at this often.
inline constexpr duration mount_recheck_interval = std::chrono::seconds(5);

namespace detail {

/// One step for one claim, with one function for each state that the claim can be in.
class reconciler {
public:
    reconciler(const claim_observation& seen, const reconcile_memory& memory, instant now)
        : seen_(seen), memory_(memory), claim_(*seen.claim), limits_(settings_of(seen.runtime)), now_(now) {}

    plan step() const {
        if (claim_.settling()) return ending(seen_, memory_, now_).settle();
        if (claim_.deleting())
            return claim_.has_finalizer() ? ending(seen_, memory_, now_).finish() : stop_sandbox(seen_);
        if (seen_.install->draining) return reap();
        if (!claim_.live()) return ended();
        if (auto reads = confirm_proof(seen_, memory_)) return std::move(*reads);
        if (now_ >= after_outage(claim_.status.release_at.value_or(never))) return promote_and_reap();
        if (auto ending = now_ >= idle_at(claim_.status) ? idle() : std::nullopt) return std::move(*ending);
        if (is_void()) return reap();
        const auto wanted = draw_blueprint(seen_);
        if (!wanted) {
            auto reads = memory_.confirmed.owed(basis_of(wanted.error(), seen_));
            return reads ? std::move(*reads) : fail(wanted.error());
        }
        if (auto fault = mount_fault()) return fail(*fault);
        if (claim_.needs_finalizer() && !claim_.has_finalizer()) return {.actions = {finalizer_request(claim_, true)}};
        if (seen_.crowded) return {};
        plan next = seen_.admitted ? admitted(*wanted) : waiting(*wanted);
        if (next.actions.empty()) watch_mount(*wanted, next);
        if (next.actions.empty() && seen_.ended &&
            (claim_.written_by_operator() || holds(claim_.status.conditions, condition_type::declared))) {
            next.actions.emplace_back(remove_request(resource::ended_record, *seen_.ended, remove_if::same_object));
        }
        return next;
    }

private:
    /// Whether it must go before it is ever handed out.
    bool is_void() const {
        // Its caller asks again, for a cold start that can take its place in the queue.
        if (claim_.warm() && !claim_.holds_slot() && !(seen_.spare_fits && seen_.admitted)) return true;
        // Nothing has pinned its spec yet, so an edit that got past the schema cannot be undone.
        if (!claim_.status.phase && claim_.metadata.generation > 1 &&
            (memory_.silent_until || has_begun(claim_, seen_.objects)))
            return true;
        // A second leader may have admitted it.
        return !claim_.ever_bound() && standing_of(claim_, seen_.session, limits_).duplicate;
    }

    /// Callers could not renew a claim while the cluster was out of reach, so they get a moment to.
    instant after_outage(instant deadline) const {
        return std::max(deadline, seen_.install->outage_ended_at + std::min(limits_.idle_timeout, outage_grace));
    }

    instant idle_at(const claim_status& status) const { return after_outage(stale_at(status, limits_)); }

    /// Once the claim has been bound, its proxy comes and goes with its Connections.
    verdict awaited_first_proxy() const {
        return claim_.spec.connections.empty() || claim_.ever_bound() ? std::nullopt
                                                                      : awaited_proxy(claim_, seen_.proxy);
    }

    /// Nothing for a claim whose pod has become ready at the last moment.
    std::optional<plan> idle() const {
        const bool bound = claim_.is(claim_phase::bound);
        if (!bound && is_serving(claim_, seen_.objects) && !awaited_first_proxy()) return std::nullopt;
        // The timeout may have been raised.
        if (auto reads = memory_.confirmed.owed({claim_.runtime_key()})) return reads;
        return bound ? promote_and_reap() : abandoned();
    }

    /// The precondition is the last look before the delete: a touch that came first makes it fail.
    plan reap() const { return {.actions = {remove_request(resource::claim, claim_, remove_if::unchanged)}}; }

    /// A touch during the promotion still keeps the sandbox. If the promotion fails, the one at the end makes up for
    /// it.
    plan promote_and_reap() const {
        const std::string& target = claim_.spec.target_path;
        const auto volume = volume_of(seen_);
        if (!volume || !may_promote(claim_)) return reap();
        if (!memory_.attempt) {
            return {.actions = {volume_request{*volume, job::promote{work_of(claim_), job::occasion::forced}, now_}}};
        }
        const claim_status status = with_sync(claim_.status, *memory_.attempt, target);
        plan next = status == claim_.status || memory_.rejection ? reap() : write(status);
        if (memory_.attempt->made()) next.notices = notices_of(*memory_.attempt, work_of(claim_), volume->namespace_);
        return next;
    }

    static bool may_promote(const sandbox_claim& claim) {
        return !claim.spec.target_path.empty() && claim.ever_bound() && claim.written_by_operator() &&
               !check_paths(claim.spec);
    }

    /// A conversation that follows another starts from its work, although that one's grace has not ended.
    void take_up_released(std::vector<action>& actions) const {
        const auto seeding = std::ranges::find_if(
            actions, [](const action& one) { return std::holds_alternative<volume_request>(one); });
        if (seeding == actions.end()) return;
        std::vector<action> promotions;
        for (const sandbox_claim* other : seen_.released) {
            if (!may_promote(*other) || memory_.taken_up.contains(other->sandbox_id())) continue;
            promotions.emplace_back(volume_request{{other->status.workspace, other->metadata.namespace_},
                                                   job::promote{work_of(*other), job::occasion::forced},
                                                   now_});
        }
        actions.insert(seeding, promotions.begin(), promotions.end());
    }

    verdict mount_fault() const {
        const claim_mount* mount = claim_.spec.configured_mount();
        if (memory_.inspected == volume_outcome::unsafe_path) {
            return refusal{reason::invalid_mount,
                           directory_of(claim_) + " is now reached through a symbolic link or a file"};
        }
        if (memory_.inspected != volume_outcome::missing || !mount || !mount->must_exist) return std::nullopt;
        return refusal{reason::mount_not_found, mount->path + " no longer exists"};
    }

    /// The kubelet follows links each time that it starts a container. Only the daemon can write above a scratch
    /// directory, so that one is looked at when the claim is, and has no timer.
    void watch_mount(const blueprint& wanted, plan& next) const {
        const auto volume = volume_of(seen_);
        const bool shared = claim_.spec.shared_mount() != nullptr;
        if (!volume || !wanted.place || !wanted.place->prepared || !seen_.objects.workload().second ||
            !(shared || claim_.ever_bound()))
            return;
        const instant due = memory_.inspected_at + (shared ? mount_recheck_interval : std::chrono::seconds(1));
        if (now_ >= due) {
            next.actions.emplace_back(volume_request{*volume, job::inspect{directory_of(claim_)}, now_});
        } else if (shared) {
            next.wake_at = std::min(next.wake_at, due);
        }
    }

    plan write(const claim_status& status) const {
        plan next{.wake_at = std::min(idle_at(status), after_outage(status.release_at.value_or(never)))};
        if (status != claim_.status) next.actions.emplace_back(status_request(claim_, status));
        return next;
    }

    plan ended() const {
        if (now_ >= stale_at(claim_.status, limits_)) return reap();
        claim_status status = claim_.status;
        status.release_at.reset();
        keep_stamp_current(status, now_, limits_);
        return stop_sandbox(seen_, write(status));
    }

    plan fail(const refusal& cause) const {
        claim_status status = status_in(claim_phase::failed, cause);
        status.release_at.reset();
        plan next = stop_sandbox(seen_, write(status));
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

    plan waiting(const blueprint& wanted) const {
        const session_standing standing = standing_of(claim_, seen_.session, limits_);
        const refusal cause = standing.held_back.value_or(ceiling_reached(*seen_.runtime));
        plan next = write(placed(status_in(claim_phase::queued, cause), wanted));
        next.wake_at = std::min(next.wake_at, now_ + queue_recheck_interval);
        // A second leader may have started it silently.
        return has_begun(claim_, seen_.objects) ? stop_sandbox(seen_, std::move(next)) : next;
    }

    plan admitted(const blueprint& wanted) const {
        if (const verdict trouble = fetch_trouble(); trouble && is_final(trouble->why)) return fail(*trouble);
        construction work = build_sandbox(seen_, wanted, now_);
        take_up_released(work.actions);
        // Seeding is usually quick, and a write to say so would double the wait.
        if (work.seed_owed && !claim_.status.phase && !memory_.build.setback() && only_file_work(work.actions)) {
            return {.actions = std::move(work.actions)};
        }
        const bool built = work.actions.empty();
        const bool bound = is_serving(claim_, seen_.objects) &&
                           ((built && !work.seed_owed && !awaited_first_proxy()) || claim_.ever_bound());

        verdict cause = holdup(work, bound);
        // The class may have been mended, in which case there is a write to make first.
        if (cause && is_final(cause->why) && (built || memory_.build.setback())) return fail(*cause);
        if (!cause || is_final(cause->why)) cause = still_starting();

        const bool uneventful = !bound && cause->why == reason::starting && !work.waiting && !memory_.build.setback();
        // The status goes before the pod: it is what makes the slot count after a restart.
        plan next = uneventful && is_silent() ? plan{.wake_at = memory_.silent_until.value_or(now_)}
                                              : write(admitted_status(wanted, bound, *cause));
        next.wake_at = std::min(next.wake_at, work.wake_at);
        if (claim_.spec.configured_mount() && !claim_.holds_slot()) {
            // One at a time, so that of two claims whose directories overlap, the second sees the first.
            next.lock = "mounts/" + claim_.metadata.namespace_;
            return next;
        }
        const bool news = !bound && claim_.ready().reason != name_of(cause->why);
        // Waiting for a shared object that this plan creates is no cause for a warning.
        const bool routine = !news || cause->why == reason::starting ||
                             cause->why == reason::waiting_for_egress_proxy ||
                             (!work.lock.empty() && !memory_.build.setback());
        if (!routine) next.notices.push_back(notice_of(resource::claim, claim_, *cause));
        if (!next.notices.empty() && memory_.build.setback()) return next;
        append(next, std::move(work));
        if (bound) tidy(wanted, next);
        return next;
    }

    bool is_silent() const { return now_ < memory_.silent_until && may_start_silently(seen_); }

    claim_status admitted_status(const blueprint& wanted, bool bound, const refusal& cause) const {
        claim_status status = placed(bound ? bound_status() : status_in(claim_phase::pending, cause), wanted);
        status.sandbox_name = sandbox_name_of(claim_.metadata.name);
        return status;
    }

    /// The most telling of the known causes.
    verdict holdup(const construction& work, bool bound) const {
        if (!work.actions.empty() && memory_.build.setback()) return memory_.build.setback();
        if (auto trouble = fetch_trouble()) return trouble;
        if (work.waiting || bound) return work.waiting;
        if (auto trouble = diagnose(claim_, seen_.objects)) return trouble;
        return is_serving(claim_, seen_.objects) ? awaited_first_proxy() : std::nullopt;
    }

    /// Such a pod is replaced, so this is the only time to say why.
    verdict fetch_trouble() const {
        const k8s::pod* pod = seen_.objects.pod;
        return is_in_place(pod, claim_) && failed_fetch(*pod) ? pod_trouble(*pod) : std::nullopt;
    }

    refusal still_starting() const {
        const bool upstream = seen_.offered->spec.workload == workload_kind::sandbox;
        return {reason::starting, upstream ? "waiting for the agent-sandbox controller to run the sandbox's pod"
                                           : "waiting for the sandbox's pod to be ready"};
    }

    void append(plan& next, construction work) const {
        if (work.together > 0 && !claim_.warm()) next.together = next.actions.size() + work.together;
        next.ends_in_pair = work.ends_in_pair;
        std::ranges::move(work.actions, std::back_inserter(next.actions));
        next.lock = std::move(work.lock);
    }

    void tidy(const blueprint& wanted, plan& next) const {
        if (wanted.fetches() && !seen_.grant_removed && next.actions.empty())
            next.actions.emplace_back(grant_removal(claim_));
        // A ReplicaSet leaves an evicted pod beside its replacement.
        for (const k8s::pod* pod : seen_.objects.pods) {
            if (pod->stopped() && is_in_place(pod, claim_))
                next.actions.emplace_back(remove_request(resource::pod, *pod, remove_if::same_object));
        }
    }

    static bool only_file_work(const std::vector<action>& actions) {
        return !actions.empty() && std::ranges::all_of(actions, [](const action& one) {
            return std::holds_alternative<volume_request>(one);
        });
    }

    claim_status placed(claim_status status, const blueprint& wanted) const {
        note_links(seen_, wanted, status, now_);
        if (!wanted.place) return status;
        status.volume_sub_path = wanted.place->sub_path;
        status.workspace = seen_.workspace->metadata.name;
        return status;
    }

    claim_status bound_status() const {
        claim_status status = status_in(claim_phase::bound, {reason::sandbox_ready, "the sandbox is ready"});
        status.addresses = addresses_of(*seen_.objects.service, seen_.offered->spec);
        return status;
    }

    claim_status status_in(claim_phase phase, const refusal& cause) const {
        claim_status status = in_phase(claim_.status, phase, cause, now_, limits_);
        note_origin(seen_, status, now_);
        if (!holds(status.conditions, condition_type::declared) && (memory_.silent_until || matches_registry(seen_)))
            mark_declared(status, now_);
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
    if (seen.claim->spec.enrolment) return detail::enrolment_reconciler(seen, memory, now).step();
    return detail::reconciler(seen, memory, now).step();
}

}  // namespace sandboxclaim
