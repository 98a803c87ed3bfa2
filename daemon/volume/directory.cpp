#include "volume/directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace sandboxclaim::volume {

bool is_plain_name(std::string_view name) {
    constexpr std::string_view separators("/\0", 2);
    return !name.empty() && name != "." && name != ".." && name.find_first_of(separators) == std::string_view::npos;
}

directory directory::open_root(const std::filesystem::path& path) {
    os::descriptor handle(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!handle) os::throw_errno("open", path.native());
    return {std::move(handle), ""};
}

std::optional<directory> directory::find_child(const std::string& name) const {
    os::descriptor child = open_entry(name, O_RDONLY | O_DIRECTORY);
    if (!child) return std::nullopt;
    return directory(std::move(child), path_of(name));
}

directory directory::ensure_child(const std::string& name, permissions wanted) const {
    auto child = find_child(name);
    if (!child) {
        if (::mkdirat(handle_.get(), name.c_str(), wanted.granted) != 0 && errno != EEXIST) {
            os::throw_errno("make", path_of(name));
        }
        child = find_child(name);
        if (!child) os::throw_errno("open", path_of(name));
    }
    // Also when it was there already: a crash may have come between making it and this.
    child->set_permissions(wanted);
    return std::move(*child);
}

void directory::move_child(const std::string& name, const directory& destination, const std::string& new_name) const {
    require_plain(name);
    destination.require_plain(new_name);
    if (::renameat(handle_.get(), name.c_str(), destination.handle_.get(), new_name.c_str()) != 0) {
        os::throw_errno("move", path_of(name));
    }
}

std::optional<std::string> directory::read_file(const std::string& name, std::size_t max_bytes) const {
    const os::descriptor file = open_entry(name, O_RDONLY);
    if (!file) return std::nullopt;
    std::string content(max_bytes, '\0');
    const auto count = ::read(file.get(), content.data(), content.size());
    if (count < 0) os::throw_errno("read", path_of(name));
    content.resize(static_cast<std::size_t>(count));
    return content;
}

void directory::replace_file(const std::string& name, std::string_view content) const {
    const std::string draft = "." + name + ".new";
    const os::descriptor file = open_entry(draft, O_WRONLY | O_CREAT | O_TRUNC);
    if (!file) os::throw_errno("make", path_of(draft));
    while (!content.empty()) {
        const auto count = ::write(file.get(), content.data(), content.size());
        if (count < 0) os::throw_errno("write", path_of(draft));
        content.remove_prefix(static_cast<std::size_t>(count));
    }
    if (::fdatasync(file.get()) != 0) os::throw_errno("write", path_of(draft));
    move_child(draft, *this, name);
}

os::descriptor directory::open_entry(const std::string& name, int flags) const {
    require_plain(name);
    // O_NONBLOCK keeps a named pipe from holding the thread.
    os::descriptor entry(::openat(handle_.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644));
    if (entry || errno == ENOENT) return entry;
    if (errno == ELOOP) throw unsafe_path(path_of(name) + " is a symbolic link");
    if (errno == ENOTDIR) throw unsafe_path(path_of(name) + " is a symbolic link or a file, not a directory");
    os::throw_errno("open", path_of(name));
}

void directory::set_permissions(permissions wanted) const {
    struct stat status{};
    if (::fstat(handle_.get(), &status) != 0) os::throw_errno("inspect", path_);
    const mode_t present = status.st_mode & ALLPERMS;
    const mode_t mode = (present | wanted.granted) & ~wanted.withheld;
    if (mode != present && ::fchmod(handle_.get(), mode) != 0 && (errno != EPERM || !wanted.best_effort)) {
        os::throw_errno("set the permissions of", path_);
    }
}

void directory::require_plain(const std::string& name) const {
    if (!is_plain_name(name)) throw unsafe_path("\"" + path_of(name) + "\" does not end in one plain name");
}

}  // namespace sandboxclaim::volume
