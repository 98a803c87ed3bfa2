#pragma once

#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/model/version_request.hpp>
#include <sandboxclaim/policy/declaration.hpp>

#include <algorithm>
#include <chrono>
#include <string>

/// The little that objects other than claims need.
namespace sandboxclaim {

/// Says on a registry what is wrong with its sandboxes. A sound one is not written to, since it may be the platform's.
inline plan upkeep(const tool_registry& registry, const class_finder& find_class, instant now) {
    constexpr std::string_view own_reason = "InvalidSandbox";
    const std::string fault = abridge(registry_fault(registry, find_class), max_message_bytes);
    json::object status = registry.status.is_object() ? registry.status.get_object() : json::object();
    json::array& conditions =
        status["conditions"].is_array() ? status["conditions"].get_array() : status["conditions"].emplace_array();
    const auto read = [](const json::value& one) {
        return one.is_object() ? decode<condition>(one.get_object()) : condition{};
    };
    auto* found =
        std::ranges::find_if(conditions, [&](const json::value& one) { return read(one).type == "SandboxesValid"; });
    const condition present = found == conditions.end() ? condition{} : read(*found);
    if (fault.empty() ? present.reason != own_reason : present.status == "False" && present.message == fault) return {};

    const condition wanted{"SandboxesValid", fault.empty() ? "True" : "False",
                           fault.empty() ? "Valid" : std::string(own_reason),
                           fault.empty() ? "the sandboxes are valid" : fault, now};
    (found == conditions.end() ? conditions.emplace_back(nullptr) : *found) = encode(wanted);
    return {.actions = {status_request(resource::registry, registry, std::move(status))}};
}

/// `exists` is for a ConfigMap of that name which has lost its label, and so is not watched.
inline plan publish_authority(const std::string& namespace_, const std::string& certificates,
                              const authority_copy* found, bool exists) {
    const string_map data{{authority_file, certificates}};
    if (certificates.empty() || (found && found->data == data)) return {};
    const object_key key = authority_copy_key(namespace_);
    const object_meta metadata{.name = key.name,
                               .namespace_ = namespace_,
                               .labels = {{label::managed_by, manager_name}, {label::authority, "true"}}};
    return {.actions = {cluster_request{found || exists ? verb::update : verb::create, key,
                                        manifest(key.type, metadata, encode(data), "data")}}};
}

/// The command line deletes its own request, unless it is killed first.
inline plan upkeep(const version_request& request, instant now) {
    if (now < request.expires_at() || request.deleting())
        return {.wake_at = request.deleting() ? never : request.expires_at()};
    return {.actions = {remove_request(resource::version_request, request, remove_if::same_object)}};
}

}  // namespace sandboxclaim
