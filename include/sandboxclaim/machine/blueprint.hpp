#pragma once

#include <sandboxclaim/machine/mount_grant.hpp>
#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/runtime_checks.hpp>
#include <sandboxclaim/policy/storage.hpp>
#include <sandboxclaim/render/connected_pod.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <optional>
#include <tuple>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// What a claim's sandbox is to be. Having one means that the claim, its runtime and its class passed every check.
struct blueprint {
    std::optional<workspace_place> place{};
    resolved_egress egress{};
    /// Unset for a claim with no Connections.
    std::optional<pod_links> links{};

    bool fetches() const { return links && links->bound.fetches(); }
};

/// An edit of the class never restarts a sandbox that has been handed out, so what it says of the pod no longer
/// matters.
inline bool keeps_its_pod(const claim_observation& seen) {
    const sandbox_objects& found = seen.objects;
    if (!seen.claim->ever_bound() || !is_in_place(found.workload().second, *seen.claim)) return false;
    if (found.deployment) return is_as_written(*found.deployment) || seen.deployment_spec_intact;
    return !found.is_dead() && (!found.upstream || is_as_written(*found.upstream));
}

namespace blueprint_check {

inline verdict invalid_claim(const claim_observation& seen) {
    if (auto refused = seen.claim->spec.enrolment ? check_enrolment_configured(*seen.install) : std::nullopt)
        return refused;
    return check_claim(*seen.claim);
}

inline verdict unusable_runtime(const claim_observation& seen) {
    return check_runtime(seen.claim->runtime_key(), seen.runtime);
}

inline verdict unusable_class(const claim_observation& seen) {
    if (!seen.offered) return refusal{reason::class_not_found, to_string(seen.claim->class_key()) + " does not exist"};
    if (!keeps_its_pod(seen)) return check_class(*seen.offered);
    return first_refusal(*seen.offered, class_check::unreadable, class_check::incomplete);
}

inline verdict misfit(const claim_observation& seen) {
    return keeps_its_pod(seen) ? std::nullopt : check_fit(seen.claim->spec, *seen.offered);
}

inline verdict ungranted(const claim_observation& seen) {
    return check_provenance(*seen.claim, seen.proof);
}

inline verdict not_interactive(const claim_observation& seen) {
    return check_interactive(*seen.offered);
}

inline verdict bad_path(const claim_observation& seen) {
    if (auto refused = check_paths(seen.claim->spec)) return refused;
    return check_clear_of_targets(seen.claim->spec, seen.registries);
}

/// One sandbox could swap a directory on the other's path for a link. The claim that came first keeps its mount.
inline verdict overlapping(const claim_observation& seen) {
    const auto rank = [](const sandbox_claim& one) {
        return std::tuple(!one.ever_bound(), !one.holds_slot(), one.metadata.creation_timestamp, one.metadata.name);
    };
    for (const sandbox_claim* other : seen.overlapping) {
        const bool granted = other->ever_bound() || other->written_by_operator();
        if (!other->live() || !granted || rank(*seen.claim) < rank(*other)) continue;
        return refusal{reason::invalid_mount, fmt::format("{} lies inside or around the directory that {} mounts",
                                                          directory_of(*seen.claim), to_string(other->key()))};
    }
    return std::nullopt;
}

inline verdict no_storage(const claim_observation& seen) {
    if (!seen.offered->spec.filesystem.workspace) return std::nullopt;
    if (auto refused = check_storage(seen.claim->metadata.namespace_, seen.workspace)) return refused;
    if (auto refused = check_volume_port(seen.claim->spec, *seen.install)) return refused;
    if (seen.content_volume || seen.install->chosen.create_content_volumes) return std::nullopt;
    return refusal{reason::no_workspace_storage,
                   to_string(content_volume_key(*seen.workspace)) + " does not exist, and this install creates none"};
}

inline verdict widened(const claim_observation& seen) {
    if (seen.other_policies.empty()) return std::nullopt;
    // A running pod may have labels that its class no longer gives, or that someone added.
    std::vector<string_map> label_sets;
    if (!keeps_its_pod(seen)) label_sets.push_back(pod_labels(*seen.claim, seen.offered->spec));
    for (const k8s::pod* pod : seen.objects.pods) {
        if (belongs_to(*pod, *seen.claim)) label_sets.push_back(pod->metadata.labels);
    }
    if (const auto& proxy = seen.install->chosen.egress_proxy; proxy && !seen.claim->spec.connections.empty())
        label_sets.push_back(proxy_pod_labels(*seen.claim, proxy->program));
    for (const k8s::network_policy* other : seen.other_policies) {
        for (const string_map& labels : label_sets) {
            if (auto refused = check_not_widened(*other, labels, seen.offered->spec.egress)) return refused;
        }
    }
    return std::nullopt;
}

inline verdict name_taken(const claim_observation& seen) {
    for (const sandbox_objects* found : {&seen.objects, &seen.proxy}) {
        for (const auto& [type, object] : found->named()) {
            if (!object || belongs_to(*object, *seen.claim) || is_managed(*object)) continue;
            return refusal{reason::objects_rejected,
                           to_string(object->key_as(type)) + " exists and is not a sandbox's"};
        }
    }
    return std::nullopt;
}

inline verdict denied(const claim_observation& seen) {
    const admission_rule& rule = seen.install->chosen.admission_check;
    auto objection = rule && !keeps_its_pod(seen) ? rule(*seen.claim, *seen.offered) : std::nullopt;
    return objection ? verdict({reason::admission_denied, std::move(*objection)}) : std::nullopt;
}

}  // namespace blueprint_check

