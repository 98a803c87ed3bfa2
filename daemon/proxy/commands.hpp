#pragma once

#include "cli/commands.hpp"

namespace sandboxclaim::proxy {

/// Adds the egress proxy.
void add_commands(CLI::App& program, const cli::console& streams);

}  // namespace sandboxclaim::proxy
