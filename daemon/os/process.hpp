#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace sandboxclaim::os {

/// Runs a program with no input, adding `variables` to our environment, and returns its standard output.
/// Throws `std::runtime_error` unless it exits with 0 within `timeout`, having written at most 1 MiB.
std::string output_of(std::vector<std::string> command, const std::map<std::string, std::string>& variables,
                      std::chrono::milliseconds timeout);

std::string host_name();

/// Every waiting caller holds a descriptor, and the usual soft limit is 1024.
void raise_descriptor_limit();

}  // namespace sandboxclaim::os
