#pragma once

#include <sandboxclaim/machine/blueprint.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/render/deployment.hpp>
#include <sandboxclaim/render/network.hpp>
#include <sandboxclaim/render/volume_claim.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The writes that bring a sandbox's objects to their blueprint.
struct construction {
    std::vector<action> actions{};
    /// Set when the actions concern an object that all claims of the namespace share.
    std::string lock{};
    /// Why the pod cannot be started yet.
    verdict waiting{};
};

namespace detail {

/// Ours wins, and whatever others have added stays.
inline object_meta merged_over(object_meta ours, const object_meta& found) {
    ours.uid = found.uid;
    ours.resource_version = found.resource_version;
    ours.finalizers = found.finalizers;
    ours.labels.insert(found.labels.begin(), found.labels.end());
    ours.annotations.insert(found.annotations.begin(), found.annotations.end());
    return ours;
}

inline cluster_request write_request(resource type, const object_meta& metadata, const api_object* found,
                                     json::value spec) {
    return {found ? verb::update : verb::create,
            {type, metadata.namespace_, metadata.name},
            manifest(type, found ? merged_over(metadata, found->metadata) : metadata, std::move(spec))};
}

}  // namespace detail

/// The write that makes a namespace's baseline policy what it should be, if one is needed.
inline std::optional<cluster_request> baseline_request(const std::string& namespace_,
                                                       const k8s::network_policy* found) {
    const object_key key = baseline_policy_key(namespace_);
    const k8s::network_policy_spec spec = render_baseline_policy();
    if (found && found->spec == spec) return std::nullopt;
    return detail::write_request(
        key.type, {.name = key.name, .namespace_ = namespace_, .labels = {{label::managed_by, manager_name}}}, found,
        encode(spec));
}

namespace detail {

inline bool has_metadata(const api_object& found, const object_meta& wanted) {
    return contains_all(found.metadata.labels, wanted.labels) &&
           found.metadata.owner_references == wanted.owner_references;
}

class builder {
public:
    builder(const claim_observation& seen, const blueprint& wanted, instant now)
        : seen_(seen), wanted_(wanted), claim_(*seen.claim), metadata_(sandbox_metadata(claim_)), now_(now) {}

    /// The order is what keeps a pod from ever running without a policy.
    construction build() && {
        if (!build_baseline()) return std::move(work_);
        if (!is_in_place(seen_.objects.deployment, claim_) && !has_prerequisites()) return std::move(work_);
        build_policy();
        build_service();
        build_deployment();
        return std::move(work_);
    }

private:
    void wait_for(reason why, std::string message) {
        if (!work_.waiting) work_.waiting = refusal{why, std::move(message)};
    }

    void write_shared(cluster_request request) {
        work_.lock = to_string(request.key);
        work_.actions.emplace_back(std::move(request));
    }

    bool build_baseline() {
        const auto write = baseline_request(claim_.metadata.namespace_, seen_.baseline);
        if (write) write_shared(*write);
        return !write;
    }

    bool has_prerequisites() {
        if (wanted_.place && (!seen_.content_volume || seen_.content_volume->deleting())) {
            const object_key key = content_volume_key(*seen_.workspace);
            const workspace_storage& storage = *seen_.workspace->storage();
            wait_for(reason::waiting_for_storage,
                     to_string(key) + (seen_.content_volume ? " is being deleted" : " does not exist yet"));
            if (!seen_.content_volume && storage.existing_claim.empty()) {
                write_shared(create_request(key, render_content_volume(key, storage)));
            }
        }
        if (!work_.waiting) work_.waiting = wanted_.egress.missing;
        return !work_.waiting;
    }

    /// Whether the name is free or ours. What an earlier claim left under it is removed, never adopted.
    bool may_write(resource type, const api_object* found, bool beyond_repair = false) {
        if (!found || (is_in_place(found, claim_) && !beyond_repair)) return true;
        if (!found->deleting()) work_.actions.emplace_back(remove_request(type, *found, remove_if::same_object));
        wait_for(reason::starting, "waiting for an earlier " + to_string(found->key_as(type)) + " to go");
        return false;
    }

