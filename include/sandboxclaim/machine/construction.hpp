#pragma once

#include <sandboxclaim/machine/blueprint.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/grant.hpp>
#include <sandboxclaim/render/network.hpp>

#include <optional>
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

/// The daemon may not read Secrets, so this has no precondition.
inline cluster_request grant_removal(const sandbox_claim& claim) {
    return {verb::remove, claim.grant_key()};
}

namespace detail {

/// What the builders of a sandbox and of an enrolment share.
class building_site {
public:
    building_site(const claim_observation& observed, const blueprint& drawn, instant time)
        : seen(observed), wanted(drawn), claim(*observed.claim), metadata(sandbox_metadata(claim)), now(time) {}

    const claim_observation& seen;
    const blueprint& wanted;
    const sandbox_claim& claim;
    object_meta metadata;
    instant now;
    construction work;

    void wait_for(reason why, std::string message) {
        if (!work.waiting) work.waiting = refusal{why, std::move(message)};
    }

    bool has_metadata(const api_object& found) const {
        if (seen.adoption_waits && spare_owner(found) && is_managed(found)) return true;
        return contains_all(found.metadata.labels, metadata.labels) &&
               found.metadata.owner_references == metadata.owner_references;
    }

    void write_shared(cluster_request request) {
        work.lock = to_string(request.key);
        work.actions.emplace_back(std::move(request));
    }

    /// False until the namespace has it.
    bool build_baseline() {
        const auto write = baseline_request(claim.metadata.namespace_, seen.baseline);
        if (write) write_shared(*write);
        return !write;
    }

    /// Whether the name is free or ours. What an earlier claim left under it is removed, never adopted.
    bool may_write(resource type, const api_object* found, bool beyond_repair = false) {
        if (!found || (is_in_place(found, claim) && !beyond_repair)) return true;
        if (!found->deleting()) work.actions.emplace_back(remove_request(type, *found, remove_if::same_object));
        const bool clears = claim.spec.enrolment && !belongs_to(*found, claim);
        wait_for(clears ? reason::clearing_previous_enrolment : reason::starting,
                 "waiting for an earlier " + to_string(found->key_as(type)) + " to go");
        return false;
    }

    void build_policy(const object_meta& named, const k8s::network_policy* found,
                      const k8s::network_policy_spec& spec) {
        if (!may_write(resource::network_policy, found) || (found && found->spec == spec && has_metadata(*found)))
            return;
        work.actions.emplace_back(write_request(resource::network_policy, named, found, encode(spec)));
    }

    /// An address in `spec` is the only one that will do.
    void build_service(const object_meta& named, const k8s::service* found, k8s::service_spec spec) {
        const bool misplaced = found && !spec.cluster_ip.empty() && spec.cluster_ip != found->spec.cluster_ip;
        if (!may_write(resource::service, found, misplaced || (found && found->headless()))) return;
        if (found) spec.cluster_ip = found->spec.cluster_ip;
        if (found && found->spec == spec && has_metadata(*found)) return;
        work.actions.emplace_back(write_request(resource::service, named, found, encode(spec)));
    }

    /// Puts our metadata back without touching the pod.
    void repair_metadata(resource type, const api_object& found, bool spec_as_written) {
        object_meta repaired{.resource_version = found.metadata.resource_version,
                             .labels = metadata.labels,
                             .owner_references = metadata.owner_references};
        // A change of an annotation is itself a new generation.
        if (!spec_as_written) repaired.annotations[annotation::generation] = next_generation(&found);
        work.actions.emplace_back(cluster_request{verb::patch, found.key_as(type), {{"metadata", encode(repaired)}}});
    }

    /// Its policy, its Service and, once the claim has that address on record, its Deployment. False until then.
    bool build_proxy() {
        const auto& proxy = seen.install->chosen.egress_proxy;
        if (!wanted.links || !proxy) return true;
        const object_meta named = proxy_metadata(claim);
        build_policy(named, seen.proxy.policy, render_proxy_policy(claim, *proxy));
        build_service(named, seen.proxy.service, render_proxy_service(claim));
        if (claim.status.proxy_ip.empty()) return false;

        const k8s::deployment* found = seen.proxy.deployment;
        if (!may_write(resource::deployment, found) || (!found && work.waiting)) return true;
        rendered_pod pod = render_proxy_pod(claim, *proxy, wanted.links->bound);
        // It holds no work, so it is simply written again, whatever has changed.
        if (found && is_as_written(*found) && has_metadata(*found) && template_of(*found) == pod.template_hash)
            return true;
        const object_meta noted = deployment_metadata(named, pod, found);
        work.actions.emplace_back(
            write_request(resource::deployment, noted, found, render_proxy_deployment(claim, std::move(pod))));
        return true;
    }

    /// Comes just before the pod that is to use it. Whatever Secret has the name is never trusted to be ours.
    void give_grant(std::string subject, instant expiry) {
        if (!wanted.links || !seen.grants) return;
        const grant given = grant_for(claim, *wanted.links->bound.session, std::move(subject), expiry);
        work.actions.emplace_back(grant_removal(claim));
        // With no name in the key, one that exists is not read back.
        work.actions.emplace_back(create_request(
            {resource::secret, claim.metadata.namespace_},
            render_grant_secret(claim, seen.grants->sign(encode(given).as_object()), seen.grants->store_authority())));
    }

    void create_pod(rendered_pod pod) {
        object_meta named = metadata;
        named.labels.merge(pod.metadata.labels);
        named.annotations.merge(pod.metadata.annotations);
        work.actions.emplace_back(write_request(resource::pod, named, nullptr, std::move(pod.spec)));
    }
};

}  // namespace detail

}  // namespace sandboxclaim
