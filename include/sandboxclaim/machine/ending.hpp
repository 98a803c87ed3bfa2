#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/machine/reconcile_memory.hpp>
#include <sandboxclaim/machine/spare.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// A pod on a lost node never reports that it has stopped.
inline constexpr duration longest_wait_for_pod = std::chrono::minutes(1);
/// How long a write that the API server refuses can hold a deletion up.
inline constexpr duration longest_refused_ending = std::chrono::minutes(2);
inline constexpr int most_final_attempts = 3;

/// The volume that holds the claim's files, if it was given one that we can reach.
inline std::optional<content_volume> volume_of(const claim_observation& seen) {
    const std::string& workspace = seen.claim->status.workspace;
    if (!seen.install->has_volume_port || !is_object_name(workspace)) return std::nullopt;
    return content_volume{workspace, seen.claim->metadata.namespace_};
}

inline plan stop_sandbox(const claim_observation& seen, plan next = {}) {
    if (const auto [type, running] = seen.objects.workload(); is_in_place(running, *seen.claim)) {
        next.actions.emplace_back(remove_request(type, *running, remove_if::same_object));
    }
    if (is_in_place(seen.proxy.deployment, *seen.claim))
        next.actions.emplace_back(remove_request(resource::deployment, *seen.proxy.deployment, remove_if::same_object));
    return next;
}

inline cluster_request finalizer_request(const sandbox_claim& claim, bool wanted) {
    std::vector<std::string> finalizers = claim.metadata.finalizers;
    std::erase(finalizers, work_finalizer);
    if (wanted) finalizers.emplace_back(work_finalizer);
    const json::object metadata{{"resourceVersion", claim.metadata.resource_version},
                                {"finalizers", encode(finalizers)}};
    return {verb::patch, claim.key(), {{"metadata", metadata}}};
}

namespace detail {

/// What happens to a claim's work once it has failed or is being deleted: the pod stops, the work is promoted, and
/// the claim says so. Every wait is bounded, because the record on the volume outlives the claim.
class ending {
public:
    ending(const claim_observation& seen, const reconcile_memory& memory, instant now)
        : seen_(seen), memory_(memory), claim_(*seen.claim), ended_at_(memory.ended_at.value_or(now)), now_(now) {}

    plan settle() const {
        if (claim_.deleting() && out_of_patience() && retire_spare().actions.empty()) return let_go();
        if (!memory_.attempt && now_ < ended_at_ + longest_wait_for_pod) {
            if (plan stopping = stop_sandbox(seen_); !stopping.actions.empty()) return stopping;
            if (pod_runs()) return await_pod();
        }
        const auto volume = volume_of(seen_);
        const bool has_work = !claim_.spec.target_path.empty() && !check_paths(claim_.spec);
        if (!volume || !has_work) return record_settled("NothingToPromote", "the sandbox has stopped", claim_.status);
        const sync_attempt* attempt = memory_.attempt.get();
        const bool worth_another =
            attempt && attempt->reply.result == volume_outcome::unavailable && memory_.attempts < most_final_attempts;
        if (!attempt || worth_another) return {.actions = {last_job(*volume)}};
        if (claim_.ever_bound()) return record_outcome(*attempt);
        return record_settled("NothingToPromote", "the sandbox was never ready", claim_.status);
    }

    /// For a settled claim that is being deleted.
    plan finish() const {
        if (plan retiring = retire_spare(); !retiring.actions.empty()) return retiring;
        const bool runtime_stays = seen_.runtime && !seen_.runtime->deleting();
        const bool namespace_goes = memory_.rejection.value_or("").contains("being terminated");
        const bool recorded = seen_.ended && seen_.ended->data.role == claim_.spec.role();
        const bool succeeded = std::ranges::any_of(seen_.session, [this](const sandbox_claim* other) {
            return other->spec.handle == claim_.spec.handle && other->has_finalizer();
        });
        if (!claim_.spec.shared_mount() || !runtime_stays || namespace_goes || recorded || succeeded) return let_go();
        const instant limit = ended_at_ + longest_refused_ending;
        if (!memory_.ended_record_failure || now_ < limit)
            return {.actions = {ended_record_request()}, .wake_at = limit};
        plan next = let_go();
        next.notices.push_back(
            {reference_to(resource::runtime, *seen_.runtime), claim_.metadata.namespace_, "MountNotRecorded",
             fmt::format("the next acquire of {} in session {} will not be told that its mount has ended: {}",
                         claim_.spec.handle, claim_.spec.session_id, *memory_.ended_record_failure)});
        return next;
    }

private:
    bool out_of_patience() const { return memory_.rejection && now_ >= ended_at_ + longest_refused_ending; }

