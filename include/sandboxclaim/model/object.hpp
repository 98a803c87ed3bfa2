#pragma once

#include <sandboxclaim/core/reason.hpp>
#include <sandboxclaim/model/codec.hpp>
#include <sandboxclaim/model/resource.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

struct owner_reference {
    std::string api_version{};
    std::string kind{};
    std::string name{};
    std::string uid{};
    bool controller{};
    bool block_owner_deletion{};

    bool operator==(const owner_reference&) const = default;
};
BOOST_DESCRIBE_STRUCT(owner_reference, (), (api_version, kind, name, uid, controller, block_owner_deletion))

struct object_meta {
    std::string name{};
    std::string generate_name{};
    std::string namespace_{};
    std::string uid{};
    std::string resource_version{};
    std::optional<std::int64_t> generation{};
    std::optional<instant> creation_timestamp{};
    std::optional<instant> deletion_timestamp{};
    string_map labels{};
    string_map annotations{};
    std::vector<std::string> finalizers{};
    std::vector<owner_reference> owner_references{};
};
BOOST_DESCRIBE_STRUCT(object_meta, (),
                      (name, generate_name, namespace_, uid, resource_version, generation, creation_timestamp,
                       deletion_timestamp, labels, annotations, finalizers, owner_references))

/// What every kind shares.
struct api_object {
    object_meta metadata{};
    /// Why part of the object could not be read; empty when all of it could.
    std::string defect{};

    bool deleting() const { return metadata.deletion_timestamp.has_value(); }
    object_key key_as(resource type) const { return {type, metadata.namespace_, metadata.name}; }
};
BOOST_DESCRIBE_STRUCT(api_object, (), (metadata))

/// The caller knows the kind from the object's key.
template <std::derived_from<api_object> T>
const T* as(const api_object* object) {
    return static_cast<const T*>(object);
}

/// Just enough of an object to tell whether it is known.
struct object_version {
    std::string name{};
    std::string namespace_{};
    std::string uid{};
    std::string resource_version{};
};
BOOST_DESCRIBE_STRUCT(object_version, (), (name, namespace_, uid, resource_version))

struct versioned_object {
    object_version metadata{};
};
BOOST_DESCRIBE_STRUCT(versioned_object, (), (metadata))

struct page_metadata {
    std::string resource_version{};
    std::string continue_{};
};
BOOST_DESCRIBE_STRUCT(page_metadata, (), (resource_version, continue_))

struct name_reference {
    std::string name{};
};
BOOST_DESCRIBE_STRUCT(name_reference, (), (name))

struct condition {
    std::string type{};
    std::string status{};
    std::string reason{};
    std::string message{};
    std::optional<instant> last_transition_time{};

    bool operator==(const condition&) const = default;
};
BOOST_DESCRIBE_STRUCT(condition, (), (type, status, reason, message, last_transition_time))

inline const condition* find_condition(const std::vector<condition>& conditions, std::string_view type) {
    const auto found = std::ranges::find(conditions, type, &condition::type);
    return found == conditions.end() ? nullptr : &*found;
}

inline bool holds(const std::vector<condition>& conditions, std::string_view type) {
    const condition* found = find_condition(conditions, type);
    return found && found->status == "True";
}

/// The element with this `name`, or null.
template <class T>
const T* find_named(const std::vector<T>& items, std::string_view name) {
    const auto found = std::ranges::find(items, name, &T::name);
    return found == items.end() ? nullptr : &*found;
}

/// Empty when the key is missing.
inline std::string_view value_at(const string_map& entries, std::string_view key) {
    const auto found = entries.find(key);
    return found == entries.end() ? std::string_view() : found->second;
}

/// Resource versions are decimal integers of any length.
inline bool is_older(std::string_view version, std::string_view than) {
    return version.size() != than.size() ? version.size() < than.size() : version < than;
}

inline owner_reference reference_to(resource type, const api_object& owner) {
    return {.api_version = std::string(info_of(type).api_version),
            .kind = std::string(info_of(type).kind),
            .name = owner.metadata.name,
            .uid = owner.metadata.uid};
}

}  // namespace sandboxclaim
