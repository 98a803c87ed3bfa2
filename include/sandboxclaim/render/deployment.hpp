#pragma once

#include <sandboxclaim/render/pod.hpp>

#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

struct rendered_deployment {
    json::object spec{};
    /// Changes whenever the pod would.
    std::string template_hash{};
};

inline rendered_deployment render_deployment(const sandbox_claim& claim, const class_spec& offered,
                                             const std::optional<workspace_place>& place) {
    json::object pod;
    pod["metadata"] = encode(object_meta{.labels = pod_labels(claim, offered), .annotations = offered.pod_annotations});
    pod["spec"] = render_pod_spec(claim.spec, offered, place);
    std::string hash = fingerprint(json::serialize(pod));
    json::value& annotations = pod["metadata"].as_object()["annotations"];
    (annotations.is_object() ? annotations.get_object() : annotations.emplace_object())[annotation::template_hash] =
        hash;

    label_selector selector{one_sandbox(claim)};
    selector.match_labels[label::session] = claim.spec.session_id;
    // Two pods on one directory would be two writers.
    json::object spec{{"replicas", 1}, {"revisionHistoryLimit", 0}, {"strategy", json::object{{"type", "Recreate"}}}};
    spec["selector"] = encode(selector);
    spec["template"] = std::move(pod);
    return {std::move(spec), std::move(hash)};
}

}  // namespace sandboxclaim
