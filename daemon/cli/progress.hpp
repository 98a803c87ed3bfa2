#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <ostream>
#include <string>

namespace sandboxclaim::cli {

inline std::string format_size(std::int64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    auto size = static_cast<double>(bytes) / 1024;
    const char* unit = "KMGTPE";
    for (; size >= 1024; ++unit) size /= 1024;
    return fmt::format("{:.1f} {}iB", size, *unit);
}

/// Tells how far a transfer has got: on one line for a terminal, and otherwise in a line every few seconds.
class progress {
public:
    /// `total_bytes` is zero when it is not known.
    progress(std::ostream& out, bool is_terminal, std::int64_t total_bytes)
        : out_(out), is_terminal_(is_terminal), total_bytes_(total_bytes) {}
    progress(const progress&) = delete;
    progress& operator=(const progress&) = delete;

    ~progress() {
        if (is_terminal_) out_ << "\r\x1b[K" << std::flush;
    }

    void add(std::int64_t entries, std::int64_t bytes) {
        using namespace std::chrono_literals;
        entries_ += entries;
        bytes_ += bytes;
        const auto now = std::chrono::steady_clock::now();
        if (now - shown_at_ < (is_terminal_ ? 100ms : 2000ms)) return;
        shown_at_ = now;
        out_ << (is_terminal_ ? "\r\x1b[K" : "") << text()
             << (total_bytes_ > 0 ? " of " + format_size(total_bytes_) : "") << (is_terminal_ ? "" : "\n")
             << std::flush;
    }

    std::string text() const { return fmt::format("{} entries, {}", entries_, format_size(bytes_)); }

private:
    std::ostream& out_;
    bool is_terminal_;
    std::int64_t total_bytes_;
    std::int64_t entries_ = 0;
    std::int64_t bytes_ = 0;
    std::chrono::steady_clock::time_point shown_at_ = std::chrono::steady_clock::now();
};

}  // namespace sandboxclaim::cli
