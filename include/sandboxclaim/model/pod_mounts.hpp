#pragma once

#include <sandboxclaim/model/object.hpp>

#include <string>
#include <string_view>
#include <vector>

/// A list of anyone's pods, read only for the directories that they mount.
namespace sandboxclaim::k8s {

struct volume_mount {
    std::string sub_path{};
};
BOOST_DESCRIBE_STRUCT(volume_mount, (), (sub_path))

struct container_mounts {
    std::vector<volume_mount> volume_mounts{};
};
BOOST_DESCRIBE_STRUCT(container_mounts, (), (volume_mounts))

struct pod_containers {
    std::vector<container_mounts> containers{};
    std::vector<container_mounts> init_containers{};
};
BOOST_DESCRIBE_STRUCT(pod_containers, (), (containers, init_containers))

struct pod_mounts {
    pod_containers spec{};

    std::vector<std::string_view> sub_paths() const {
        std::vector<std::string_view> paths;
        for (const auto* list : {&spec.containers, &spec.init_containers}) {
            for (const container_mounts& container : *list) {
                for (const volume_mount& mount : container.volume_mounts) paths.emplace_back(mount.sub_path);
            }
        }
        return paths;
    }
};
BOOST_DESCRIBE_STRUCT(pod_mounts, (), (spec))

struct pod_mounts_page {
    page_metadata metadata{};
    std::vector<pod_mounts> items{};
};
BOOST_DESCRIBE_STRUCT(pod_mounts_page, (), (metadata, items))

}  // namespace sandboxclaim::k8s
