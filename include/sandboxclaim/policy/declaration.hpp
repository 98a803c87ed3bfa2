#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/registry.hpp>
#include <sandboxclaim/model/runtime.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>
#include <sandboxclaim/policy/mount_roles.hpp>

#include <algorithm>
#include <functional>
#include <string>

namespace sandboxclaim {

/// What the runtime's registry, which may be null, says that a handle gets. The caller has no say in it. With the
/// entry's class, the runtime's bindings are left out where that class has no such role.
inline result<claim_spec> declared_spec(const agent_runtime& runtime, const tool_registry* registry,
                                        const std::string& session, const std::string& handle,
                                        const sandbox_class* offered = nullptr) {
    const auto unknown = [](const object_key& where, std::string_view problem) {
        return refusal{reason::unknown_sandbox, fmt::format("{} {}", to_string(where), problem)};
    };
    const auto key = runtime.registry_key();
    if (!key) return unknown(runtime.key(), "names no ToolRegistry of its own namespace in spec.toolRegistryRef");
    if (!registry) return unknown(*key, "does not exist");
    if (!registry->defect.empty()) return unknown(*key, "cannot be read: " + registry->defect);
    const registry_sandbox* entry = find_named(registry->spec.sandboxes, sandbox_of_handle(handle));
    if (!entry) return unknown(*key, fmt::format("declares no sandbox named {}", sandbox_of_handle(handle)));
    if (const std::string fault = entry->target_path.empty() ? "" : path_fault(entry->target_path); !fault.empty()) {
        return refusal{reason::invalid_mount,
                       fmt::format("{}: the targetPath of sandbox {} {}", to_string(*key), entry->name, fault)};
    }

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
        if (offered && !offered->spec.connection_role(binding.role)) continue;
        std::erase_if(spec.connections, [&](const auto& fallback) { return fallback.role == binding.role; });
        spec.connections.push_back(binding);
    }
    return spec;
}

/// Nothing unless the registry, which may be null, declares the handle's sandbox.
inline std::optional<object_key> declared_class_key(const tool_registry* registry, std::string_view handle) {
    const registry_sandbox* entry =
        registry ? find_named(registry->spec.sandboxes, sandbox_of_handle(handle)) : nullptr;
    return entry ? std::optional(entry->class_.key_from(registry->metadata.namespace_)) : std::nullopt;
}

/// The same role, id and directory and, for a configured role, the same user.
inline bool same_mount(const claim_spec& one, const claim_spec& other) {
    const claim_mount* left = one.configured_mount();
    const claim_mount* right = other.configured_mount();
    if (one.role() != other.role()) return false;
    return !left || (left->id == right->id && left->path == right->path && one.declared_by == other.declared_by);
}

/// Whether a claim gives its handle what the registry would.
inline bool matches_declared(const claim_spec& found, const claim_spec& declared) {
    return found.class_ref == declared.class_ref && found.target_path == declared.target_path &&
           same_mount(found, declared) && std::ranges::is_permutation(found.connections, declared.connections);
}

/// Null for a class that is not known.
using class_finder = std::function<const sandbox_class*(const object_key&)>;

/// Empty for a handler that names a port of one of the registry's sandboxes, or no sandbox at all.
inline std::string handler_fault(const registry_handler& handler, const tool_registry& registry,
                                 const class_finder& find_class) {
    if (!handler.sandbox) return {};
    const auto& [sandbox, port] = *handler.sandbox;
    const registry_sandbox* entry = find_named(registry.spec.sandboxes, sandbox);
    if (!entry)
        return fmt::format("handler {} names sandbox {}, which is not in spec.sandboxes", handler.name, sandbox);
    const sandbox_class* offered = find_class(entry->class_.key_from(registry.metadata.namespace_));
    if (!offered || port.empty() || find_named(offered->spec.ports, port)) return {};
    return fmt::format("handler {} names port {}, which {} does not declare", handler.name, port,
                       to_string(offered->key()));
}

/// What is wrong with the sandboxes that a registry declares; empty when nothing is.
inline std::string registry_fault(const tool_registry& registry, const class_finder& find_class) {
    for (const registry_handler& handler : registry.spec.handlers) {
        if (std::string fault = handler_fault(handler, registry, find_class); !fault.empty()) return fault;
    }
    for (const registry_sandbox& entry : registry.spec.sandboxes) {
        if (entry.target_path.empty()) continue;
        if (const std::string fault = path_fault(entry.target_path); !fault.empty()) {
            return fmt::format("the targetPath of sandbox {} {}", entry.name, fault);
        }
        if (entry.max_instances > 1) {
            return fmt::format("sandbox {} has a targetPath, so its maxInstances is taken as 1", entry.name);
        }
    }
    return {};
}

}  // namespace sandboxclaim
