#include "os/file.hpp"

#include "os/config_error.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace sandboxclaim::os {

descriptor::~descriptor() {
    if (number_ >= 0) ::close(number_);
}

void throw_errno(std::string_view action, std::string_view subject) {
    const std::error_code cause(errno, std::generic_category());
    throw std::system_error(cause, fmt::format("cannot {} {}", action, subject));
}

std::string read_past(std::size_t limit, const std::string& path) {
    const descriptor file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw_errno("read", path);
    std::string text;
    std::array<char, 65536> block{};
    while (const auto count = ::read(file.get(), block.data(), block.size())) {
        if (count < 0) throw_errno("read", path);
        text.append(block.data(), static_cast<std::size_t>(count));
        if (text.size() > limit) break;
    }
    return text;
}

std::string read_config_file(std::string_view role, const std::filesystem::path& path) {
    const descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> block{};
    while (file) {
        const auto count = ::read(file.get(), block.data(), block.size());
        if (count == 0) return text;
        if (count < 0) break;
        text.append(block.data(), static_cast<std::size_t>(count));
    }
    const std::string cause = std::generic_category().message(errno);
    throw config_error(fmt::format("cannot read {} {}: {}", role, path.string(), cause));
}

void write_new_file(const std::filesystem::path& path, std::string_view content, std::uint32_t mode) {
    const descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file || ::write(file.get(), content.data(), content.size()) != std::ssize(content) ||
        ::fsync(file.get()) != 0) {
        throw_errno("write", path.native());
    }
}

}  // namespace sandboxclaim::os
