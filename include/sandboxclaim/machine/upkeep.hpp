#pragma once

#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/version_request.hpp>
#include <sandboxclaim/policy/declaration.hpp>

#include <algorithm>
#include <chrono>
#include <string>

/// The little that objects other than claims need.
namespace sandboxclaim {

/// Says on a registry what is wrong with its sandboxes. A sound one is not written to, since it may be the platform's.
inline plan upkeep(const tool_registry& registry, instant now) {
    constexpr std::string_view own_reason = "InvalidSandbox";
    const std::string fault = registry_fault(registry);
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

/// The command line deletes its own request, unless it is killed first.
inline plan upkeep(const version_request& request, instant now) {
    if (now < request.expires_at() || request.deleting())
        return {.wake_at = request.deleting() ? never : request.expires_at()};
    return {.actions = {remove_request(resource::version_request, request, remove_if::same_object)}};
}

}  // namespace sandboxclaim
