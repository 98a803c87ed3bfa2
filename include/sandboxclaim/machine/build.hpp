#pragma once

#include <sandboxclaim/machine/blueprint.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/render/network.hpp>
#include <sandboxclaim/render/volume_claim.hpp>
#include <sandboxclaim/render/workload.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The writes that bring a sandbox's objects to their blueprint.
struct construction {
    std::vector<action> actions{};
    /// How many at the start may go at once.
    std::size_t together{};
    bool ends_in_pair{};
    /// Set when the actions concern an object that all claims of the namespace share.
    std::string lock{};
    /// Why the pod cannot be started yet.
    verdict waiting{};
    /// The pod runs, and its directory is still to get the target's files.
    bool seed_owed{};
    instant wake_at = never;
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

inline std::string next_generation(const api_object* found) {
    return std::to_string(found ? found->metadata.generation.value_or(1) + 1 : 1);
}

/// With the notes by which a Deployment is known to be as we wrote it.
inline object_meta deployment_metadata(object_meta metadata, const rendered_pod& pod, const api_object* found) {
    metadata.annotations[annotation::template_hash] = pod.template_hash;
    metadata.annotations[annotation::generation] = next_generation(found);
    return metadata;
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

/// So that a pod which the node refuses at once is not made again and again.
inline constexpr duration shortest_pod_life = std::chrono::seconds(5);

class builder {
public:
    builder(const claim_observation& seen, const blueprint& wanted, instant now)
        : seen_(seen), wanted_(wanted), claim_(*seen.claim), metadata_(sandbox_metadata(claim_)), now_(now) {}

    /// The order is what keeps a pod from ever running without a policy.
    construction build() && {
        if (!build_baseline()) return std::move(work_);
        if (!is_in_place(seen_.objects.workload().second, claim_) && !has_prerequisites()) return std::move(work_);
        build_policy();
        build_service();
        if (!work_.waiting) work_.together = work_.actions.size();
        build_workload();
        pair_service_with_workload();
        if (claim_.warm() && !claim_.ever_bound() && !claim_.spec.target_path.empty() && !seen_.seeded) seed_in_place();
        return std::move(work_);
    }

private:
    void wait_for(reason why, std::string message) {
        if (!work_.waiting) work_.waiting = refusal{why, std::move(message)};
    }

    bool has_metadata(const api_object& found) const {
        if (seen_.adoption_waits && spare_owner(found) && is_managed(found)) return true;
        return contains_all(found.metadata.labels, metadata_.labels) &&
               found.metadata.owner_references == metadata_.owner_references;
    }

    /// The API server hands out Service addresses one at a time, so a new pod starts while its Service waits for one.
    void pair_service_with_workload() {
        if (work_.together == 0 || work_.together == work_.actions.size()) return;
        const auto is_create = [](const action& one) {
            const auto* request = std::get_if<cluster_request>(&one);
            return request && request->action == verb::create;
        };
        if (seen_.objects.service || !is_create(work_.actions.back())) return;
        const auto service = work_.actions.begin() + static_cast<std::ptrdiff_t>(--work_.together);
        std::rotate(service, service + 1, work_.actions.end());
        work_.ends_in_pair = true;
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
        if (!work_.waiting) work_.waiting = seen_.no_volume_agent;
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
        if (found && found->spec == spec && has_metadata(*found)) return;
        work_.actions.emplace_back(write_request(resource::network_policy, metadata_, found, encode(spec)));
    }

    void build_service() {
        const k8s::service* found = seen_.objects.service;
        if (!may_write(resource::service, found, found && found->headless())) return;
        k8s::service_spec spec = render_service(claim_, seen_.offered->spec);
        if (found) spec.cluster_ip = found->spec.cluster_ip;
        if (found && found->spec == spec && has_metadata(*found)) return;
        work_.actions.emplace_back(write_request(resource::service, metadata_, found, encode(spec)));
    }

    /// Puts our metadata back without touching the pod.
    void repair_metadata(resource type, const api_object& found, bool spec_as_written) {
        object_meta wanted{.resource_version = found.metadata.resource_version,
                           .labels = metadata_.labels,
                           .owner_references = metadata_.owner_references};
        // A change of an annotation is itself a new generation.
        if (!spec_as_written) wanted.annotations[annotation::generation] = next_generation(&found);
        work_.actions.emplace_back(cluster_request{verb::patch, found.key_as(type), {{"metadata", encode(wanted)}}});
    }

    bool may_start_pod(resource type) {
        for (const k8s::pod* pod : seen_.objects.pods) {
            // It may still be writing to a directory of this name.
            if ((type == resource::deployment && belongs_to(*pod, claim_)) || pod->stopped()) continue;
            wait_for(reason::starting, "waiting for pod " + pod->metadata.name + " of an earlier claim to stop");
        }
        await_settling();
        return !work_.waiting;
    }

    void await_settling() {
        for (const sandbox_claim* other : seen_.settling) {
            // Its pod may be writing to the directory, and its work is what this one should start from.
            if (claim_.ever_bound() || other->metadata.creation_timestamp > claim_.metadata.creation_timestamp)
                continue;
            wait_for(reason::starting, "waiting for " + to_string(other->key()) + " to stop and hand over its work");
        }
    }

    void prepare() {
        if (!wanted_.place || !wanted_.place->prepared || claim_.ever_bound()) return;
        const claim_mount* mount = claim_.spec.configured_mount();
        work_.actions.emplace_back(
            volume_request{{seen_.workspace->metadata.name, metadata_.namespace_},
                           job::prepare{work_of(claim_), mount && mount->must_exist, claim_.warm()},
                           now_});
    }

    void seed_in_place() {
        work_.seed_owed = true;
        await_settling();
        if (!work_.waiting && work_.actions.empty()) prepare();
    }

    /// One that has lost its label is not watched. Unless we try to create it, only its pod gives it away.
    bool may_have_hidden_deployment() const {
        const sandbox_objects& found = seen_.objects;
        const bool runs_bare = found.pod || seen_.offered->spec.workload == workload_kind::pod;
        return runs_bare && !found.deployment && !seen_.deployment_sought &&
               std::ranges::any_of(found.pods, [&](const k8s::pod* pod) {
                   return pod != found.pod && is_in_place(pod, claim_) && !pod->stopped();
               });
    }

    void build_workload() {
        if (may_have_hidden_deployment()) {
            work_.actions.emplace_back(cluster_request{verb::get, claim_.sandbox_key(resource::deployment)});
            return;
        }
        const auto [found_type, found] = seen_.objects.workload();
        const bool as_written = !seen_.objects.deployment || is_as_written(*seen_.objects.deployment);
        const bool stays = (found && keeps_its_pod(seen_)) || !replace_pod(found_type, found, as_written);
        if (found && stays && !(as_written && has_metadata(*found))) repair_metadata(found_type, *found, as_written);
        if (stays && seen_.objects.deployment && is_in_place(seen_.objects.pod, claim_))
            work_.actions.emplace_back(remove_request(resource::pod, *seen_.objects.pod, remove_if::same_object));
    }

    /// Starts the pod, or has it replaced. False if the one that is there is what the class asks for.
    bool replace_pod(resource found_type, const api_object* found, bool as_written) {
        const resource type = seen_.offered->spec.workload == workload_kind::pod ? resource::pod : resource::deployment;
        rendered_pod pod = render_pod(claim_, seen_.offered->spec, wanted_.place);
        const bool current = found && as_written &&
                             value_at(found->metadata.annotations, annotation::template_hash) == pod.template_hash;
        const bool dead = found && found_type == resource::pod && seen_.objects.pod->stopped();
        if (dead && !found->deleting())
            work_.wake_at = found->metadata.creation_timestamp.value_or(now_) + shortest_pod_life;
        if (dead && !found->deleting() && now_ < work_.wake_at) return true;
        work_.wake_at = never;
        // A bare pod has one name, so its replacement cannot start before it has gone.
        const bool beyond_repair = found_type != type || dead || (type == resource::pod && !current);
        if (!may_write(found_type, found, beyond_repair)) return true;
        if (current) return false;
        if (!found && !may_start_pod(type)) return true;
        prepare();
        work_.actions.emplace_back(type == resource::pod ? pod_request(std::move(pod))
                                                         : deployment_request(found, std::move(pod)));
        return true;
    }

    cluster_request pod_request(rendered_pod pod) const {
        object_meta metadata = metadata_;
        metadata.labels.merge(pod.metadata.labels);
        metadata.annotations.merge(pod.metadata.annotations);
        return write_request(resource::pod, metadata, nullptr, std::move(pod.spec));
    }

    cluster_request deployment_request(const api_object* found, rendered_pod pod) const {
        const object_meta metadata = deployment_metadata(metadata_, pod, found);
        return write_request(resource::deployment, metadata, found, render_deployment(claim_, std::move(pod)));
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