    void build_policy() {
        const k8s::network_policy* found = seen_.objects.policy;
        if (!may_write(resource::network_policy, found)) return;
        const auto spec = render_policy(claim_, *seen_.runtime, seen_.offered->spec, wanted_.egress.rules);
        if (found && found->spec == spec && has_metadata(*found, metadata_)) return;
        work_.actions.emplace_back(write_request(resource::network_policy, metadata_, found, encode(spec)));
    }

    void build_service() {
        const k8s::service* found = seen_.objects.service;
        if (!may_write(resource::service, found, found && found->headless())) return;
        k8s::service_spec spec = render_service(claim_, seen_.offered->spec);
        if (found) spec.cluster_ip = found->spec.cluster_ip;
        if (found && found->spec == spec && has_metadata(*found, metadata_)) return;
        work_.actions.emplace_back(write_request(resource::service, metadata_, found, encode(spec)));
    }

    /// Puts our metadata back without touching the pod.
    void repair_metadata(const k8s::deployment& found) {
        object_meta wanted{.resource_version = found.metadata.resource_version,
                           .labels = metadata_.labels,
                           .owner_references = metadata_.owner_references};
        // A change of an annotation is itself a new generation.
        if (!is_as_written(found))
            wanted.annotations[annotation::generation] = std::to_string(found.metadata.generation.value_or(1) + 1);
        work_.actions.emplace_back(
            cluster_request{verb::patch, found.key_as(resource::deployment), {{"metadata", encode(wanted)}}});
    }

    bool may_start_pod() {
        for (const k8s::pod* pod : seen_.objects.pods) {
            // It may still be writing to a directory of this name.
            if (belongs_to(*pod, claim_) || pod->stopped()) continue;
            wait_for(reason::starting, "waiting for pod " + pod->metadata.name + " of an earlier claim to stop");
        }
        for (const sandbox_claim* other : seen_.settling) {
            // Its pod may be writing to the directory, and its work is what this one should start from.
            if (claim_.ever_bound() || other->metadata.creation_timestamp > claim_.metadata.creation_timestamp)
                continue;
            wait_for(reason::starting, "waiting for " + to_string(other->key()) + " to stop and hand over its work");
        }
        return !work_.waiting;
    }

    void build_deployment() {
        const k8s::deployment* found = seen_.objects.deployment;
        if (!may_write(resource::deployment, found) || (!found && !may_start_pod())) return;
        const bool intact = found && has_metadata(*found, metadata_) && is_as_written(*found);
        if (found && keeps_its_pod(seen_)) {
            if (!intact) repair_metadata(*found);
            return;
        }
        rendered_deployment rendered = render_deployment(claim_, seen_.offered->spec, wanted_.place);
        if (intact && value_at(found->metadata.annotations, annotation::template_hash) == rendered.template_hash)
            return;

        if (!found && wanted_.place && wanted_.place->prepared && !claim_.ever_bound()) {
            const claim_mount* mount = claim_.spec.configured_mount();
            work_.actions.emplace_back(volume_request{{seen_.workspace->metadata.name, metadata_.namespace_},
                                                      job::prepare{work_of(claim_), mount && mount->must_exist},
                                                      now_});
        }
        object_meta metadata = metadata_;
        metadata.annotations = {
            {annotation::template_hash, rendered.template_hash},
            {annotation::generation, std::to_string(found ? found->metadata.generation.value_or(1) + 1 : 1)}};
        work_.actions.emplace_back(write_request(resource::deployment, metadata, found, std::move(rendered.spec)));
    }

    const claim_observation& seen_;
    const blueprint& wanted_;
    const sandbox_claim& claim_;
    object_meta metadata_;
    instant now_;
    construction work_;
};

}  // namespace detail

inline construction build_sandbox(const claim_observation& seen, const blueprint& wanted, instant now) {
    return detail::builder(seen, wanted, now).build();
}

}  // namespace sandboxclaim
