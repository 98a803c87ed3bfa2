#pragma once

#include "cli/commands.hpp"

namespace sandboxclaim::step {

void add_run(CLI::App& parent, const cli::console& streams);

/// Adds the subcommands that run steps in standing workspaces.
void add_commands(CLI::App& program, const cli::console& streams);

}  // namespace sandboxclaim::step
