#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/registry.hpp>
#include <sandboxclaim/model/runtime.hpp>

#include <algorithm>
#include <string>

namespace sandboxclaim {

/// What the runtime's registry, which may be null, says that a handle gets. The caller has no say in it.
inline result<claim_spec> declared_spec(const agent_runtime& runtime, const tool_registry* registry,
                                        const std::string& session, const std::string& handle) {
    const auto unknown = [](const object_key& where, std::string_view problem) {
        return refusal{reason::unknown_sandbox, fmt::format("{} {}", to_string(where), problem)};
    };
    const auto key = runtime.registry_key();
    if (!key) return unknown(runtime.key(), "names no ToolRegistry of its own namespace in spec.toolRegistryRef");
    if (!registry) return unknown(*key, "does not exist");
    if (!registry->defect.empty()) return unknown(*key, "cannot be read: " + registry->defect);
    const registry_sandbox* entry = find_named(registry->spec.sandboxes, sandbox_of_handle(handle));
    if (!entry) return unknown(*key, fmt::format("declares no sandbox named {}", sandbox_of_handle(handle)));

    claim_spec spec{.agent_runtime_ref = {runtime.metadata.name},
                    .class_ref = entry->class_,
                    .session_id = session,
                    .handle = handle,
                    .target_path = entry->target_path,
                    .connections = entry->connections,
                    // Two instances of one session would overwrite each other's promotions.
                    .max_instances = entry->target_path.empty() ? std::max(entry->max_instances, 1) : 1};
    if (entry->workspace == session_role) spec.mounts.push_back({.role = std::string(session_role)});
    for (const connection_binding& binding : runtime.spec.sandbox.connections) {
        std::erase_if(spec.connections, [&](const auto& fallback) { return fallback.role == binding.role; });
        spec.connections.push_back(binding);
    }
    return spec;
}

/// Whether a claim gives its handle what the registry would.
inline bool matches_declared(const claim_spec& found, const claim_spec& declared) {
    const auto mount_of = [](const claim_spec& spec) {
        return spec.shared_mount() ? *spec.shared_mount() : claim_mount{};
    };
    return found.class_ref == declared.class_ref && found.target_path == declared.target_path &&
           mount_of(found) == mount_of(declared);
}

}  // namespace sandboxclaim
