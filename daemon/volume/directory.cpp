#include "volume/directory.hpp"

#include "os/sha256.hpp"

#include <sandboxclaim/core/paths.hpp>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>

namespace sandboxclaim::volume {

directory directory::open_root(const std::filesystem::path& path) {
    os::descriptor handle(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!handle) os::throw_errno("open", path.native());
    return {std::move(handle), ""};
}

directory::directory(directory&& other) noexcept
    : file(std::move(static_cast<file&>(other))), mode_to_restore_(std::exchange(other.mode_to_restore_, {})) {}

directory& directory::operator=(directory&& other) noexcept {
    std::swap(static_cast<file&>(*this), static_cast<file&>(other));
    std::swap(mode_to_restore_, other.mode_to_restore_);
    return *this;
}

directory::~directory() {
    if (mode_to_restore_ && number() >= 0) ::fchmod(number(), *mode_to_restore_);
}

std::optional<file_status> directory::status_of(const std::string& name) const {
    require_plain(name);
    return status_at(name);
}

std::vector<std::string> directory::list(const std::function<void(std::string_view)>& on_name) const {
    // A new descriptor has its own position, and makes NFS check its cached listing.
    os::descriptor fresh(::openat(number(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(fresh ? ::fdopendir(fresh.get()) : nullptr, ::closedir);
    if (!stream) fail("list");
    fresh.release();
    std::vector<std::string> names;
    for (;;) {
        errno = 0;
        const dirent* entry = ::readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): the stream is this thread's.
        if (!entry && errno != 0) fail("list");
        if (!entry) break;
        const std::string_view name = static_cast<const char*>(entry->d_name);
        if (name == "." || name == "..") continue;
        if (on_name) on_name(name);
        names.emplace_back(name);
    }
    std::ranges::sort(names);
    // A directory that changes meanwhile can give a name twice.
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
}

std::optional<directory> directory::find_child(const std::string& name) const {
    const std::optional<mode_t> before = grant_self(name, S_IRUSR | S_IXUSR);
    os::descriptor handle = open_entry(name, O_RDONLY | O_DIRECTORY);
    if (!handle) return std::nullopt;
    directory child(std::move(handle), path_of(name));
    child.mode_to_restore_ = before;
    return child;
}

std::optional<directory> directory::find_path(std::string_view path) const {
    std::optional<directory> found;
    for (const std::string_view name : segments_of(path)) {
        found = (found ? *found : *this).find_child(std::string(name));
        if (!found) break;
    }
    return found;
}

directory directory::require_path(std::string_view path) const {
    if (auto found = find_path(path)) return std::move(*found);
    throw job_error(volume_outcome::missing, printable(path_of(path)) + " does not exist");
}

directory directory::make_child(const std::string& name, mode_t mode) const {
    require_plain(name);
    // Another thread may get there first, and NFS may repeat a request that it has carried out.
    const bool made = ::mkdirat(number(), name.c_str(), mode) == 0;
    if (!made && errno != EEXIST) fail("make", name);
    directory child(open_entry(name, O_RDONLY | O_DIRECTORY), path_of(name));
    if (child.number() < 0) fail("open", name);
    if (made) child.set_mode(mode);
    return child;
}

directory directory::ensure_child(const std::string& name, permissions wanted) const {
    require_plain(name);
    directory child = ensure_path(name, wanted.granted);
    // Also when it was there already: a crash may have come between making it and setting them.
    const mode_t present = child.status().mode & ALLPERMS;
    const mode_t mode = (present | wanted.granted) & ~wanted.withheld;
    if (mode != present && ::fchmod(child.number(), mode) != 0 && (errno != EPERM || !wanted.best_effort)) {
        child.fail("set the permissions of");
    }
    return child;
}

directory directory::ensure_path(std::string_view path, mode_t mode) const {
    const std::size_t slash = path.find('/');
    const std::string name(path.substr(0, slash));
    auto found = find_child(name);
    directory child = found ? std::move(*found) : make_child(name, slash == std::string::npos ? mode : 0755);
    if (slash == std::string::npos) return child;
    return child.ensure_path(path.substr(slash + 1), mode);
}

std::optional<file> directory::open_file(const std::string& name) const {
    os::descriptor handle;
    std::optional<mode_t> before;
    try {
        handle = open_entry(name, O_RDONLY);
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::permission_denied) before = grant_self(name, S_IRUSR);
        if (!before) throw;
        handle = open_entry(name, O_RDONLY);
    }
    if (!handle) return std::nullopt;
    file opened(std::move(handle), path_of(name));
    if (before) opened.set_mode(*before);
    return opened;
}

file directory::open_for_writing(const std::string& name) const {
    os::descriptor handle = open_entry(name, O_RDWR | O_CREAT);
    if (!handle) fail("make", name);
    return {std::move(handle), path_of(name)};
}

std::optional<std::string> directory::read_file(const std::string& name, std::size_t max_bytes) const {
    const auto opened = open_file(name);
    if (!opened) return std::nullopt;
    std::string buffer(max_bytes, '\0');
    return std::string(opened->read_at(0, buffer));
}

void directory::replace_file(const std::string& name, std::string_view content, bool durable) const {
    const std::string draft = "." + name + ".new";
    file written = open_for_writing(draft);
    written.write_at(0, content);
    written.resize(std::ssize(content));
    written.set_mode(0644);
    if (durable) written.flush();
    written.close();
    move_child(draft, *this, name);
    if (durable) flush();
}

std::optional<std::string> directory::read_link(const std::string& name) const {
    require_plain(name);
    std::string target(PATH_MAX, '\0');
    const auto length = ::readlinkat(number(), name.c_str(), target.data(), target.size());
    if (length >= 0) return target.substr(0, static_cast<std::size_t>(length));
    if (errno == ENOENT || errno == EINVAL) return std::nullopt;
    fail("read", name);
}

void directory::make_link(const std::string& name, const std::string& target) const {
    require_plain(name);
    if (::symlinkat(target.c_str(), number(), name.c_str()) != 0) fail("make", name);
}

bool directory::share_file(const directory& from, const std::string& name) const {
    require_plain(name);
    if (::linkat(from.number(), name.c_str(), number(), name.c_str(), 0) == 0) return true;
    // The name may exist now, and writing a copy to it would write to the other version too.
    if (errno == EIO || errno == EEXIST) fail("make", name);
    return false;
}

void directory::move_child(const std::string& child, const directory& destination, const std::string& renamed) const {
    require_plain(child);
    destination.require_plain(renamed);
    const auto moved = [&] { return ::renameat(number(), child.c_str(), destination.number(), renamed.c_str()) == 0; };
    // Moving a directory writes its `..`, and its owner may have taken that right away.
    if (!moved() && (errno != EACCES || !grant_self(child, S_IRWXU) || !moved())) fail("move", child);
}

void directory::remove_child(const std::string& name) const {
    for (std::vector<std::string> pending{name}; !pending.empty();) {
        const std::string next = std::move(pending.back());
        pending.pop_back();
        remove_below(next, *this, 0, pending);
    }
}

void directory::remove_below(const std::string& name, const directory& top, std::size_t depth,
                             std::vector<std::string>& hoisted) const {
    require_plain(name);
    if (::unlinkat(number(), name.c_str(), 0) == 0 || errno == ENOENT) return;
    if (errno != EISDIR) fail("remove", name);
    grant_self(name, S_IRWXU);
    // A sandbox can nest directories without end, and each level open takes a descriptor.
    constexpr std::size_t deepest = 64;
    if (depth == deepest) {
        move_child(name, top, hoisted.emplace_back(os::random_hex()));
        return;
    }
    if (const auto child = find_child(name)) {
        for (const std::string& inner : child->list()) child->remove_below(inner, top, depth + 1, hoisted);
    }
    if (!remove_if_empty(name)) fail("remove", name);
}

bool directory::remove_if_empty(const std::string& name) const {
    require_plain(name);
    return ::unlinkat(number(), name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT;
}

file directory::lock(const std::string& name) const {
    os::descriptor handle = open_entry(name, O_RDWR | O_CREAT);
    if (!handle || ::flock(handle.get(), LOCK_EX) != 0) fail("lock", name);
    return {std::move(handle), path_of(name)};
}

void directory::flush_volume() const {
    if (::syncfs(number()) != 0) fail("flush");
}

os::descriptor directory::open_entry(const std::string& name, int flags) const {
    require_plain(name);
    // O_NONBLOCK keeps a named pipe from holding the thread.
    os::descriptor entry(
        ::openat(number(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600));
    if (entry || errno == ENOENT) return entry;
    const auto unsafe = [&](const char* problem) {
        return job_error(volume_outcome::unsafe_path, printable(path_of(name)) + problem);
    };
    if (errno == ELOOP || errno == ENXIO) throw unsafe(" is a symbolic link or a socket");
    if (errno == ENOTDIR) throw unsafe(" is a symbolic link or a file, not a directory");
    fail("open", name);
}

std::optional<mode_t> directory::grant_self(const std::string& name, mode_t bits) const {
    const uid_t self = ::geteuid();
    const auto found = self == 0 ? std::nullopt : status_of(name);
    if (!found || found->owner != self || (found->mode & bits) == bits) return std::nullopt;
    if ((bits & S_IXUSR) != 0 ? !S_ISDIR(found->mode) : !S_ISREG(found->mode)) return std::nullopt;
    const mode_t before = found->mode & ALLPERMS;
    if (::fchmodat(number(), name.c_str(), before | bits, AT_SYMLINK_NOFOLLOW) != 0) fail("open", name);
    return before;
}

void directory::require_plain(const std::string& name) const {
    if (is_plain_name(name)) return;
    throw job_error(volume_outcome::unsafe_path, "\"" + printable(path_of(name)) + "\" does not end in one plain name");
}

}  // namespace sandboxclaim::volume
