#pragma once

#include <sandboxclaim/model/resource.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sandboxclaim {

/// A command to run in a container. No shell reads it.
struct exec_request {
    object_key pod{};
    std::string container{};
    std::vector<std::string> command{};
    std::size_t max_output_bytes = std::size_t{1024} * 1024;

    bool operator==(const exec_request&) const = default;
};

/// With any but `exited`, the command may still be running.
enum class exec_outcome : std::uint8_t { running, exited, failed, timed_out, too_much_output };

struct exec_result {
    exec_outcome result{};
    int exit_code{};
    /// All of the standard output so far.
    std::string output{};
    /// The start of the standard error.
    std::string errors{};
    /// Why it has not `exited`.
    std::string message{};
};

}  // namespace sandboxclaim
