#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim::os {

/// Owns a file descriptor. A negative number stands for none.
class descriptor {
public:
    explicit descriptor(int number = -1) : number_(number) {}
    descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    descriptor& operator=(descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~descriptor();

    int get() const { return number_; }
    int release() { return std::exchange(number_, -1); }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_;
};

/// Throws `errno` as a `std::system_error` that reads "cannot ACTION SUBJECT: CAUSE".
[[noreturn]] void throw_errno(std::string_view action, std::string_view subject);

/// Reads a file, or with `-` the standard input, and stops once it has more than `limit`. Throws `std::system_error`.
std::string read_past(std::size_t limit, const std::string& path);

/// Reads a file that the configuration names. Throws `config_error`, calling the file `role`.
std::string read_config_file(std::string_view role, const std::filesystem::path& path);

/// Throws `std::system_error`, also if the file exists.
void write_new_file(const std::filesystem::path& path, std::string_view content, std::uint32_t mode);

}  // namespace sandboxclaim::os