namespace detail {

/// The store is open to a pod that has yet to fetch its session, and to an enrolment's throughout.
inline bool needs_store(const claim_observation& seen) {
    const k8s::pod* pod = seen.objects.pod;
    return seen.claim->spec.enrolment || !is_in_place(pod, *seen.claim) || pod->status.phase != "Running" ||
           failed_fetch(*pod);
}

inline verdict route_to_store(const claim_observation& seen, pod_links& links, resolved_egress& egress) {
    auto route = route_to(*seen.install->session_store(), seen.store_service);
    if (!route) {
        egress.missing = route.error();
        return std::nullopt;
    }
    if (needs_store(seen)) egress.rules.push_back(route->rule);
    links.store = std::move(*route);

    const auto& asked = seen.claim->spec.enrolment;
    const auto& offered = seen.offered->spec.enrolment;
    if (!asked || !offered) return std::nullopt;
    auto args =
        render_args(*seen.offered, "spec.enrolment.args", offered->args,
                    enrolment_fields(*links.bound.session, links.bound.domains, asked->length(), links.store->url));
    if (!args) return args.error();
    links.bound.args = std::move(*args);
    return std::nullopt;
}

/// Adds what the claim's Connections need.
inline verdict link(const claim_observation& seen, blueprint& wanted) {
    const sandbox_claim& claim = *seen.claim;
    auto bound = outfit_of(claim, *seen.offered, seen.connections, *seen.install);
    if (!bound) return bound.error();
    const auto& proxy = seen.install->chosen.egress_proxy;
    if (claim.spec.connections.empty() || !proxy) return std::nullopt;
    // Whose session a claim has is settled along with its proxy's address, and the Connection may have changed since.
    const bool has_user = claim.status.proxy_ip.empty()
                              ? !claim.spec.declared_by.empty()
                              : holds(claim.status.conditions, condition_type::personal_session);
    if (bound->is_personal() && !has_user && !keeps_its_pod(seen))
        return refusal{
            reason::connection_needs_user,
            to_string(bound->session->key()) + " has a session for each user, and the claim was not made for one"};
    if (claim.spec.enrolment && !bound->session && !claim.ever_bound())
        return refusal{reason::connection_kind_not_accepted,
                       to_string(claim.connection_key(claim.spec.enrolment->connection)) + " has no browserSession"};

    pod_links& links = wanted.links.emplace(
        pod_links{std::move(*bound), {}, reached_directly(seen.allowed_services), &proxy->program});
    wanted.egress.rules.push_back(rule_to_proxy(claim));
    const bool stores = claim.spec.enrolment && links.bound.session;
    return stores || links.bound.fetches() ? route_to_store(seen, links, wanted.egress) : std::nullopt;
}

}  // namespace detail

inline result<blueprint> draw_blueprint(const claim_observation& seen) {
    using namespace blueprint_check;
    const verdict refused =
        seen.claim->spec.enrolment
            ? first_refusal(seen, invalid_claim, ungranted, unusable_class, not_interactive, widened, name_taken,
                            denied)
            : first_refusal(seen, invalid_claim, unusable_runtime, unusable_class, misfit, ungranted, bad_path,
                            no_storage, overlapping, widened, name_taken, denied);
    if (refused) return *refused;
    auto egress =
        resolve_egress(*seen.offered, seen.claim->metadata.namespace_, seen.allowed_services, seen.install->chosen);
    if (!egress) return egress.error();
    blueprint wanted{std::nullopt, std::move(*egress)};
    if (auto unlinked = detail::link(seen, wanted)) return *unlinked;
    if (!seen.offered->spec.filesystem.workspace) return wanted;

    auto place = place_workspace(*seen.claim, *seen.workspace, *seen.install);
    if (!place) return place.error();
    wanted.place = std::move(*place);
    return wanted;
}

/// The objects that, were the cache behind on them, could have caused this refusal wrongly.
inline std::vector<object_key> basis_of(const refusal& refused, const claim_observation& seen) {
    switch (refused.why) {
        case reason::runtime_not_found:
        case reason::invalid_runtime:
        case reason::sandboxes_disabled: return {seen.claim->runtime_key()};
        case reason::class_not_found:
        case reason::invalid_class:
        case reason::admission_denied:
        case reason::class_not_interactive:
        case reason::connection_required:
        case reason::mount_not_permitted: return {seen.claim->class_key()};
        case reason::connection_not_found:
        case reason::invalid_connection:
        case reason::connection_role_unknown:
        case reason::connection_kind_not_accepted:
        case reason::connection_conflict:
        case reason::connection_needs_user: return outfit_basis(*seen.claim);
        case reason::mount_not_granted:
        case reason::connections_not_granted:
        case reason::enrolment_not_granted:
        case reason::target_path_not_granted: return policy_collections();
        case reason::no_workspace_storage:
            if (!seen.workspace || !seen.workspace->storage()) return {{resource::workspace}};
            return {content_volume_key(*seen.workspace)};
        default: return {};
    }
}

}  // namespace sandboxclaim
