#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>

#include <string>
#include <utility>

namespace sandboxclaim {

/// Every sandbox pod has these, and no other pod does.
inline string_map every_sandbox() {
    return {{label::managed_by, manager_name}, {label::component, "sandbox"}};
}

inline string_map one_sandbox(const sandbox_claim& claim) {
    return {{label::sandbox_id, claim.sandbox_id()}};
}

/// For people and their selectors. Decisions read the spec, because labels can be edited.
inline string_map lookup_labels(const claim_spec& claim) {
    if (claim.enrolment) return {{label::session, claim.session_id}};
    return {{label::runtime, label_value_of(claim.agent_runtime_ref.name)}, {label::session, claim.session_id}};
}

inline string_map sandbox_labels(const sandbox_claim& claim) {
    string_map labels = every_sandbox();
    labels.merge(one_sandbox(claim));
    labels.merge(lookup_labels(claim.spec));
    if (claim.is_stand_in()) labels.erase(label::session);
    labels[label::claim] = claim.metadata.name;
    if (!claim.spec.enrolment) labels[label::part_of] = label_value_of(claim.spec.agent_runtime_ref.name);
    return labels;
}

/// A mesh would carry the pod's traffic around its NetworkPolicy.
inline string_map outside_any_mesh() {
    return {{"istio.io/dataplane-mode", "none"}, {"sidecar.istio.io/inject", "false"}};
}

inline string_map pod_labels(const sandbox_claim& claim, const class_spec& offered) {
    string_map labels = sandbox_labels(claim);
    // The pod was there before its session.
    if (claim.warm()) labels.erase(label::session);
    labels.merge(outside_any_mesh());
    labels.insert(offered.pod_labels.begin(), offered.pod_labels.end());
    return labels;
}

/// The metadata that a claim's workload, Service and NetworkPolicy share.
inline object_meta sandbox_metadata(const sandbox_claim& claim) {
    owner_reference owner =
        claim.is_stand_in() ? claim.metadata.owner_references.front() : reference_to(resource::claim, claim);
    owner.controller = true;
    owner.block_owner_deletion = true;
    return {.name = sandbox_name_of(claim.metadata.name),
            .namespace_ = claim.metadata.namespace_,
            .labels = sandbox_labels(claim),
            .annotations = claim.is_stand_in() ? claim.metadata.annotations : string_map(),
            .owner_references = {std::move(owner)}};
}

/// A whole object, with `content` as its `spec` or whichever `part` is named.
inline json::object manifest(resource type, const object_meta& metadata, json::value content,
                             std::string_view part = "spec") {
    json::object object{{"apiVersion", info_of(type).api_version}, {"kind", info_of(type).kind}};
    object["metadata"] = encode(metadata);
    object[part] = std::move(content);
    return object;
}

}  // namespace sandboxclaim
