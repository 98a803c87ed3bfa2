#pragma once

#include "volume/file.hpp"
#include "volume/job_error.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim::volume {

/// Permission bits that a directory must have and must not have. Others, such as setgid, are left alone.
struct permissions {
    mode_t granted;
    mode_t withheld;
    /// Whether to accept another user's directory, whose mode we cannot change, as it is.
    bool best_effort = false;
};

/// An open directory. Each operation takes plain names and follows no link, so none can lead outside it. A name that
/// is not plain, or is a link where a directory should be, throws `job_error`.
class directory : public file {
public:
    /// A person chose this path, so links in it are followed.
    static directory open_root(const std::filesystem::path& path);

    directory(directory&& other) noexcept;
    directory& operator=(directory&& other) noexcept;
    ~directory();

    std::optional<file_status> status_of(const std::string& name) const;
    /// In byte order. `on_name` may throw to stop a listing that grows too large.
    std::vector<std::string> list(const std::function<void(std::string_view)>& on_name = {}) const;

    /// Its owner may have taken away their own right to read it, so it is given back for as long as it is open.
    std::optional<directory> find_child(const std::string& name) const;
    std::optional<directory> find_path(std::string_view path) const;
    /// Throws if it is missing.
    directory require_path(std::string_view path) const;

    /// These make what is missing, whatever the umask. The first also puts the permissions right if it was there.
    directory ensure_child(const std::string& name, permissions wanted) const;
    directory ensure_path(std::string_view path, mode_t mode = 0755) const;
    directory make_child(const std::string& name, mode_t mode) const;

    /// Nothing if the name is missing. What it is, the caller has to check: a pipe is opened without waiting.
    std::optional<file> open_file(const std::string& name) const;
    /// Keeps what an existing file holds.
    file open_for_writing(const std::string& name) const;
    /// At most the first `max_bytes`; nothing if the file is missing.
    std::optional<std::string> read_file(const std::string& name, std::size_t max_bytes) const;
    /// After a crash the file has its old content or all of the new; after a power cut too, if `durable`.
    void replace_file(const std::string& name, std::string_view content, bool durable = false) const;

    /// Nothing if it is no longer a link.
    std::optional<std::string> read_link(const std::string& name) const;
    void make_link(const std::string& name, const std::string& target) const;
    /// Gives `from`'s file a second name here. False if it is gone, or the volume cannot.
    bool share_file(const directory& from, const std::string& name) const;

    void move_child(const std::string& child, const directory& destination, const std::string& renamed) const;
    /// Whatever it is, however deep. Removing what is missing succeeds.
    void remove_child(const std::string& name) const;
    bool remove_if_empty(const std::string& name) const;

    /// Waits for the file `name`'s lock, which holds across machines and lasts as long as the result.
    file lock(const std::string& name) const;
    /// Flushes everything on the file system, which is far quicker than flushing many files in turn.
    void flush_volume() const;

private:
    using file::file;

    /// No descriptor means that the name does not exist.
    os::descriptor open_entry(const std::string& name, int flags) const;
    /// Adds `bits` to an entry of ours that lacks them, and returns its mode before.
    std::optional<mode_t> grant_self(const std::string& name, mode_t bits) const;
    void remove_below(const std::string& name, const directory& top, std::size_t depth,
                      std::vector<std::string>& hoisted) const;
    void require_plain(const std::string& name) const;

    std::optional<mode_t> mode_to_restore_;
};

}  // namespace sandboxclaim::volume
