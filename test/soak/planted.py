"""Bugs that controllers really have, each as an edit of the library."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Bug:
    name: str
    header: str
    right: str
    wrong: str
    # A second guard, which would hide the loss of the first.
    also: Bug | None = None

    def edits(self) -> list[Bug]:
        return [self, *(self.also.edits() if self.also else [])]

    def planted_in(self, library: Path) -> str:
        text = (library / self.header).read_text()
        if text.count(self.right) != 1:
            raise ValueError(f"{self.header} does not have `{self.right}` exactly once")
        return text.replace(self.right, self.wrong)


BUGS = [
    Bug("a reap drops its precondition", "machine/reconcile.hpp",
        "claim_, remove_if::unchanged)", "claim_, remove_if::same_object)"),
    Bug("the leader's own admissions are not counted", "engine/admission.hpp",
        "std::ssize(queue.holders) < limits.max_concurrent",
        "std::ranges::count_if(queue.holders, [&](const ticket& one) { return store_.find<sandbox_claim>("
        "{resource::claim, runtime_key.namespace_, one.name})->holds_slot(); }) < limits.max_concurrent"),
    Bug("the newest waiter goes first", "engine/admission.hpp",
        "{meta.creation_timestamp.value_or(instant()),", "{instant(never - *meta.creation_timestamp),"),
    Bug("a new leader trusts its cache", "engine/leadership.hpp", "watches_.list_ledger();", ""),
    Bug("a used spare goes back to its pool", "engine/spare_index.hpp",
        "if (claim && one.taken_by.empty()) one.taken_by = claim->metadata.uid;",
        "one.taken_by = claim ? claim->metadata.uid : std::string();",
        Bug("", "machine/ending.hpp", "return holds ? remove_spare(seen_.objects, true) : plan{};", "return {};")),
    Bug("a leader outstays its Lease", "machine/election.hpp",
        "leads_until_ = sent_at_ + lease_renew_deadline;", "leads_until_ = sent_at_ + 6 * lease_renew_deadline;"),
    Bug("a touch is answered from the cache", "machine/dialogue.hpp",
        "return cluster_request{verb::get, claim.key()};", "return std::nullopt;"),
    Bug("a finalizer is skipped", "machine/reconcile.hpp",
        "claim_.needs_finalizer() && !claim_.has_finalizer()", "false"),
    Bug("the pod is made before its policy", "machine/build.hpp",
        "build_policy(metadata,", "if (seen.objects.workload().second) build_policy(metadata,"),
    Bug("provenance is read from the cache", "machine/reconcile.hpp",
        "if (auto reads = confirm_proof(seen_, memory_)) return std::move(*reads);", ""),
    Bug("the last promotion trusts the cache of pods", "machine/ending.hpp",
        "claim_.ever_bound() && !memory_.pods_stopped", "false"),
    Bug("a sandbox that lost its pod is not promoted", "machine/ending.hpp",
        "if (!claim_.ever_bound()) return {volume, job::forget",
        "if (!claim_.is(claim_phase::bound)) return {volume, job::forget"),
    Bug("an edit of the spec takes effect", "model/decode_object.hpp", "detail::undo_edit(*object);", "{}"),
    Bug("a grant is not marked as spent", "machine/session_store.hpp",
        "if (earlier->by != call_id_) return", "if (earlier->by.empty()) return"),
    Bug("a signed-in sandbox is handed to anyone", "machine/acquire.hpp",
        "claim.live() && holds(claim.status.conditions, condition_type::personal_session)", "false"),
    Bug("what has lost its owner is left running", "machine/orphans.hpp",
        "if (!owner || (claim && belongs_to(object, *claim)))", "if (!owner || claim || !claim)"),
]
