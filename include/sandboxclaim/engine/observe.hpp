#pragma once

#include <sandboxclaim/engine/admission.hpp>
#include <sandboxclaim/engine/spare_index.hpp>
#include <sandboxclaim/engine/view.hpp>
#include <sandboxclaim/machine/acquire.hpp>
#include <sandboxclaim/machine/enrolment_call.hpp>
#include <sandboxclaim/machine/release.hpp>
#include <sandboxclaim/machine/session_store.hpp>
#include <sandboxclaim/machine/sweep.hpp>
#include <sandboxclaim/machine/sync.hpp>
#include <sandboxclaim/machine/touch.hpp>
#include <sandboxclaim/machine/versions.hpp>
#include <sandboxclaim/policy/storage.hpp>
#include <sandboxclaim/policy/volume_agent.hpp>
#include <sandboxclaim/render/network.hpp>
#include <sandboxclaim/render/proxy.hpp>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>

namespace sandboxclaim {
namespace detail {

/// The oldest wins, so that a second Workspace cannot take a namespace over.
inline const team_workspace* observe_workspace(view& objects, const std::string& namespace_) {
    const auto owners = objects.group<team_workspace>(topic::owners(namespace_));
    const auto oldest =
        std::ranges::min_element(owners, {}, [](const auto* one) { return one->metadata.creation_timestamp; });
    return oldest == owners.end() ? nullptr : *oldest;
}

inline volume_agent_objects observe_volume_agent(view& objects, const std::string& namespace_) {
    volume_agent_objects found{observe_workspace(objects, namespace_)};
    if (found.workspace) found.content = objects.find(content_volume_key(*found.workspace));
    found.deployment = objects.find<k8s::deployment>(volume_agent_key(resource::deployment, namespace_));
    // Ours that are no claim's.
    found.pods = objects.group<k8s::pod>(topic::pods(namespace_, ""));
    return found;
}

inline void observe_runtime(view& objects, const installation& install, const object_key& runtime,
                            runtime_context& seen) {
    seen.install = &install;
    seen.runtime = objects.find<agent_runtime>(runtime);
    if (const auto key = seen.runtime ? seen.runtime->registry_key() : std::nullopt) {
        seen.registry = objects.find<tool_registry>(*key);
    }
    seen.workspace = observe_workspace(objects, runtime.namespace_);
}

inline std::vector<bound_policy> observe_policies(view& objects) {
    std::vector<bound_policy> policies;
    for (const auto* policy : objects.group<k8s::admission_policy>(topic::claim_policies())) {
        policies.push_back({policy, objects.group<k8s::policy_binding>(topic::bindings(policy->metadata.name))});
    }
    return policies;
}

inline void observe_provenance(view& objects, claim_observation& seen) {
    const std::vector<bound_policy> policies = observe_policies(objects);
    seen.proof = provenance_of(policies, *seen.install, seen.claim->metadata.namespace_);
    if (objects.unnoted().is_marked(seen.claim->metadata.uid)) return;
    for (const auto& [policy, bindings] : policies) {
        seen.proof_basis.push_back(policy->key_as(resource::admission_policy));
        for (const auto* binding : bindings) seen.proof_basis.push_back(binding->key_as(resource::policy_binding));
    }
}

inline const ended_record* observe_ended(view& objects, const object_key& runtime, const std::string& session,
                                         const std::string& handle) {
    const auto* record = objects.find<ended_record>(ended_record_key(runtime, session, handle));
    return record && record->data.session_id == session && record->data.handle == handle ? record : nullptr;
}

inline void observe_neighbours(view& objects, claim_observation& seen) {
    const sandbox_claim& claim = *seen.claim;
    const std::string& namespace_ = claim.metadata.namespace_;
    const std::string directory = directory_of(claim);
    const auto add = [&](std::vector<const sandbox_claim*>& into, const std::string& name) {
        std::ranges::copy(objects.group<sandbox_claim>(name), std::back_inserter(into));
    };
    if (claim.spec.configured_mount()) {
        seen.registries = objects.group<tool_registry>(topic::registries(namespace_));
        add(seen.overlapping, topic::mounts_below(namespace_, directory));
        for (const std::string_view above : ancestors_of(directory))
            add(seen.overlapping, topic::mounts(namespace_, above));
    }
    if (seen.objects.workload().second && (claim.ever_bound() || !claim.warm())) return;
    std::ranges::copy_if(seen.overlapping, std::back_inserter(seen.settling), &sandbox_claim::settling);
    add(seen.settling, topic::settling(namespace_, directory));
    if (claim.spec.target_path.empty()) return;
    add(seen.settling, topic::settling(namespace_, claim.spec.target_path));
    if (!claim.ever_bound())
        seen.released = objects.unnoted().group<sandbox_claim>(topic::released(namespace_, claim.spec.target_path));
}

/// By the labels that its pods have or would have, so that a namespace's other policies cost nothing.
inline void observe_other_policies(view& objects, claim_observation& seen) {
    const std::string& namespace_ = seen.claim->metadata.namespace_;
    const auto add = [&](const std::vector<const k8s::network_policy*>& found) {
        std::ranges::copy_if(found, std::back_inserter(seen.other_policies), [&](const auto* one) {
            return one != seen.baseline && one != seen.objects.policy && one != seen.proxy.policy;
        });
    };
    const std::string general = topic::policies(namespace_, "");
    objects.note(general);
    const auto& proxy = seen.install->chosen.egress_proxy;
    const string_map proxied =
        proxy && !seen.claim->spec.connections.empty() ? proxy_pod_labels(*seen.claim, proxy->program) : string_map();
    if (!proxied.empty())
        add(objects.group<k8s::network_policy>(topic::policies(namespace_, proxy_label_of(seen.claim->sandbox_id()))));
    if (seen.offered && objects.unnoted().group_size(general) > (seen.baseline ? 1U : 0U)) {
        const string_map planned = pod_labels(*seen.claim, seen.offered->spec);
        std::set<std::pair<std::string_view, std::string_view>> labels(planned.begin(), planned.end());
        labels.emplace();
        labels.insert(proxied.begin(), proxied.end());
        for (const k8s::pod* pod : seen.objects.pods)
            labels.insert(pod->metadata.labels.begin(), pod->metadata.labels.end());
        for (const auto& [key, value] : labels)
            add(objects.unnoted().group<k8s::network_policy>(topic::policies_by_label(namespace_, key, value)));
    }
    add(objects.group<k8s::network_policy>(topic::policies(namespace_, seen.claim->sandbox_id())));
}

inline connection_map observe_connections(view& objects, const std::string& namespace_,
                                          const std::vector<connection_binding>& bindings) {
    connection_map found;
    for (const connection_binding& binding : bindings) {
        if (const auto* one = objects.find<sandbox_connection>({resource::connection, namespace_, binding.name}))
            found[binding.name] = one;
    }
    return found;
}

/// The class, and what it makes the sandbox rest on.
inline void observe_class(view& objects, claim_observation& seen) {
    seen.offered = objects.find<sandbox_class>(seen.claim->class_key());
    if (seen.workspace) seen.content_volume = objects.find(content_volume_key(*seen.workspace));
    const std::string& namespace_ = seen.claim->metadata.namespace_;
    seen.baseline = objects.find<k8s::network_policy>(baseline_policy_key(namespace_));
    observe_other_policies(objects, seen);
    if (!seen.offered) return;
    if (seen.install->chosen.volume_agent && seen.offered->spec.filesystem.workspace && !seen.claim->ever_bound()) {
        if (const auto agent = find_volume_agent(observe_volume_agent(objects, namespace_)); !agent)
            seen.no_volume_agent = agent.error();
    }
    for (const allowed_service& allowed : seen.offered->spec.egress.allowed_services) {
        const object_key key = allowed.key_from(namespace_);
        if (const auto* service = objects.find<k8s::service>(key)) seen.allowed_services[key] = service;
    }
}

inline call_observation observe_session(view& objects, const installation& install, const admission& slots,
                                        const dialogue& talk, const std::string& session) {
    call_observation seen;
    observe_runtime(objects, install, talk.runtime_key(), seen);
    const auto claims = objects.group<sandbox_claim>(topic::session(talk.runtime_key(), session));
    seen.session = slots.by_precedence(claims);
    for (const sandbox_claim* claim : claims) {
        if (claim->deleting()) {
            seen.deleting.push_back(claim);
        } else if (claim->is(claim_phase::failed)) {
            seen.failed.push_back(claim);
        }
    }
    return seen;
}

}  // namespace detail

/// Gathers by key and by index; nothing here scans a namespace.
inline claim_observation observe(view& objects, const installation& install, const admission& slots,
                                 const sandbox_claim& claim) {
    claim_observation seen;
    seen.claim = &claim;
    detail::observe_runtime(objects, install, claim.runtime_key(), seen);
    seen.objects = find_sandbox(objects, claim);
    seen.proxy = find_proxy(objects, claim);
    seen.ended = detail::observe_ended(objects, claim.runtime_key(), claim.spec.session_id, claim.spec.handle);
    seen.admitted = slots.has_slot(claim);
    if (!claim.spec.enrolment && (!seen.admitted || !claim.ever_bound())) {
        seen.session = slots.by_precedence(
            objects.group<sandbox_claim>(topic::session(claim.runtime_key(), claim.spec.session_id)));
    }
    if (!claim.live()) return seen;

    detail::observe_class(objects, seen);
    if (!claim.spec.needs_proof()) return seen;
    if (!holds(claim.status.conditions, condition_type::provenance)) detail::observe_provenance(objects, seen);
    if (claim.spec.has_lasting_files()) detail::observe_neighbours(objects, seen);
    seen.connections = detail::observe_connections(objects, claim.metadata.namespace_, claim.spec.connections);
    if (const session_store_settings* sessions = install.session_store(); sessions && !seen.connections.empty())
        seen.store_service = objects.find<k8s::service>(sessions->service);
    return seen;
}

inline claim_observation observe_spare(view& objects, const installation& install, const sandbox_claim& stand_in) {
    claim_observation seen;
    seen.claim = &stand_in;
    detail::observe_runtime(objects, install, stand_in.runtime_key(), seen);
    seen.objects = find_sandbox(objects, stand_in);
    detail::observe_class(objects, seen);
    return seen;
}

/// What the runtime's spares mean for a live claim.
inline void observe_spares(view& objects, const spare_index& spares, const admission& slots, claim_observation& seen) {
    const sandbox_claim& claim = *seen.claim;
    if (claim.warm()) {
        const spare_index::spare* named = spares.find(claim.key());
        if (!named || named->state < spare_state::taken) return;
        seen.adoption_waits = named->state != spare_state::adopting;
        seen.spare_fits = !named->retiring && may_be_warm(claim.spec) && seen.runtime && seen.offered &&
                          named->runtime_uid == seen.runtime->metadata.uid &&
                          named->mark.revision == revision_of(*seen.offered) && seen.objects.policy &&
                          spare_owner(*seen.objects.policy);
    } else if (seen.admitted && !claim.holds_slot() && !has_begun(claim, seen.objects)) {
        const int unclaimed = spares.unclaimed(claim.runtime_key());
        seen.crowded =
            unclaimed > 0 && unclaimed + slots.holders(claim.runtime_key()) > settings_of(seen.runtime).max_concurrent;
        if (seen.crowded) objects.note(topic::spares(claim.runtime_key()));
    }
}

inline call_observation observe(view& objects, const installation& install, const admission& slots,
                                const acquire_machine& machine) {
    const acquire_call& call = machine.call();
    const object_key runtime = machine.talk().runtime_key();
    call_observation seen = detail::observe_session(objects, install, slots, machine.talk(), call.session_id);
    if (seen.runtime) seen.runtimes_alike = objects.unnoted().group_size(topic::runtimes_like(*seen.runtime));
    seen.claim = claim_for_handle(seen.session, call.handle);
    if (!seen.claim) seen.ended = detail::observe_ended(objects, runtime, call.session_id, call.handle);
    if (!seen.claim && !seen.ended && !install.leads) {
        object_key record = ended_record_key(runtime, call.session_id, call.handle);
        if (objects.unnoted().is_marked(record.name)) seen.awaited_record = std::move(record);
    }
    if (!seen.claim || (seen.claim->spec.needs_proof() && !seen.claim->written_by_operator())) {
        seen.proof = provenance_of(detail::observe_policies(objects), install, runtime.namespace_);
    }
    if (seen.claim && seen.claim->is(claim_phase::bound)) {
        seen.offered = objects.find<sandbox_class>(seen.claim->class_key());
        seen.objects = find_sandbox(objects, *seen.claim);
    } else if (seen.claim && seen.claim->waits_for_slot() && !seen.claim->warm()) {
        seen.objects = find_sandbox(objects.unnoted(), *seen.claim);
    }
    if (const auto key = declared_class_key(seen.registry, call.handle))
        seen.declared_class = objects.find<sandbox_class>(*key);
    if (!seen.claim && seen.declared_class && install.chosen.egress_proxy) {
        if (const auto declared =
                declared_spec(*seen.runtime, seen.registry, call.session_id, call.handle, seen.declared_class))
            seen.connections = detail::observe_connections(objects, runtime.namespace_, declared->connections);
    }
    if (!call.declaration.mounts.empty())
        seen.registries = objects.group<tool_registry>(topic::registries(runtime.namespace_));
    if (const std::string& replaced = call.declaration.replaces_session; !replaced.empty()) {
        seen.replaced = claim_for_handle(
            slots.by_precedence(objects.group<sandbox_claim>(topic::session(runtime, replaced))), call.handle);
    }
    return seen;
}

inline call_observation observe(view& objects, const installation& install, const admission& slots,
                                const release_machine& machine) {
    return detail::observe_session(objects, install, slots, machine.talk(), machine.call().session_id);
}

/// For a touch or a sync.
template <class Machine>
    requires requires(const Machine& machine) { machine.claim_key(); }
call_observation observe(view& objects, const installation& install, const admission& /*slots*/,
                         const Machine& machine) {
    call_observation seen;
    detail::observe_runtime(objects, install, machine.talk().runtime_key(), seen);
    seen.claim = objects.find<sandbox_claim>(machine.claim_key());
    if (seen.claim) seen.offered = objects.find<sandbox_class>(seen.claim->class_key());
    return seen;
}

inline versions_observation observe(view& objects, const installation& install, const admission& /*slots*/,
                                    const versions_machine& machine) {
    const std::string& namespace_ = machine.request_key().namespace_;
    versions_observation seen{&install, objects.find<version_request>(machine.request_key()),
                              detail::observe_workspace(objects, namespace_)};
    for (const std::string& name : machine.claims_in_question()) {
        seen.claims[name] = objects.find<sandbox_claim>({resource::claim, namespace_, name});
    }
    return seen;
}

inline enrolment_observation observe(view& objects, const installation& install,
                                     const enrolment_call_machine& machine) {
    enrolment_observation seen{&install};
    const auto* named = objects.find<team_workspace>({resource::workspace, "", machine.asker().workspace});
    if (!named) return seen;
    const std::string& namespace_ = named->spec.namespace_.name;
    if (!is_dns_label(namespace_) || !install.chosen.watches(namespace_) ||
        detail::observe_workspace(objects, namespace_) != named)
        return seen;

    seen.workspace = named;
    seen.connection = objects.find<sandbox_connection>({resource::connection, namespace_, machine.call().connection});
    seen.claim = objects.find<sandbox_claim>({resource::claim, namespace_, machine.claim_name(seen.connection)});
    if (!seen.connection) return seen;
    if (const auto& session = seen.connection->spec.browser_session)
        seen.offered = objects.find<sandbox_class>(session->class_to_enrol_in().key_from(namespace_));
    seen.proof = provenance_of(detail::observe_policies(objects), install, namespace_);
    return seen;
}

inline store_observation observe(view& objects, const installation& /*install*/, const store_machine& machine) {
    return {objects.find<sandbox_claim>(machine.claim_key()),
            objects.find<sandbox_connection>(machine.connection_key()), objects.find<session_shelf>(machine.shelf())};
}

/// A sweep goes by its own timer, so only the Workspace wakes it.
inline sweep_observation observe(view& objects, const installation& install, const sweep_machine& machine) {
    const std::string& namespace_ = machine.volume().namespace_;
    const team_workspace* owner = detail::observe_workspace(objects, namespace_);
    sweep_observation seen{&install, owner && owner->metadata.name == machine.volume().workspace};
    if (!machine.survey()) return seen;

    const store& known = objects.unnoted();
    for (const found_directory& found : machine.survey()->directories) {
        const auto segments = segments_of(found.path);
        // A scratch directory that the kubelet made has the sandbox id after the claim's name.
        const std::string claim(segments.size() == 2 ? segments[1].substr(0, segments[1].find('.')) : "");
        if (!seen.has_workspace || known.group_size(topic::mounts(namespace_, found.path)) > 0 ||
            (!claim.empty() && (known.has({resource::claim, namespace_, claim}) ||
                                known.has({resource::network_policy, namespace_, sandbox_name_of(claim)}) ||
                                known.group_size(topic::pods(namespace_, claim)) > 0))) {
            seen.owned.insert(found.path);
        }
    }
    for (const work_record& work : machine.survey()->records) {
        const auto writes = [&](const k8s::pod* pod) {
            return !pod->stopped() && value_at(pod->metadata.labels, label::sandbox_id) == work.sandbox_id;
        };
        const object_ptr claim = known.peek({resource::claim, namespace_, work.claim});
        if (is_attended(as<sandbox_claim>(claim.get()), work.sandbox_id)) {
            seen.attended.insert(work.name());
        } else if (std::ranges::any_of(known.group<k8s::pod>(topic::pods(namespace_, work.claim)), writes) ||
                   std::ranges::any_of(known.group<sandbox_claim>(topic::mounts(namespace_, work.directory)),
                                       &sandbox_claim::live)) {
            seen.written.insert(work.name());
        }
    }
    seen.ended = known.group<ended_record>(topic::ended_records(namespace_));
    return seen;
}

}  // namespace sandboxclaim
