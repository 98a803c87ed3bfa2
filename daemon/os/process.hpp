#pragma once

#include "os/file.hpp"

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace sandboxclaim::os {

struct pipe_ends {
    descriptor reading;
    descriptor writing;
};

pipe_ends make_pipe();

struct child_streams {
    descriptor input;
    descriptor output;
    /// Without it, the child shares ours.
    descriptor errors = descriptor();
};

/// Starts a program from our PATH with no signal blocked, and returns its process id. Throws `std::system_error`.
int spawn(std::vector<std::string> command, std::vector<std::string> environment, child_streams streams,
          bool own_session);

/// Runs a program with no input, adding `variables` to our environment, and returns its standard output.
/// Throws `std::runtime_error` unless it exits with 0 within `timeout`, having written at most 1 MiB.
std::string output_of(std::vector<std::string> command, const std::map<std::string, std::string>& variables,
                      std::chrono::milliseconds timeout);

std::string host_name();

/// Every waiting caller holds a descriptor, and the usual soft limit is 1024.
void raise_descriptor_limit();

}  // namespace sandboxclaim::os
