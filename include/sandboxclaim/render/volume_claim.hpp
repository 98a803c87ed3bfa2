#pragma once

#include <sandboxclaim/policy/storage.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <string>
#include <vector>

namespace sandboxclaim {

/// It has no owner, so that no deletion of ours ever takes the files with it.
inline json::object render_content_volume(const object_key& key, const workspace_storage& storage) {
    json::object spec;
    spec["accessModes"] = storage.access_modes.empty() ? json::array{"ReadWriteMany"} : encode(storage.access_modes);
    spec["resources"].emplace_object()["requests"].emplace_object()["storage"] =
        storage.size ? storage.size->text() : "10Gi";
    if (!storage.storage_class.empty()) spec["storageClassName"] = storage.storage_class;
    return manifest(resource::volume_claim,
                    {.name = key.name, .namespace_ = key.namespace_, .labels = {{label::managed_by, manager_name}}},
                    std::move(spec));
}

}  // namespace sandboxclaim
