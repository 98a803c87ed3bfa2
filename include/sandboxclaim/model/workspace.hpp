#pragma once

#include <sandboxclaim/model/mount_role.hpp>
#include <sandboxclaim/model/runtime.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

struct workspace_storage {
    std::optional<bool> enabled{};
    std::string storage_class{};
    std::optional<quantity> size{};
    std::vector<std::string> access_modes{};
    std::string existing_claim{};

    bool is_on_one_node() const {
        return !access_modes.empty() && !std::ranges::contains(access_modes, "ReadWriteMany");
    }
};
BOOST_DESCRIBE_STRUCT(workspace_storage, (), (enabled, storage_class, size, access_modes, existing_claim))

struct workspace_spec {
    name_reference namespace_{};
    pod_identity runtime{};
    std::optional<workspace_storage> storage{};
    std::vector<mount_role> sandbox_mount_roles{};
};
BOOST_DESCRIBE_STRUCT(workspace_spec, (), (namespace_, runtime, storage, sandbox_mount_roles))

/// A Workspace: the cluster-scoped owner of one namespace and its content volume.
struct team_workspace : api_object {
    workspace_spec spec{};

    /// Null unless storage is on. A `storage` block is on unless it says otherwise.
    const workspace_storage* storage() const {
        return spec.storage && spec.storage->enabled.value_or(true) ? &*spec.storage : nullptr;
    }
};
BOOST_DESCRIBE_STRUCT(team_workspace, (api_object), (spec))

}  // namespace sandboxclaim
