#pragma once

#include <sandboxclaim/engine/admission.hpp>
#include <sandboxclaim/engine/view.hpp>
#include <sandboxclaim/machine/acquire.hpp>
#include <sandboxclaim/machine/release.hpp>
#include <sandboxclaim/policy/storage.hpp>
#include <sandboxclaim/render/network.hpp>

#include <algorithm>
#include <iterator>
#include <string>

namespace sandboxclaim {
namespace detail {

inline void observe_runtime(view& objects, const object_key& runtime, runtime_context& seen) {
    seen.runtime = objects.find<agent_runtime>(runtime);
    if (const auto key = seen.runtime ? seen.runtime->registry_key() : std::nullopt) {
        seen.registry = objects.find<tool_registry>(*key);
    }
    // The oldest wins, so that a second Workspace cannot take a namespace over.
    const auto owners = objects.group<team_workspace>(topic::owners(runtime.namespace_));
    const auto oldest =
        std::ranges::min_element(owners, {}, [](const auto* one) { return one->metadata.creation_timestamp; });
    if (oldest != owners.end()) seen.workspace = *oldest;
}

inline sandbox_objects observe_sandbox(view& objects, const sandbox_claim& claim) {
    return {objects.find<k8s::deployment>(claim.sandbox_key(resource::deployment)),
            objects.find<k8s::service>(claim.sandbox_key(resource::service)),
            objects.find<k8s::network_policy>(claim.sandbox_key(resource::network_policy)),
            objects.group<k8s::pod>(topic::pods(claim.metadata.namespace_, claim.metadata.name))};
}

inline void observe_network(view& objects, claim_observation& seen) {
    const std::string& namespace_ = seen.claim->metadata.namespace_;
    seen.baseline = objects.find<k8s::network_policy>(baseline_policy_key(namespace_));
    for (const std::string& selected : {std::string(), seen.claim->sandbox_id()}) {
        std::ranges::copy_if(objects.group<k8s::network_policy>(topic::policies(namespace_, selected)),
                             std::back_inserter(seen.other_policies),
                             [&](const auto* one) { return one != seen.baseline && one != seen.objects.policy; });
    }
    if (!seen.offered) return;
    for (const allowed_service& allowed : seen.offered->spec.egress.allowed_services) {
        const object_key key = allowed.key_from(namespace_);
        if (const auto* service = objects.find<k8s::service>(key)) seen.allowed_services[key] = service;
    }
}

inline call_observation observe_session(view& objects, const admission& slots, const dialogue& talk,
                                        const std::string& session) {
    call_observation seen;
    observe_runtime(objects, talk.runtime_key(), seen);
    seen.failed = objects.group<sandbox_claim>(topic::session(talk.runtime_key(), session));
    seen.session = slots.by_precedence(seen.failed);
    std::erase_if(seen.failed, [](const auto* claim) { return claim->deleting() || !claim->is(claim_phase::failed); });
    return seen;
}

}  // namespace detail

/// Gathers by key and by index; nothing here scans a namespace.
inline claim_observation observe(view& objects, const admission& slots, const sandbox_claim& claim) {
    claim_observation seen;
    seen.claim = &claim;
    detail::observe_runtime(objects, claim.runtime_key(), seen);
    seen.objects = detail::observe_sandbox(objects, claim);
    if (!claim.live()) return seen;

    seen.offered = objects.find<sandbox_class>(claim.class_key());
    if (seen.workspace) seen.content_volume = objects.find(content_volume_key(*seen.workspace));
    detail::observe_network(objects, seen);
    seen.admitted = slots.has_slot(claim);
    if (!seen.admitted) {
        seen.session = slots.by_precedence(
            objects.group<sandbox_claim>(topic::session(claim.runtime_key(), claim.spec.session_id)));
    }
    return seen;
}

inline call_observation observe(view& objects, const admission& slots, const acquire_machine& machine) {
    call_observation seen = detail::observe_session(objects, slots, machine.talk(), machine.call().session_id);
    if (seen.runtime) seen.runtimes_alike = objects.unnoted().group_size(topic::runtimes_like(*seen.runtime));
    seen.claim = claim_for_handle(seen.session, machine.call().handle);
    if (seen.claim && seen.claim->is(claim_phase::bound)) {
        seen.offered = objects.find<sandbox_class>(seen.claim->class_key());
        seen.objects = detail::observe_sandbox(objects, *seen.claim);
    }
    return seen;
}

inline call_observation observe(view& objects, const admission& slots, const release_machine& machine) {
    return detail::observe_session(objects, slots, machine.talk(), machine.call().session_id);
}

inline call_observation observe(view& objects, const admission& /*slots*/, const touch_machine& machine) {
    call_observation seen;
    detail::observe_runtime(objects, machine.talk().runtime_key(), seen);
    seen.claim = objects.find<sandbox_claim>(machine.claim_key());
    return seen;
}

}  // namespace sandboxclaim
