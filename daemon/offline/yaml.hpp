#pragma once

#include <sandboxclaim/testing/offline/document.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim::offline {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;
inline constexpr std::size_t max_file_bytes = 64 * mebibyte;
inline constexpr std::size_t max_yaml_depth = 100;
/// What anchors and aliases may copy, as a multiple of the file's size; at least 1 MiB, and at most the largest file.
inline constexpr std::size_t max_alias_growth = 100;

class yaml_error : public std::runtime_error {
public:
    yaml_error(int at_line, const std::string& cause) : std::runtime_error(cause), line(at_line) {}

    int line;
};

/// Every document of a YAML or JSON text, as kubectl reads it. Throws `yaml_error`.
std::vector<document> read_yaml(std::string text, const std::string& file);

/// What a scalar without quotes is in kubectl's YAML 1.1, where `no` is false and `010` is 8.
json::value plain_scalar(std::string_view text);

/// One document in block style, which reads back as the same value.
std::string write_yaml(const json::value& value);

}  // namespace sandboxclaim::offline
