#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/workspace.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <string>

namespace sandboxclaim {

/// Where a claim's workspace directory lies.
struct workspace_place {
    std::string volume_claim{};
    std::string sub_path{};
    /// The volume port makes the directory. Otherwise the kubelet does.
    bool prepared{};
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

/// Works the place out afresh, and refuses a recorded one that this claim could not have been given.
inline result<workspace_place> place_workspace(const sandbox_claim& claim, const team_workspace& workspace,
                                               const settings& install, bool can_prepare) {
    const std::string root =
        install.content_scoped ? "" : fmt::format("{}/{}/", workspace.metadata.name, claim.metadata.namespace_);
    const std::string prepared = root + "sandboxes/" + claim.metadata.name;
    // With nobody to set an earlier claim's files aside, the directory's name has to be unique.
    const std::string unprepared = prepared + "." + claim.sandbox_id();

    const std::string& recorded = claim.status.volume_sub_path;
    if (!recorded.empty() && recorded != prepared && recorded != unprepared) {
        return refusal{reason::invalid_mount,
                       fmt::format("status.volumeSubPath is {}, and this claim's directory is {}",
                                   abridge(recorded, max_name_length), prepared)};
    }
    const std::string& fresh = can_prepare ? prepared : unprepared;
    const std::string& chosen = recorded.empty() ? fresh : recorded;
    return workspace_place{content_volume_key(workspace).name, chosen, can_prepare && chosen == prepared};
}

}  // namespace sandboxclaim
