#pragma once

#include "os/file.hpp"

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sandboxclaim::volume {

struct file_status {
    /// With the type's bits.
    mode_t mode{};
    uid_t owner{};
    std::int64_t size{};
    std::uint64_t inode{};
    std::int64_t modified_ns{};
    std::int64_t changed_ns{};
};

/// An open file or directory, which names itself in the `std::system_error` that any member may throw.
class file {
public:
    file(os::descriptor handle, std::string path) : handle_(std::move(handle)), path_(std::move(path)) {}

    /// From the root, for messages.
    const std::string& path() const { return path_; }
    file_status status() const;

    /// Fills `buffer` unless the file ends first.
    std::string_view read_at(std::int64_t offset, std::span<char> buffer) const;
    void write_at(std::int64_t offset, std::string_view bytes) const;
    void resize(std::int64_t size) const;

    void set_mode(mode_t mode) const;
    void set_modified(std::int64_t nanoseconds) const;
    /// False where the volume does not allow it, as on most NFS exports.
    bool give_to(uid_t user) const;

    /// Where the volume allows it, writes go straight to the disk from now on, and so must be of whole pages. A large
    /// copy then takes half the CPU, and no memory of the pod's.
    void bypass_cache() const;
    void flush() const;
    /// NFS reports a failed write only here, so a file that was written must be closed by this.
    void close();

protected:
    int number() const { return handle_.get(); }
    /// Of the entry `name` or, with none, of this file. Never from a cache.
    std::optional<file_status> status_at(const std::string& name) const;
    std::string path_of(std::string_view name) const;
    [[noreturn]] void fail(std::string_view action, std::string_view name = {}) const;

private:
    os::descriptor handle_;
    std::string path_;
};

}  // namespace sandboxclaim::volume
