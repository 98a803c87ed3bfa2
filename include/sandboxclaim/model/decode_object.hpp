#pragma once

#include <sandboxclaim/model/admission_policy.hpp>
#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/model/ended_record.hpp>
#include <sandboxclaim/model/lease.hpp>
#include <sandboxclaim/model/network.hpp>
#include <sandboxclaim/model/registry.hpp>
#include <sandboxclaim/model/runtime.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>
#include <sandboxclaim/model/stored_session.hpp>
#include <sandboxclaim/model/version_request.hpp>
#include <sandboxclaim/model/workload.hpp>
#include <sandboxclaim/model/workspace.hpp>

#include <boost/json/parse.hpp>

#include <memory>

namespace sandboxclaim {

/// Points at the type that `decode_object` gives its resource.
using object_ptr = std::shared_ptr<const api_object>;

namespace detail {

/// An edit would otherwise hand a running pod to another session, or its work to another target.
inline void undo_edit(sandbox_claim& claim) {
    if (claim.metadata.generation.value_or(1) <= 1 || claim.status.pinned_spec.empty()) return;
    boost::system::error_code error;
    const json::value pinned = json::parse(claim.status.pinned_spec, error);
    claim.spec_edited = pinned.is_object() && pinned != encode(claim.spec);
    if (!claim.spec_edited) return;
    claim.spec = decode<claim_spec>(pinned.get_object());
    if (claim.defect.starts_with("spec")) claim.defect.clear();
}

}  // namespace detail

/// Never fails: what cannot be read is noted in `defect`, so that one bad object affects only itself.
template <std::derived_from<api_object> T>
std::shared_ptr<T> decode_object(const json::object& from) {
    auto object = std::make_shared<T>();
    decoder reader;
    reader.read_fields(from, *object);
    object->defect = reader.fault();
    // A second copy of the whole object, which nothing here reads.
    object->metadata.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
    if constexpr (std::same_as<T, sandbox_claim>) detail::undo_edit(*object);
    if constexpr (std::same_as<T, sandbox_class>) {
        json::value spec = encode(object->spec);
        spec.get_object().erase("warm");
        object->spec_hash = fingerprint(json::serialize(spec));
    }
    if constexpr (std::same_as<T, k8s::deployment>) {
        if (const json::value* spec = from.if_contains("spec")) object->spec_hash = std::hash<json::value>()(*spec);
    }
    return object;
}

inline object_ptr decode_object(resource type, const json::object& from) {
    switch (type) {
        case resource::claim: return decode_object<sandbox_claim>(from);
        case resource::sandbox_class:
        case resource::cluster_sandbox_class: return decode_object<sandbox_class>(from);
        case resource::runtime: return decode_object<agent_runtime>(from);
        case resource::registry: return decode_object<tool_registry>(from);
        case resource::workspace: return decode_object<team_workspace>(from);
        case resource::deployment: return decode_object<k8s::deployment>(from);
        case resource::pod: return decode_object<k8s::pod>(from);
        case resource::sandbox: return decode_object<k8s::upstream_sandbox>(from);
        case resource::connection: return decode_object<sandbox_connection>(from);
        case resource::session_shelf: return decode_object<session_shelf>(from);
        case resource::service: return decode_object<k8s::service>(from);
        case resource::network_policy: return decode_object<k8s::network_policy>(from);
        case resource::ended_record: return decode_object<ended_record>(from);
        case resource::admission_policy: return decode_object<k8s::admission_policy>(from);
        case resource::policy_binding: return decode_object<k8s::policy_binding>(from);
        case resource::version_request: return decode_object<version_request>(from);
        case resource::lease: return decode_object<k8s::lease>(from);
        case resource::authority_copy: return decode_object<authority_copy>(from);
        default: return decode_object<api_object>(from);
    }
}

}  // namespace sandboxclaim
