#pragma once

#include <sandboxclaim/machine/construction.hpp>
#include <sandboxclaim/machine/ending.hpp>
#include <sandboxclaim/machine/examination.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

namespace sandboxclaim::detail {

/// One step for one enrolment. It has one pod, which is never made a second time, and only its deadlines end it.
class enrolment_reconciler {
public:
    enrolment_reconciler(const claim_observation& seen, const reconcile_memory& memory, instant now)
        : seen_(seen),
          memory_(memory),
          claim_(*seen.claim),
          times_(claim_),
          now_(now),
          pod_(seen.objects.pod && belongs_to(*seen.objects.pod, claim_) ? seen.objects.pod : nullptr),
          started_(pod_ ? bridge_start(*pod_, now) : std::nullopt) {}

    plan step() const {
        if (claim_.deleting()) return stop_sandbox(seen_);
        if (seen_.install->draining || now_ >= times_.removal()) return remove();
        if (!claim_.live()) return finished();
        if (auto reads = confirm_proof(seen_, memory_)) return std::move(*reads);
        if (auto ending = by_its_pod()) return std::move(*ending);
        if (const verdict late = overdue()) return end(*late);

        const auto wanted = draw_blueprint(seen_);
        if (wanted) return run(*wanted);
        auto reads = memory_.confirmed.owed(basis_of(wanted.error(), seen_));
        return reads ? std::move(*reads) : end(wanted.error());
    }

private:
    plan remove() const { return {.actions = {remove_request(resource::claim, claim_, remove_if::same_object)}}; }

    /// A pod that has stopped stays as long as its claim, for its log.
    plan finished() const {
        const condition* ended = find_condition(claim_.status.conditions, condition_type::ended);
        const instant due =
            (ended ? ended->last_transition_time : std::nullopt).value_or(times_.deadline()) + enrolment_afterlife;
        if (now_ >= due) return remove();
        plan next{.wake_at = std::min(due, times_.removal())};
        if (pod_ && !pod_->deleting() && !outcome_of_enrolment(*pod_, times_.length, now_))
            next.actions.emplace_back(remove_request(resource::pod, *pod_, remove_if::same_object));
        if (is_in_place(seen_.proxy.deployment, claim_))
            next.actions.emplace_back(
                remove_request(resource::deployment, *seen_.proxy.deployment, remove_if::same_object));
        if (!seen_.grant_removed && !claim_.status.proxy_ip.empty()) next.actions.emplace_back(grant_removal(claim_));
        return next;
    }

    std::optional<plan> by_its_pod() const {
        if (!pod_) {
            if (!holds(claim_.status.conditions, condition_type::pod_created)) return std::nullopt;
            // The last leader may have made it a moment ago.
            if (auto reads = memory_.confirmed.owed({claim_.sandbox_key(resource::pod)})) return reads;
            return end({reason::enrolment_failed, "the pod disappeared"});
        }
        const verdict outcome = outcome_of_enrolment(*pod_, times_.length, now_);
        if (!outcome) return std::nullopt;
        const session_store_settings* store = seen_.install->session_store();
        // If our copy of the claim is older than the store's note on it, this write is refused.
        if (outcome->why == reason::session_stored && store && store->embedded && claim_.status.spent_grants.empty())
            return end({reason::enrolment_failed, "the bridge exited with code 0 and stored no session"});
        return end(*outcome);
    }

    verdict overdue() const {
        if (!started_ && now_ >= times_.start_by()) {
            const condition last = claim_.ready();
            return refusal{reason::enrolment_unschedulable,
                           fmt::format("the pod was not running after {} ({}): {}",
                                       format_go_duration(enrolment_times::time_to_start), last.reason, last.message)};
        }
        if (now_ < times_.deadline()) return std::nullopt;
        return refusal{reason::enrolment_expired,
                       "the bridge had not ended after " + format_go_duration(times_.window())};
    }

