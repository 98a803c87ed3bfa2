#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/model/network.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>
#include <sandboxclaim/model/workload.hpp>
#include <sandboxclaim/policy/exit_message.hpp>
#include <sandboxclaim/policy/spares.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sandboxclaim {

/// Whatever bears the name of a claim's sandbox. Each may be null, or be left from an earlier claim.
struct sandbox_objects {
    const k8s::deployment* deployment{};
    const k8s::service* service{};
    const k8s::network_policy* policy{};
    std::vector<const k8s::pod*> pods{};
    /// The one of them that has no Deployment or Sandbox.
    const k8s::pod* pod{};
    const k8s::upstream_sandbox* upstream{};

    using part = std::pair<resource, const api_object*>;

    /// What runs the sandbox; its second is null when nothing does.
    part workload() const {
        if (deployment || (!upstream && !pod)) return {resource::deployment, deployment};
        return upstream ? part{resource::sandbox, upstream} : part{resource::pod, pod};
    }

    /// In the order in which they are made.
    std::array<part, 5> named() const {
        return {{{resource::network_policy, policy},
                 {resource::service, service},
                 {resource::deployment, deployment},
                 {resource::sandbox, upstream},
                 {resource::pod, pod}}};
    }

    /// Whether a workload that has only one pod will never serve: nothing replaces that pod but us.
    bool is_dead() const {
        if (deployment) return false;
        if (!upstream) return pod && (pod->stopped() || failed_fetch(*pod));
        return std::ranges::any_of(pods, [this](const k8s::pod* one) {
            return one->stopped() && !one->deleting() &&
                   std::ranges::contains(one->metadata.owner_references, upstream->metadata.uid, &owner_reference::uid);
        });
    }
};

inline bool belongs_to(const api_object& object, const sandbox_claim& claim) {
    return value_at(object.metadata.labels, label::sandbox_id) == claim.sandbox_id() ||
           (claim.warm() && mark_of(object).sandbox_id == claim.spec.sandbox_id) ||
           std::ranges::contains(object.metadata.owner_references, claim.metadata.uid, &owner_reference::uid);
}

inline bool is_in_place(const api_object* object, const sandbox_claim& claim) {
    return object && !object->deleting() && belongs_to(*object, claim);
}

/// Whether its objects show that it was given a slot, as they do before its phase in a silent start. A policy comes
/// before its pod, and one beside `Queued` may be a deposed leader's.
inline bool has_begun(const sandbox_claim& claim, const sandbox_objects& objects) {
    return !claim.warm() && (is_in_place(objects.workload().second, claim) ||
                             (!claim.status.phase && is_in_place(objects.policy, claim)));
}

inline std::string_view template_of(const api_object& pod_or_workload) {
    return value_at(pod_or_workload.metadata.annotations, annotation::template_hash);
}

/// Any write but ours, even of an annotation, leaves the generation at odds with our note of it.
inline bool is_as_written(const k8s::deployment& found) {
    return value_at(found.metadata.annotations, annotation::generation) ==
           std::to_string(found.metadata.generation.value_or(1));
}

/// We never write a Sandbox's spec twice, since its controller would leave the pod as it is.
inline bool is_as_written(const k8s::upstream_sandbox& found) {
    return found.metadata.generation.value_or(1) == 1;
}

inline bool is_quota_message(std::string_view message) {
    return message.contains("exceeded quota") || message.contains("failed quota");
}

/// Whether a spare might have what was refused. It has no PVC or Secret, and "failed quota" is no lack of room.
inline bool wants_room_of_spares(std::string_view message) {
    const auto has = [message](std::string_view words) { return message.contains(words); };
    return has("exceeded quota") && !has("persistentvolumeclaims \"") && !has("secrets \"");
}

inline bool waits_for_quota(const sandbox_claim& claim) {
    const condition* ready = find_condition(claim.status.conditions, condition_type::ready);
    return claim.holds_slot() && ready && ready->reason == name_of(reason::quota_exceeded) &&
           wants_room_of_spares(ready->message);
}

/// Why its pod could not be created; null if it could.
inline const condition* replica_failure(const k8s::deployment& found) {
    const condition* failure = find_condition(found.status.conditions, "ReplicaFailure");
    return failure && failure->status == "True" ? failure : nullptr;
}

inline bool waits_for_quota(const k8s::deployment& found) {
    const condition* failure = replica_failure(found);
    return !found.deleting() && failure && wants_room_of_spares(failure->message);
}

namespace detail {

/// The claim's pods that run what its workload now says.
inline std::vector<const k8s::pod*> current_pods(const sandbox_claim& claim, const sandbox_objects& objects) {
    const api_object* workload = objects.workload().second;
    std::vector<const k8s::pod*> pods = objects.pods;
    std::erase_if(pods, [&](const k8s::pod* pod) {
        return !is_in_place(pod, claim) || !workload || template_of(*pod) != template_of(*workload);
    });
    return pods;
}

inline verdict container_trouble(const k8s::container_status& container) {
    const k8s::container_waiting waiting = container.state.waiting.value_or(k8s::container_waiting{});
    const std::string told = fmt::format("{}: {}", waiting.reason, waiting.message);
    if (waiting.reason == "InvalidImageName") return refusal{reason::invalid_class, told};
    if (waiting.reason.contains("Image")) return refusal{reason::image_pull_failed, told};

    const auto& exit = container.last_exit();
    if (waiting.reason.ends_with("Error")) return refusal{reason::container_failed, told};
    if (!exit) return std::nullopt;
    return refusal{reason::container_failed,
                   fmt::format("the container exited with code {} ({})", exit->exit_code, exit->reason)};
}

inline verdict pod_trouble(const k8s::pod& pod) {
    const condition* scheduled = find_condition(pod.status.conditions, "PodScheduled");
    if (scheduled && scheduled->status == "False" && scheduled->reason == "Unschedulable") {
        return refusal{reason::unschedulable, scheduled->message};
    }
    if (pod.stopped() && !pod.status.reason.empty()) {
        return refusal{reason::container_failed,
                       fmt::format("the pod stopped ({}): {}", pod.status.reason, pod.status.message)};
    }
    if (const k8s::container_exit* exit = failed_fetch(pod)) {
        if (exit->exit_code != no_session_exit_code)
            return refusal{reason::container_failed, exit_message(fetch_container_name, *exit)};
        return refusal{reason::session_not_stored, "no browser session is stored; an enrolment has to come first"};
    }
    for (const k8s::container_status& container : pod.status.init_container_statuses) {
        if (auto trouble = container.state.waiting ? container_trouble(container) : std::nullopt) return trouble;
    }
    for (const k8s::container_status& container : pod.status.container_statuses) {
        if (auto trouble = container_trouble(container)) return trouble;
    }
    return pod.stopped() ? refusal{reason::container_failed, "the pod stopped"} : verdict();
}

}  // namespace detail

