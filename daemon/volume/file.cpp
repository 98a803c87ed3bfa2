#include "volume/file.hpp"

#include <sandboxclaim/core/paths.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace sandboxclaim::volume {
namespace {

constexpr std::int64_t nanoseconds_a_second = 1'000'000'000;

std::int64_t nanoseconds_of(const statx_timestamp& time) {
    // A sandbox can set any time, and 64 bits of nanoseconds span less.
    constexpr std::int64_t latest_second = 9'000'000'000;
    return std::clamp<std::int64_t>(time.tv_sec, 0, latest_second) * nanoseconds_a_second + time.tv_nsec;
}

}  // namespace

std::optional<file_status> file::status_at(const std::string& name) const {
    struct statx found{};
    if (::statx(number(), name.c_str(), AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
                &found) != 0) {
        if (errno == ENOENT) return std::nullopt;
        fail("inspect", name);
    }
    return file_status{found.stx_mode,
                       found.stx_uid,
                       static_cast<std::int64_t>(found.stx_size),
                       found.stx_ino,
                       nanoseconds_of(found.stx_mtime),
                       nanoseconds_of(found.stx_ctime)};
}

file_status file::status() const {
    if (const auto found = status_at("")) return *found;
    fail("inspect");
}

std::string_view file::read_at(std::int64_t offset, std::span<char> buffer) const {
    std::size_t filled = 0;
    while (filled < buffer.size()) {
        const auto count =
            ::pread(number(), &buffer[filled], buffer.size() - filled, offset + static_cast<off_t>(filled));
        if (count < 0) fail("read");
        if (count == 0) break;
        filled += static_cast<std::size_t>(count);
    }
    return {buffer.data(), filled};
}

void file::write_at(std::int64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const auto count = ::pwrite(number(), bytes.data(), bytes.size(), offset);
        if (count < 0) fail("write");
        bytes.remove_prefix(static_cast<std::size_t>(count));
        offset += count;
    }
}

void file::resize(std::int64_t size) const {
    if (::ftruncate(number(), size) != 0) fail("write");
}

void file::set_mode(mode_t mode) const {
    if (::fchmod(number(), mode) != 0) fail("set the permissions of");
}

void file::set_modified(std::int64_t nanoseconds) const {
    const std::array<timespec, 2> times{
        {{0, UTIME_OMIT}, {nanoseconds / nanoseconds_a_second, nanoseconds % nanoseconds_a_second}}};
    if (::futimens(number(), times.data()) != 0) fail("set the time of");
}

bool file::give_to(uid_t user) const {
    return ::geteuid() == user || ::fchown(number(), user, user) == 0 || status().owner == user;
}

void file::bypass_cache() const {
    ::fcntl(number(), F_SETFL, O_DIRECT);
}

void file::flush() const {
    if (::fsync(number()) != 0) fail("flush");
}

void file::close() {
    if (::close(handle_.release()) != 0) fail("write");
}

std::string file::path_of(std::string_view name) const {
    return path_.empty() || name.empty() ? path_ + std::string(name) : fmt::format("{}/{}", path_, name);
}

void file::fail(std::string_view action, std::string_view name) const {
    const int cause = errno;
    const std::string subject = printable(path_of(name));
    errno = cause;
    os::throw_errno(action, subject);
}

}  // namespace sandboxclaim::volume
