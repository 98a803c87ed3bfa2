#pragma once

#include <sandboxclaim/machine/mount_grant.hpp>
#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/runtime_checks.hpp>
#include <sandboxclaim/policy/storage.hpp>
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
};

/// An edit of the class never restarts a sandbox that has been handed out, so what it says of the pod no longer
/// matters.
inline bool keeps_its_pod(const claim_observation& seen) {
    const sandbox_objects& found = seen.objects;
    if (!seen.claim->ever_bound() || !is_in_place(found.workload().second, *seen.claim)) return false;
    return found.deployment ? is_as_written(*found.deployment) || seen.deployment_spec_intact : !found.pod->stopped();
}

namespace blueprint_check {

inline verdict invalid_claim(const claim_observation& seen) {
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
    if (auto refused = check_provenance(*seen.claim, seen.proof)) return refused;
    return check_connections(seen.claim->spec);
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
    for (const k8s::network_policy* other : seen.other_policies) {
        for (const string_map& labels : label_sets) {
            if (auto refused = check_not_widened(*other, labels, seen.offered->spec.egress)) return refused;
        }
    }
    return std::nullopt;
}

inline verdict name_taken(const claim_observation& seen) {
    for (const auto& [type, object] : seen.objects.named()) {
        if (!object || belongs_to(*object, *seen.claim) || is_managed(*object)) continue;
        return refusal{reason::objects_rejected, to_string(object->key_as(type)) + " exists and is not a sandbox's"};
    }
    return std::nullopt;
}

inline verdict denied(const claim_observation& seen) {
    const admission_rule& rule = seen.install->chosen.admission_check;
    auto objection = rule && !keeps_its_pod(seen) ? rule(*seen.claim, *seen.offered) : std::nullopt;
    return objection ? verdict({reason::admission_denied, std::move(*objection)}) : std::nullopt;
}

}  // namespace blueprint_check

inline result<blueprint> draw_blueprint(const claim_observation& seen) {
    using namespace blueprint_check;
    if (auto refused = first_refusal(seen, invalid_claim, unusable_runtime, unusable_class, misfit, ungranted, bad_path,
                                     no_storage, overlapping, widened, name_taken, denied)) {
        return *refused;
    }
    auto egress =
        resolve_egress(*seen.offered, seen.claim->metadata.namespace_, seen.allowed_services, seen.install->chosen);
    if (!egress) return egress.error();
    if (!seen.offered->spec.filesystem.workspace) return blueprint{std::nullopt, std::move(*egress)};

    auto place = place_workspace(*seen.claim, *seen.workspace, *seen.install);
    if (!place) return place.error();
    return blueprint{std::move(*place), std::move(*egress)};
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
        case reason::mount_not_permitted: return {seen.claim->class_key()};
        case reason::mount_not_granted:
        case reason::target_path_not_granted: return policy_collections();
        case reason::no_workspace_storage:
            if (!seen.workspace || !seen.workspace->storage()) return {{resource::workspace}};
            return {content_volume_key(*seen.workspace)};
        default: return {};
    }
}

}  // namespace sandboxclaim
