#pragma once

#include "os/sha256.hpp"
#include "volume/directory.hpp"

/// The daemon's own folders inside `sandboxes/`. `docs/formats.md` describes them.
namespace sandboxclaim::volume::layout {

inline constexpr const char* owners = ".owners";
inline constexpr const char* records = ".records";
inline constexpr const char* baselines = ".baselines";
inline constexpr const char* marks = ".ownerless";
inline constexpr const char* set_aside = ".set-aside";
inline constexpr const char* uploads = ".uploads";
inline constexpr const char* trash = ".trash";
/// Held briefly, to make, move or mark a directory.
inline constexpr const char* lock = ".lock";

/// The platform keeps its own files in these, so who else may write to them is its choice.
inline constexpr permissions shared_parent{.granted = 0755, .withheld = 0, .best_effort = true};
/// The kubelet follows links inside a volume, so no sandbox may be able to replace an entry here.
inline constexpr permissions own_parent{.granted = 0755, .withheld = 0022, .best_effort = true};
inline constexpr permissions daemon_only{.granted = 0700, .withheld = 0077};

inline directory ensure_sandboxes(const directory& content) {
    return content.ensure_child(std::string(scratch_folder), own_parent);
}

/// Nothing if the folder has not been made yet.
inline std::optional<directory> find(const directory& content, std::string_view folder) {
    return content.find_path(fmt::format("{}/{}", scratch_folder, folder));
}

/// One plain name for any path.
inline std::string key_of(std::string_view path) {
    return os::sha256_hex(path).substr(0, 32);
}

/// Takes an entry away in one step. `empty_trash` does the slow part later, outside any lock.
inline void discard(const directory& content, const directory& parent, const std::string& name) {
    if (!parent.status_of(name)) return;
    parent.move_child(name, ensure_sandboxes(content).ensure_child(trash, daemon_only), os::random_hex());
}

}  // namespace sandboxclaim::volume::layout
