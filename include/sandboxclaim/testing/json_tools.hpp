#pragma once

#include <sandboxclaim/model/object.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sandboxclaim::testing {

/// What a JSON Pointer such as `/spec/replicas` leads to; null when nothing is there.
inline json::value value_in(const json::object& object, std::string_view pointer) {
    boost::system::error_code ignored;
    const std::size_t split = std::min(pointer.find('/', 1), pointer.size());
    const json::value* top = object.if_contains(pointer.substr(1, split - 1));
    const json::value* found = top ? top->find_pointer(pointer.substr(split), ignored) : nullptr;
    return found ? *found : json::value();
}

/// The object in a field, which is made if it is missing.
inline json::object& object_in(json::object& parent, std::string_view field) {
    json::value& found = parent[field];
    return found.is_object() ? found.get_object() : found.emplace_object();
}

/// JSON Merge Patch: objects merge, null removes, and anything else replaces.
inline void merge_patch(json::object& target, const json::object& patch) {
    for (const auto& [field, value] : patch) {
        if (value.is_null()) {
            target.erase(field);
        } else if (value.is_object()) {
            merge_patch(object_in(target, field), value.get_object());
        } else {
            target[field] = value;
        }
    }
}

inline object_meta metadata_of(const json::object& object) {
    return decode<api_object>(object).metadata;
}

inline resource resource_of_kind(std::string_view kind) {
    const auto* found = std::ranges::find(resource_table, kind, &resource_info::kind);
    if (found == resource_table.end()) throw std::invalid_argument("unknown kind " + std::string(kind));
    return found->type;
}

inline object_key key_of(const json::object& object) {
    return decode<api_object>(object).key_as(resource_of_kind(object.at("kind").as_string()));
}

}  // namespace sandboxclaim::testing
