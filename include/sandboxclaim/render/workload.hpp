#pragma once

#include <sandboxclaim/render/pod.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// One pod, to be run as it is or through a Deployment.
struct rendered_pod {
    object_meta metadata{};
    json::object spec{};
    /// Changes whenever the pod would.
    std::string template_hash{};

    /// Once nothing more is to change.
    void seal() {
        template_hash = fingerprint(
            fmt::format(R"({{"metadata":{},"spec":{}}})", json::serialize(encode(metadata)), json::serialize(spec)));
        metadata.annotations[annotation::template_hash] = template_hash;
    }
};

inline rendered_pod render_pod(const sandbox_claim& claim, const class_spec& offered,
                               const std::optional<workspace_place>& place) {
    rendered_pod pod{{.labels = pod_labels(claim, offered), .annotations = offered.pod_annotations},
                     render_pod_spec(claim.spec, offered, place)};
    pod.metadata.labels.merge(placement_labels(place));
    pod.seal();
    return pod;
}

/// The spec of a Deployment that runs this pod once.
inline json::object render_deployment(const label_selector& selector, json::object strategy, rendered_pod pod) {
    json::object spec{{"replicas", 1}, {"revisionHistoryLimit", 0}, {"strategy", std::move(strategy)}};
    spec["selector"] = encode(selector);
    json::object& made = spec["template"].emplace_object();
    made["metadata"] = encode(pod.metadata);
    made["spec"] = std::move(pod.spec);
    return spec;
}

inline json::object render_deployment(const sandbox_claim& claim, rendered_pod pod) {
    label_selector selector{one_sandbox(claim)};
    if (!claim.warm()) selector.match_labels[label::session] = claim.spec.session_id;
    // Two pods on one directory would be two writers.
    json::object spec = render_deployment(selector, {{"type", "Recreate"}}, std::move(pod));
    // This value means none. The claim has a deadline, and one here would cost the controller a write.
    spec["progressDeadlineSeconds"] = std::numeric_limits<std::int32_t>::max();
    return spec;
}

/// The spec of an agent-sandbox Sandbox that runs this pod. Our own Service has its name, so it is to make none.
inline json::object render_upstream_sandbox(rendered_pod pod) {
    json::object spec{{"service", false}};
    json::object& made = spec["podTemplate"].emplace_object();
    made["metadata"] = encode(pod.metadata);
    made["spec"] = std::move(pod.spec);
    return spec;
}

}  // namespace sandboxclaim
