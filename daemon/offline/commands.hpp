#pragma once

#include "cli/commands.hpp"

namespace sandboxclaim::offline {

/// Adds the subcommands that need no cluster.
void add_commands(CLI::App& program, const cli::console& streams);

void add_check(CLI::App& program, const cli::console& streams);
void add_render(CLI::App& program, const cli::console& streams);
void add_simulate(CLI::App& program, const cli::console& streams);

}  // namespace sandboxclaim::offline
