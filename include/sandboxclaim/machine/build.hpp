#pragma once

#include <sandboxclaim/machine/construction.hpp>
#include <sandboxclaim/render/network.hpp>
#include <sandboxclaim/render/volume_claim.hpp>
#include <sandboxclaim/render/workload.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

namespace detail {

/// So that a pod which the node refuses at once is not made again and again.
inline constexpr duration shortest_pod_life = std::chrono::seconds(5);

class builder : building_site {
public:
    using building_site::building_site;

    /// The order is what keeps a pod from ever running without a policy.
    construction build() && {
        if (!build_baseline()) return std::move(work);
        if (!is_in_place(seen.objects.workload().second, claim) && !has_prerequisites()) return std::move(work);

        const auto policy = render_policy(claim, *seen.runtime, seen.offered->spec, wanted.egress.rules);
        build_policy(metadata, seen.objects.policy, policy);
        build_service(metadata, seen.objects.service, render_service(claim, seen.offered->spec));
        if (!work.waiting) work.together = work.actions.size();
        if (build_proxy()) build_workload();
        pair_service_with_workload();
        if (claim.warm() && !claim.ever_bound() && !claim.spec.target_path.empty() && !seen.seeded) seed_in_place();
        return std::move(work);
    }

private:
    /// The API server hands out Service addresses one at a time, so a new pod starts while its Service waits for one.
    void pair_service_with_workload() {
        if (work.together == 0 || work.together == work.actions.size()) return;
        const auto is_create = [](const action& one) {
            const auto* request = std::get_if<cluster_request>(&one);
            return request && request->action == verb::create;
        };
        if (seen.objects.service || !is_create(work.actions.back())) return;
        const auto service = work.actions.begin() + static_cast<std::ptrdiff_t>(--work.together);
        std::rotate(service, service + 1, work.actions.end());
        work.ends_in_pair = true;
    }

    bool has_prerequisites() {
        if (wanted.place && (!seen.content_volume || seen.content_volume->deleting())) {
            const object_key key = content_volume_key(*seen.workspace);
            const workspace_storage& storage = *seen.workspace->storage();
            wait_for(reason::waiting_for_storage,
                     to_string(key) + (seen.content_volume ? " is being deleted" : " does not exist yet"));
            if (!seen.content_volume && storage.existing_claim.empty()) {
                write_shared(create_request(key, render_content_volume(key, storage)));
            }
        }
        if (!work.waiting) work.waiting = seen.no_volume_agent;
        if (!work.waiting) work.waiting = wanted.egress.missing;
        return !work.waiting;
    }

    bool may_start_pod(resource type) {
        for (const k8s::pod* pod : seen.objects.pods) {
            // It may still be writing to a directory of this name.
            const bool rolls_on = type == resource::deployment && belongs_to(*pod, claim) && !pod->is_upstreams();
            // A Sandbox's pod needs the name as well.
            if (rolls_on || (pod->stopped() && type != resource::sandbox)) continue;
            wait_for(reason::starting, "waiting for pod " + pod->metadata.name + " of an earlier claim to stop");
        }
        await_settling();
        return !work.waiting;
    }

    void await_settling() {
        for (const sandbox_claim* other : seen.settling) {
            // Its pod may be writing to the directory, and its work is what this one should start from.
            if (claim.ever_bound() || other->metadata.creation_timestamp > claim.metadata.creation_timestamp) continue;
            wait_for(reason::starting, "waiting for " + to_string(other->key()) + " to stop and hand over its work");
        }
    }

    void prepare() {
        if (!wanted.place || !wanted.place->prepared || claim.ever_bound()) return;
        const claim_mount* mount = claim.spec.configured_mount();
        work.actions.emplace_back(volume_request{{seen.workspace->metadata.name, metadata.namespace_},
                                                 job::prepare{work_of(claim), mount && mount->must_exist, claim.warm()},
                                                 now});
    }

    void seed_in_place() {
        work.seed_owed = true;
        await_settling();
        if (!work.waiting && work.actions.empty()) prepare();
    }

