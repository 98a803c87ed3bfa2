#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

inline constexpr std::size_t max_segment_bytes = 255;

/// What lies between the slashes, empty parts included.
inline std::vector<std::string_view> segments_of(std::string_view path) {
    std::vector<std::string_view> segments;
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/')) {
        segments.push_back(path.substr(0, slash));
        path.remove_prefix(slash + 1);
    }
    segments.push_back(path);
    return segments;
}

/// One name in a directory.
inline bool is_plain_name(std::string_view name) {
    constexpr std::string_view separators("/\0", 2);
    return !name.empty() && name != "." && name != ".." && name.size() <= max_segment_bytes &&
           name.find_first_of(separators) == std::string::npos;
}

/// Relative, and the only way to write the place that it names.
inline bool is_clean_path(std::string_view path) {
    return std::ranges::all_of(segments_of(path), is_plain_name);
}

/// Whether clean path `inner` is `outer` or lies below it.
inline bool is_within(std::string_view inner, std::string_view outer) {
    return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '/');
}

/// `a/b/c` has `a` and `a/b`.
inline std::vector<std::string_view> ancestors_of(std::string_view path) {
    std::vector<std::string_view> ancestors;
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
        ancestors.push_back(path.substr(0, slash));
    }
    return ancestors;
}

/// A file's name may hold any bytes. This is fit for JSON, a log and a terminal: the rest become `\xNN`.
inline std::string printable(std::string_view bytes) {
    std::string text;
    for (const char c : bytes) {
        const bool plain = c >= ' ' && c <= '~' && c != '\\';
        text += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    return text;
}

}  // namespace sandboxclaim
