#pragma once

#include "os/file.hpp"

#include <sys/types.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sandboxclaim::volume {

/// A name is not one plain path component, or what it names is a symbolic link or of the wrong type.
class unsafe_path : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Permission bits that a directory must have and must not have. Others, such as setgid, are left alone.
struct permissions {
    mode_t granted;
    mode_t withheld;
    /// Whether to accept another user's directory, whose mode we cannot change, as it is.
    bool best_effort = false;
};

bool is_plain_name(std::string_view name);

/// An open directory. Each operation takes one name and follows no link, so none can lead outside it.
/// They throw `unsafe_path`, or `std::system_error` for any other failure.
class directory {
public:
    /// The operator chose this path, so links in it are followed.
    static directory open_root(const std::filesystem::path& path);

    std::optional<directory> find_child(const std::string& name) const;
    /// Makes it if it is missing. Permissions are set whatever the umask.
    directory ensure_child(const std::string& name, permissions wanted) const;
    void move_child(const std::string& name, const directory& destination, const std::string& new_name) const;

    /// At most the first `max_bytes`; nothing if the file is missing.
    std::optional<std::string> read_file(const std::string& name, std::size_t max_bytes) const;
    /// After a crash the file has its old content or all of the new.
    void replace_file(const std::string& name, std::string_view content) const;

private:
    directory(os::descriptor handle, std::string path) : handle_(std::move(handle)), path_(std::move(path)) {}

    /// No descriptor means that the name does not exist.
    os::descriptor open_entry(const std::string& name, int flags) const;
    void set_permissions(permissions wanted) const;
    void require_plain(const std::string& name) const;
    std::string path_of(const std::string& name) const { return path_.empty() ? name : path_ + "/" + name; }

    os::descriptor handle_;
    /// From the root, for messages.
    std::string path_;
};

}  // namespace sandboxclaim::volume