    /// A grant works once, so a pod that fetches a session has nothing that would make it again behind our back.
    resource workload_type() const {
        const workload_kind kind = seen.offered->spec.workload;
        if (kind == workload_kind::pod || wanted.fetches()) return resource::pod;
        return kind == workload_kind::sandbox ? resource::sandbox : resource::deployment;
    }

    /// One that has lost its label is not watched. Unless we try to create it, only its pod gives it away.
    std::optional<resource> hidden_workload() const {
        const sandbox_objects& found = seen.objects;
        const bool has_no_deployment = found.pod || found.upstream || workload_type() != resource::deployment;
        for (const k8s::pod* pod : found.pods) {
            if (seen.workload_sought || pod == found.pod || !is_in_place(pod, claim)) continue;
            if (pod->is_upstreams() && !found.upstream) return resource::sandbox;
            if (!pod->is_upstreams() && !pod->stopped() && has_no_deployment && !found.deployment)
                return resource::deployment;
        }
        return std::nullopt;
    }

    void build_workload() {
        if (const auto hidden = hidden_workload()) {
            work.actions.emplace_back(cluster_request{verb::get, claim.sandbox_key(*hidden)});
            return;
        }
        const sandbox_objects& objects = seen.objects;
        const auto [found_type, found] = objects.workload();
        const bool as_written = objects.deployment ? is_as_written(*objects.deployment)
                                                   : !objects.upstream || is_as_written(*objects.upstream);
        if (!(found && keeps_its_pod(seen)) && replace_pod(found_type, found, as_written)) return;

        if (found && !(as_written && has_metadata(*found))) repair_metadata(found_type, *found, as_written);
        // Two leaders may each have made a workload of another kind.
        for (const auto& [type, other] : std::to_array<sandbox_objects::part>(
                 {{resource::sandbox, objects.upstream}, {resource::pod, objects.pod}})) {
            if (other != found && is_in_place(other, claim))
                work.actions.emplace_back(remove_request(type, *other, remove_if::same_object));
        }
    }

    /// Starts the pod, or has it replaced. False if the one that is there is what the class asks for.
    bool replace_pod(resource found_type, const api_object* found, bool as_written) {
        const resource type = workload_type();
        rendered_pod pod = wanted.links ? render_connected_pod(claim, seen.offered->spec, wanted.place, *wanted.links)
                                        : render_pod(claim, seen.offered->spec, wanted.place);
        const bool current = found && as_written && template_of(*found) == pod.template_hash;
        const bool dead = found && seen.objects.is_dead();
        if (dead && !found->deleting())
            work.wake_at = found->metadata.creation_timestamp.value_or(now) + shortest_pod_life;
        if (dead && !found->deleting() && now < work.wake_at) return true;
        work.wake_at = never;
        // Any other pod has one name, so its replacement cannot start before it has gone.
        const bool beyond_repair = found_type != type || dead || (type != resource::deployment && !current);
        if (!may_write(found_type, found, beyond_repair)) return true;
        if (current) return false;
        if (found || may_start_pod(type)) start_pod(type, found, std::move(pod));
        return true;
    }

    void start_pod(resource type, const api_object* found, rendered_pod pod) {
        prepare();
        if (wanted.fetches()) {
            const bool personal = holds(claim.status.conditions, condition_type::personal_session);
            give_grant(personal ? claim.spec.declared_by : "", now + read_grant_life);
        }
        if (type == resource::pod) {
            create_pod(std::move(pod));
        } else if (type == resource::sandbox) {
            object_meta named = metadata;
            named.annotations[annotation::template_hash] = pod.template_hash;
            work.actions.emplace_back(write_request(type, named, nullptr, render_upstream_sandbox(std::move(pod))));
        } else {
            object_meta named = deployment_metadata(metadata, pod, found);
            // Its controller would spend a write on this, and lose its next to a conflict.
            if (!found) named.annotations["deployment.kubernetes.io/revision"] = "1";
            work.actions.emplace_back(write_request(type, named, found, render_deployment(claim, std::move(pod))));
        }
    }
};

}  // namespace detail

inline construction build_sandbox(const claim_observation& seen, const blueprint& wanted, instant now) {
    return detail::builder(seen, wanted, now).build();
}

}  // namespace sandboxclaim
