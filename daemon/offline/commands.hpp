#pragma once

#include "cli/commands.hpp"

namespace sandboxclaim::offline {

/// Adds the subcommands that need no cluster.
void add_commands(CLI::App& program, const cli::console& streams);

}  // namespace sandboxclaim::offline