    plan end(const refusal& cause) const {
        const bool stored = cause.why == reason::session_stored;
        claim_status status = status_in(stored ? claim_phase::completed : claim_phase::failed, cause);
        // Rounded up, since the time that it stays counts from here.
        set_condition(status, condition_type::ended, true, name_of(cause.why), "the enrolment is over",
                      next_whole_second(now_));
        notice told = notice_of(resource::claim, claim_, cause);
        told.normal = stored;
        return {.actions = {status_request(claim_, status)}, .notices = {std::move(told)}};
    }

    construction build(const blueprint& wanted, const verdict& no_proxy) const {
        building_site site(seen_, wanted, now_);
        if (!site.build_baseline()) {
            site.work.waiting = no_proxy;
            return std::move(site.work);
        }
        if (!pod_) site.may_write(resource::pod, seen_.objects.pod);
        site.build_policy(site.metadata, seen_.objects.policy,
                          render_enrolment_policy(claim_, seen_.offered->spec, seen_.install->chosen.enrolment_viewers,
                                                  wanted.egress.rules));
        site.build_proxy();
        if (pod_) {
            if (!site.has_metadata(*pod_)) site.repair_metadata(resource::pod, *pod_, true);
            if (started_ && !seen_.grant_removed) site.work.actions.emplace_back(grant_removal(claim_));
            return std::move(site.work);
        }
        if (!site.work.waiting) site.work.waiting = wanted.egress.missing ? wanted.egress.missing : no_proxy;
        if (site.work.waiting || !site.work.actions.empty() || !wanted.links) return std::move(site.work);
        site.give_grant(claim_.spec.enrolment.value_or(claim_enrolment{}).subject, times_.deadline());
        site.create_pod(render_enrolment_pod(claim_, seen_.offered->spec, *wanted.links));
        return std::move(site.work);
    }

    plan run(const blueprint& wanted) const {
        construction work = build(wanted, awaited_proxy(claim_, seen_.proxy));
        verdict cause = work.actions.empty() ? std::nullopt : memory_.build.setback();
        if (!cause) cause = work.waiting;
        if (!cause && pod_) cause = pod_trouble(*pod_);
        if (cause && is_final(cause->why)) return end(*cause);

        const bool bound = pod_ && !pod_->deleting() && !pod_->status.pod_ip.empty() &&
                           (pod_->ready() || claim_.is(claim_phase::bound));
        claim_status status =
            bound ? status_in(claim_phase::bound, {reason::sandbox_ready, "the view is up"})
                  : status_in(claim_phase::pending,
                              cause.value_or(refusal{reason::starting, "waiting for the view to be up"}));
        if (bound) status.view_address = address_of(pod_->status.pod_ip, view_port_of(seen_.offered->spec)->port);
        note_links(seen_, wanted, status, now_);

        plan next{.wake_at = started_ ? times_.deadline() : times_.start_by(), .lock = std::move(work.lock)};
        if (status != claim_.status) next.actions.emplace_back(status_request(claim_, status));
        std::ranges::move(work.actions, std::back_inserter(next.actions));
        return next;
    }

    claim_status status_in(claim_phase phase, const refusal& cause) const {
        claim_status status = with_phase(claim_.status, phase, cause, now_);
        note_origin(seen_, status, now_);
        status.sandbox_name = sandbox_name_of(claim_.metadata.name);
        status.view_address.clear();
        if (pod_)
            set_condition(status, condition_type::pod_created, true, "Created", "the enrolment has had its one pod",
                          now_);
        const instant start_by = std::chrono::floor<std::chrono::seconds>(times_.start_by());
        if (status.expires_at.value_or(start_by) == start_by)
            status.expires_at =
                started_ ? std::chrono::floor<std::chrono::seconds>(*started_ + times_.length) : start_by;
        return status;
    }

    const claim_observation& seen_;
    const reconcile_memory& memory_;
    const sandbox_claim& claim_;
    enrolment_times times_;
    instant now_;
    /// Null unless it is this claim's.
    const k8s::pod* pod_;
    std::optional<instant> started_;
};

}  // namespace sandboxclaim::detail
