#pragma once

#include <sandboxclaim/machine/blueprint.hpp>
#include <sandboxclaim/machine/mount_grant.hpp>
#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/reconcile_memory.hpp>

#include <optional>

namespace sandboxclaim {

/// What the reconcilers of a sandbox and of an enrolment share.

/// The policy may have gone, and someone else have written the claim, before our watch shows it. The session's lock
/// lets a create of ours be answered first, which spares the reads.
inline std::optional<plan> confirm_proof(const claim_observation& seen, const reconcile_memory& memory) {
    const sandbox_claim& claim = *seen.claim;
    auto reads = proves(seen.proof, claim) ? memory.confirmed.owed(seen.proof_basis) : std::nullopt;
    if (reads) reads->lock = session_lock(claim.runtime_key(), claim.spec.session_id);
    return reads;
}

/// Whether waiting would not mend it.
inline bool is_final(reason why) {
    return why == reason::objects_rejected || why == reason::invalid_mount || why == reason::mount_not_found ||
           why == reason::invalid_class || why == reason::workload_not_supported || why == reason::session_not_stored;
}

/// Records who wrote the claim, and as what.
inline void note_origin(const claim_observation& seen, claim_status& status, instant now) {
    const sandbox_claim& claim = *seen.claim;
    if (claim.spec.needs_proof() && seen.proof && !holds(status.conditions, condition_type::provenance)) {
        if (proves(seen.proof, claim)) {
            set_condition(status, condition_type::provenance, true, condition_reason::written_by_operator,
                          "only the daemon could have created this claim", now);
        } else if (claim.ever_bound()) {
            set_condition(status, condition_type::provenance, true, condition_reason::bound_before_policy,
                          "the claim is older than the admission policy, so its work is not promoted", now);
        }
    }
    if (!claim.status.phase) status.pinned_spec = json::serialize(encode(claim.spec));
    if (claim.spec_edited) {
        set_condition(status, condition_type::edit_ignored, true, "SpecImmutable",
                      "the spec has been edited; the claim goes on as status.pinnedSpec says", now);
    } else {
        std::erase_if(status.conditions, [](const condition& one) { return one.type == condition_type::edit_ignored; });
    }
}

/// Records what a pod with Connections is built on. Whose session it has is settled before the pod is made.
inline void note_links(const claim_observation& seen, const blueprint& wanted, claim_status& status, instant now) {
    const auto& proxy = seen.install->chosen.egress_proxy;
    if (!wanted.links || !proxy) return;
    const sandbox_claim& claim = *seen.claim;
    if (const k8s::service* service = seen.proxy.service;
        status.proxy_ip.empty() && is_in_place(service, claim) && !service->headless())
        status.proxy_ip = service->spec.cluster_ip;
    if (wanted.links->bound.is_personal() && claim.status.proxy_ip.empty()) {
        set_condition(status, condition_type::personal_session, true, "DeclaredBy",
                      "the sandbox has the browser session of the user in spec.declaredBy", now);
    }
    if (proxy->test_hosts.empty()) {
        std::erase_if(status.conditions, [](const condition& one) { return one.type == condition_type::test_hosts; });
    } else {
        set_condition(status, condition_type::test_hosts, true, "TestSwitchOn",
                      fmt::format("the egress proxy dials these with no check of the address: {}",
                                  fmt::join(proxy->test_hosts, ", ")),
                      now);
    }
}

}  // namespace sandboxclaim
