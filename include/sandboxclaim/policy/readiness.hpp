#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/model/network.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>
#include <sandboxclaim/model/workload.hpp>
#include <sandboxclaim/policy/spares.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

/// Whatever bears the name of a claim's sandbox. Each may be null, or be left from an earlier claim.
struct sandbox_objects {
    const k8s::deployment* deployment{};
    const k8s::service* service{};
    const k8s::network_policy* policy{};
    std::vector<const k8s::pod*> pods{};
    /// The one of them that has no Deployment.
    const k8s::pod* pod{};

    using part = std::pair<resource, const api_object*>;

    /// What runs the sandbox; its second is null when nothing does.
    part workload() const {
        return pod && !deployment ? part{resource::pod, pod} : part{resource::deployment, deployment};
    }

    /// In the order in which they are made.
    std::array<part, 4> named() const {
        return {{{resource::network_policy, policy},
                 {resource::service, service},
                 {resource::deployment, deployment},
                 {resource::pod, pod}}};
    }
};

inline bool belongs_to(const api_object& object, const sandbox_claim& claim) {
    return value_at(object.metadata.labels, label::sandbox_id) == claim.sandbox_id() ||
           (claim.warm() && mark_of(object).sandbox_id == claim.spec.sandbox_id) ||
           std::ranges::count(object.metadata.owner_references, claim.metadata.uid, &owner_reference::uid) > 0;
}

inline bool is_in_place(const api_object* object, const sandbox_claim& claim) {
    return object && !object->deleting() && belongs_to(*object, claim);
}

/// Any write but ours, even of an annotation, leaves the generation at odds with our note of it.
inline bool is_as_written(const k8s::deployment& found) {
    return value_at(found.metadata.annotations, annotation::generation) ==
           std::to_string(found.metadata.generation.value_or(1));
}

inline bool is_quota_message(std::string_view message) {
    return message.find("exceeded quota") != std::string::npos || message.find("failed quota") != std::string::npos;
}

namespace detail {

/// The claim's pods that run what its workload now says.
inline std::vector<const k8s::pod*> current_pods(const sandbox_claim& claim, const sandbox_objects& objects) {
    const auto template_of = [](const api_object& one) {
        return value_at(one.metadata.annotations, annotation::template_hash);
    };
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
    if (waiting.reason.find("Image") != std::string::npos) return refusal{reason::image_pull_failed, told};

    const auto& exit = container.state.terminated ? container.state.terminated : container.last_state.terminated;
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

/// The known cause, if there is one, of none of these pods being ready. Their Deployment may be null.
inline verdict workload_trouble(std::vector<const k8s::pod*> pods, const k8s::deployment* deployment) {
    // A replacement's trouble matters more than why the pod before it stopped.
    std::ranges::partition(pods, [](const k8s::pod* pod) { return !pod->stopped(); });
    for (const k8s::pod* pod : pods) {
        if (auto trouble = detail::pod_trouble(*pod)) return trouble;
    }
    if (!deployment || !pods.empty()) return std::nullopt;
    const condition* failure = find_condition(deployment->status.conditions, "ReplicaFailure");
    if (!failure || failure->status != "True") return std::nullopt;
    return refusal{is_quota_message(failure->message) ? reason::quota_exceeded : reason::pod_rejected,
                   failure->message};
}

/// The known cause, if there is one, of a sandbox not serving.
inline verdict diagnose(const sandbox_claim& claim, const sandbox_objects& objects) {
    return workload_trouble(detail::current_pods(claim, objects),
                            is_in_place(objects.deployment, claim) ? objects.deployment : nullptr);
}

inline std::string address_of(const std::string& ip, int port) {
    return fmt::format("{}:{}", ip.find(':') == std::string::npos ? ip : "[" + ip + "]", port);
}

inline string_map addresses_of(const k8s::service& service, const class_spec& offered) {
    string_map addresses;
    for (const class_port& port : offered.ports) addresses[port.name] = address_of(service.spec.cluster_ip, port.port);
    return addresses;
}

}  // namespace sandboxclaim
