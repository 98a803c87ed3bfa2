#pragma once

#include <sandboxclaim/model/codec.hpp>

#include <optional>
#include <string>

namespace sandboxclaim {

/// A kind of directory that a user may have a sandbox mount.
struct mount_role {
    std::string name{};
    /// Relative to the workspace's content, with one `{id}` segment and at most one `{user}`.
    std::string path{};
    std::optional<bool> must_exist{};
    std::string min_role = "editor";

    bool needs_directory() const { return must_exist.value_or(true); }
};
BOOST_DESCRIBE_STRUCT(mount_role, (), (name, path, must_exist, min_role))

}  // namespace sandboxclaim
