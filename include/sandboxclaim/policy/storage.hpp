#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/registry.hpp>
#include <sandboxclaim/model/workspace.hpp>
#include <sandboxclaim/policy/mount_roles.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <span>
#include <string>

namespace sandboxclaim {

/// Where a claim's workspace directory lies.
struct workspace_place {
    std::string volume_claim{};
    std::string sub_path{};
    /// The volume port makes the directory. Otherwise the kubelet does.
    bool prepared{};
    /// Every pod that mounts the volume has to be on the same node.
    bool one_node{};
};

/// The content PVC of a Workspace that has storage.
inline object_key content_volume_key(const team_workspace& workspace) {
    const std::string& namespace_ = workspace.spec.namespace_.name;
    const workspace_storage* storage = workspace.storage();
    const bool attached = storage && !storage->existing_claim.empty();
    return {resource::volume_claim, namespace_,
            attached ? storage->existing_claim : "workspace-" + namespace_ + "-content"};
}

/// Whether a namespace has, or can get, a content volume. `workspace` owns the namespace, and may be null.
inline verdict check_storage(const std::string& namespace_, const team_workspace* workspace) {
    const auto none = [](std::string why) { return refusal{reason::no_workspace_storage, std::move(why)}; };
    if (!workspace) return none("no Workspace has spec.namespace.name " + namespace_);
    const std::string named = to_string(workspace->key_as(resource::workspace));
    if (!workspace->defect.empty()) return none(named + " cannot be read: " + workspace->defect);
    return workspace->storage() ? verdict() : none(named + " does not enable spec.storage");
}

inline refusal no_volume_port(std::string_view wanted, reason why = reason::no_workspace_storage) {
    return {why, fmt::format("{} needs the daemon to have --volume-agent or --workspace-content-path", wanted)};
}

/// Anything beyond plain scratch takes file work.
inline verdict check_volume_port(const claim_spec& claim, const installation& install) {
    if (install.has_volume_port || !claim.has_lasting_files()) return std::nullopt;
    const claim_mount* mount = claim.shared_mount();
    if (!mount) return no_volume_port("a targetPath");
    if (mount->role == session_role)
        return no_volume_port("a session workspace", reason::session_workspace_unavailable);
    return no_volume_port("role " + mount->role);
}

/// The directory that a claim mounts, relative to the workspace's content. It follows from the spec alone.
inline std::string directory_of(const sandbox_claim& claim) {
    const claim_spec& spec = claim.spec;
    const claim_mount* mount = spec.shared_mount();
    if (!mount) return fmt::format("{}/{}", scratch_folder, claim.metadata.name);
    if (mount->role != session_role) return mount->path;
    return fmt::format("{}/{}/{}/{}", sessions_folder, spec.agent_runtime_ref.name, spec.session_id, spec.handle);
}

/// The schema checks these too, but a claim may be older than the schema.
inline verdict check_paths(const claim_spec& claim) {
    const auto invalid = [](std::string problem) { return refusal{reason::invalid_mount, std::move(problem)}; };
    const std::string& target = claim.target_path;
    if (const std::string fault = target.empty() ? "" : path_fault(target); !fault.empty()) {
        return refusal{reason::invalid_claim, "spec.targetPath " + fault};
    }
    const claim_mount* mount = claim.shared_mount();
    if (!mount) return std::nullopt;
    if (mount->role == session_role) {
        return is_handle(claim.handle) ? verdict() : invalid("a session workspace needs spec.handle");
    }
    if (const std::string fault = path_fault(mount->path); !fault.empty()) return invalid("the mount's path " + fault);
    if (!is_within(target, mount->path)) return std::nullopt;
    return invalid(fmt::format("{} holds the claim's own target, whose versions no sandbox may write", mount->path));
}

/// A sandbox that could write a target's versions could change the project with no trace.
inline verdict check_clear_of_targets(const claim_spec& claim, std::span<const tool_registry* const> registries) {
    const claim_mount* mount = claim.configured_mount();
    for (const tool_registry* registry : registries) {
        for (const registry_sandbox& entry : registry->spec.sandboxes) {
            if (!mount || entry.target_path.empty() || !is_within(entry.target_path, mount->path)) continue;
            return refusal{reason::invalid_mount,
                           fmt::format("{} holds a target of {}, whose versions no sandbox may write", mount->path,
                                       to_string(registry->key_as(resource::registry)))};
        }
    }
    return std::nullopt;
}

/// Works the place out afresh, and refuses a recorded one that this claim could not have been given.
inline result<workspace_place> place_workspace(const sandbox_claim& claim, const team_workspace& workspace,
                                               const installation& install) {
    const std::string root =
        install.chosen.content_scoped ? "" : fmt::format("{}/{}/", workspace.metadata.name, claim.metadata.namespace_);
    const std::string prepared = root + directory_of(claim);
    // With nobody to set an earlier claim's files aside, a scratch directory's name has to be unique.
    const std::string unprepared = claim.spec.has_lasting_files() ? prepared : prepared + "." + claim.sandbox_id();

    const std::string& recorded = claim.status.volume_sub_path;
    if (!recorded.empty() && recorded != prepared && recorded != unprepared) {
        return refusal{reason::invalid_mount,
                       fmt::format("status.volumeSubPath is {}, and this claim's directory is {}",
                                   abridge(recorded, max_name_length), prepared)};
    }
    if (const std::string& first = claim.status.workspace; !first.empty() && first != workspace.metadata.name) {
        return refusal{reason::invalid_mount, fmt::format("the claim's files are in Workspace {}, and its namespace "
                                                          "is now that of {}",
                                                          abridge(first, max_name_length), workspace.metadata.name)};
    }
    const std::string& fresh = install.has_volume_port ? prepared : unprepared;
    const std::string& chosen = recorded.empty() ? fresh : recorded;
    return workspace_place{content_volume_key(workspace).name, chosen, install.has_volume_port && chosen == prepared,
                           workspace.storage() && workspace.storage()->is_on_one_node()};
}

inline work_record work_of(const sandbox_claim& claim) {
    return {.claim = claim.metadata.name,
            .sandbox_id = claim.sandbox_id(),
            .directory = directory_of(claim),
            .target = claim.spec.target_path,
            .agent_runtime = claim.spec.agent_runtime_ref.name,
            .session = claim.spec.session_id,
            .requested_by = claim.spec.requested_by,
            .claim_uid = claim.warm() ? claim.metadata.uid : ""};
}

}  // namespace sandboxclaim