/// Whether a connection to the claim's Service would reach its sandbox.
inline bool is_serving(const sandbox_claim& claim, const sandbox_objects& objects) {
    if (!is_in_place(objects.workload().second, claim) || !is_in_place(objects.policy, claim) ||
        !is_in_place(objects.service, claim) || objects.service->headless() ||
        objects.service->spec.cluster_ip.empty()) {
        return false;
    }
    // A pod shows a change two controllers sooner than its Deployment does.
    if (!objects.pods.empty() || !objects.deployment)
        return std::ranges::any_of(detail::current_pods(claim, objects), &k8s::pod::ready);
    const k8s::deployment_status& status = objects.deployment->status;
    const std::int64_t generation = objects.deployment->metadata.generation.value_or(1);
    return status.ready_replicas > 0 && (generation == 1 || status.observed_generation == generation);
}

/// Whether a Deployment has only told of progress that is read from its pods.
inline bool repeats_its_pods(const k8s::deployment& before, const k8s::deployment& after, bool has_pods) {
    const auto noted = [](const k8s::deployment& one) {
        const object_meta& meta = one.metadata;
        return std::tie(meta.uid, meta.generation, meta.deletion_timestamp, meta.labels, meta.annotations,
                        meta.owner_references, meta.finalizers, one.defect);
    };
    return (has_pods || before.status.ready_replicas + after.status.ready_replicas == 0) && !replica_failure(before) &&
           !replica_failure(after) && noted(before) == noted(after);
}

/// The known cause, if there is one, of none of these pods being ready. Their Deployment may be null.
inline verdict workload_trouble(std::vector<const k8s::pod*> pods, const k8s::deployment* deployment) {
    // A replacement's trouble matters more than why the pod before it stopped.
    std::ranges::partition(pods, [](const k8s::pod* pod) { return !pod->stopped(); });
    for (const k8s::pod* pod : pods) {
        if (auto trouble = detail::pod_trouble(*pod)) return trouble;
    }
    if (!deployment || !pods.empty()) return std::nullopt;
    const condition* failure = replica_failure(*deployment);
    if (!failure) return std::nullopt;
    return refusal{is_quota_message(failure->message) ? reason::quota_exceeded : reason::pod_rejected,
                   failure->message};
}

/// The known cause, if there is one, of a sandbox not serving.
inline verdict diagnose(const sandbox_claim& claim, const sandbox_objects& objects) {
    const condition* ready =
        is_in_place(objects.upstream, claim) ? find_condition(objects.upstream->status.conditions, "Ready") : nullptr;
    if (ready && ready->reason == "ReconcilerError" && objects.pods.empty())
        return refusal{is_quota_message(ready->message) ? reason::quota_exceeded : reason::pod_rejected,
                       ready->message};
    return workload_trouble(detail::current_pods(claim, objects),
                            is_in_place(objects.deployment, claim) ? objects.deployment : nullptr);
}

/// Nothing once the claim's egress proxy takes connections.
inline verdict awaited_proxy(const sandbox_claim& claim, const sandbox_objects& proxy) {
    const std::string id = proxy_label_of(claim.sandbox_id());
    const k8s::deployment* deployment = is_in_place(proxy.deployment, claim) ? proxy.deployment : nullptr;
    std::vector<const k8s::pod*> pods = proxy.pods;
    std::erase_if(pods, [&](const k8s::pod* pod) {
        return !deployment || pod->deleting() || value_at(pod->metadata.labels, label::sandbox_id) != id ||
               template_of(*pod) != template_of(*deployment);
    });
    if (is_in_place(proxy.policy, claim) && is_in_place(proxy.service, claim) &&
        std::ranges::any_of(pods, &k8s::pod::ready))
        return std::nullopt;
    const verdict trouble = workload_trouble(pods, deployment);
    return refusal{reason::waiting_for_egress_proxy, trouble ? fmt::format("the egress proxy is not ready ({}): {}",
                                                                           name_of(trouble->why), trouble->message)
                                                             : "waiting for the egress proxy to be ready"};
}

inline std::string address_of(const std::string& ip, int port) {
    return fmt::format("{}:{}", ip.contains(':') ? "[" + ip + "]" : ip, port);
}

inline string_map addresses_of(const k8s::service& service, const class_spec& offered) {
    string_map addresses;
    for (const class_port& port : offered.ports) addresses[port.name] = address_of(service.spec.cluster_ip, port.port);
    return addresses;
}

}  // namespace sandboxclaim