    /// Once the claim has gone, objects that are still the runtime's would pass for an unused spare.
    plan retire_spare() const {
        const auto is_its_own = [this](const api_object* object) { return !object || belongs_to(*object, claim_); };
        const bool holds =
            claim_.warm() && std::ranges::all_of(seen_.objects.named(), is_its_own, &sandbox_objects::part::second);
        return holds ? remove_spare(seen_.objects, true) : plan{};
    }

    plan let_go() const { return {.actions = {finalizer_request(claim_, false)}}; }

    bool pod_is_seen() const {
        return std::ranges::any_of(seen_.objects.pods,
                                   [this](const k8s::pod* pod) { return belongs_to(*pod, claim_) && !pod->stopped(); });
    }

    /// A pod that our watch has not shown would go on writing after the last promotion.
    bool pod_runs() const {
        return pod_is_seen() || (claim_.spec.has_lasting_files() && claim_.ever_bound() && !memory_.pods_stopped);
    }

    plan await_pod() const {
        const instant limit = ended_at_ + longest_wait_for_pod;
        const instant due = pod_is_seen() ? never : memory_.pods_listed_at + std::chrono::seconds(2);
        if (now_ < due) return {.wake_at = std::min(due, limit)};
        return {.actions = {cluster_request{
                    .action = verb::list,
                    .key = {resource::pod, claim_.metadata.namespace_},
                    .label_selector = fmt::format("{}={}", label::sandbox_id, claim_.sandbox_id())}},
                .wake_at = limit};
    }

    volume_request last_job(const content_volume& volume) const {
        work_record work = work_of(claim_);
        if (!claim_.ever_bound()) return {volume, job::forget{work}, now_};
        work.unproven = !claim_.written_by_operator();
        if (work.unproven) return {volume, job::keep{work}, now_};
        return {volume, job::promote{work, pod_runs() ? job::occasion::ending : job::occasion::last}, now_};
    }

    plan record_outcome(const sync_attempt& attempt) const {
        const work_record work = work_of(claim_);
        const std::string kept = whereabouts(attempt, work);
        if (!claim_.written_by_operator()) {
            const std::string told = kept + ", because nothing shows that the claim's targetPath was granted";
            plan next = record_settled(condition_reason::work_kept, told, claim_.status);
            next.notices.push_back({reference_to(resource::claim, claim_), claim_.metadata.namespace_,
                                    std::string(condition_reason::work_kept), told});
            return next;
        }
        const claim_status status = with_sync(claim_.status, attempt, work.target);
        plan next = attempt.made() && !memory_.pod_outlived_attempt
                        ? record_settled("WorkStored", "the work is among the versions of " + work.target, status)
                        : record_settled(condition_reason::work_kept, kept, status);
        next.notices = notices_of(attempt, work, claim_.metadata.namespace_);
        return next;
    }

    plan record_settled(std::string_view why, std::string_view message, claim_status status) const {
        set_condition(status, condition_type::settled, true, why, message, now_);
        return {.actions = {status_request(claim_, status)}};
    }

    cluster_request ended_record_request() const {
        const claim_spec& spec = claim_.spec;
        const object_key key = ended_record_key(claim_.runtime_key(), spec.session_id, spec.handle);
        object_meta metadata{.name = key.name,
                             .namespace_ = key.namespace_,
                             .labels = lookup_labels(spec),
                             .owner_references = {reference_to(resource::runtime, *seen_.runtime)}};
        metadata.labels[label::ended] = "true";
        const ended_mount data{.agent_runtime = spec.agent_runtime_ref.name,
                               .session_id = spec.session_id,
                               .handle = spec.handle,
                               .role = std::string(spec.role())};
        // A ConfigMap of this name that has lost its label is not in the store, and is written over.
        const bool exists = seen_.ended || memory_.ended_record_exists;
        return {exists ? verb::update : verb::create, key, manifest(key.type, metadata, encode(data), "data")};
    }

    const claim_observation& seen_;
    const reconcile_memory& memory_;
    const sandbox_claim& claim_;
    instant ended_at_;
    instant now_;
};

}  // namespace detail

}  // namespace sandboxclaim
