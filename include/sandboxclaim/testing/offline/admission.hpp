#pragma once

#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/testing/json_tools.hpp>
#include <sandboxclaim/testing/offline/built_in_rules.hpp>
#include <sandboxclaim/testing/offline/validation.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

/// One object by itself, as the API server takes it.
namespace sandboxclaim::offline {

/// Gives the `object_schema` of one of our kinds.
using schema_source = std::function<const schema&(resource)>;

inline bool is_ours(resource type) {
    return info_of(type).api_version == own_api_version;
}

/// Ours, and those that decide what becomes of a claim.
inline bool is_read(resource type) {
    return is_ours(type) || type == resource::service || type == resource::network_policy ||
           type == resource::volume_claim;
}

inline std::vector<std::string_view> kinds_where(bool (*wanted)(resource)) {
    std::vector<std::string_view> kinds;
    for (const resource_info& info : resource_table) {
        if (wanted(info.type)) kinds.push_back(info.kind);
    }
    return kinds;
}

inline std::optional<resource> kind_of(const json::value& object) {
    for (const resource_info& info : resource_table) {
        if (is_read(info.type) && info.kind == text_in(object, "kind") &&
            info.api_version == text_in(object, "apiVersion"))
            return info.type;
    }
    return std::nullopt;
}

/// For a document whose kind is not read: why it cannot be passed over as someone else's.
inline std::optional<field_fault> kind_fault(const json::value& object) {
    if (!object.is_object()) return field_fault{{}, "expected a Kubernetes object, found " + quoted_value(object)};
    const std::string_view kind = text_in(object, "kind");
    if (kind.empty()) return field_fault{{"kind"}, "is required"};

    const std::string_view version = text_in(object, "apiVersion");
    const std::string_view group = version.substr(0, version.find('/'));
    const std::string_view likely = likely_name(kind, kinds_where(is_ours), guess::cautious);
    // Other projects have kinds of these names, and each of them has a domain for its group.
    const bool meant_ours =
        !group.contains('.') || !likely_name(group, {group_of(resource::claim)}, guess::cautious).empty();
    if (likely.empty() || !meant_ours) return std::nullopt;
    if (likely == kind) return field_fault{{"apiVersion"}, fmt::format("must be {}", own_api_version)};
    return field_fault{{"kind"}, fmt::format("unknown kind {}; did you mean {}?", quoted_text(kind), likely)};
}

/// Gives an object the namespace and name that it would be stored under. `serial` stands for a generated name's end.
inline object_key settle_key(resource type, json::object& object, const std::string& namespace_, std::size_t serial) {
    constexpr std::size_t longest_stem = 58;
    json::value& metadata = object["metadata"];
    if (metadata.is_null()) metadata.emplace_object();
    if (!metadata.is_object()) return {type};
    if (!info_of(type).namespaced) {
        metadata.get_object().erase("namespace");
    } else if (const json::value& given = metadata.get_object()["namespace"]; given.is_null() || given == "") {
        metadata.get_object()["namespace"] = namespace_;
    }
    const std::string stem(text_in(metadata, "generateName").substr(0, longest_stem));
    if (const json::value& name = metadata.get_object()["name"]; !stem.empty() && (name.is_null() || name == ""))
        metadata.get_object()["name"] = fmt::format("{}{:05}", stem, serial % 100'000);
    return {type, std::string(text_in(metadata, "namespace")), std::string(text_in(metadata, "name"))};
}

/// Leaves `object` as it would be stored. A status is not part of a create, so only its unknown fields count.
inline std::vector<field_fault> admit(resource type, json::value& object, const schema_source& schema_of) {
    const schema& wanted = is_ours(type) ? schema_of(type) : any_object_schema();
    validation run;
    run.prune(wanted, object);
    object.get_object().erase("status");
    run.validate(wanted, object);
    return std::move(run.faults);
}

}  // namespace sandboxclaim::offline
