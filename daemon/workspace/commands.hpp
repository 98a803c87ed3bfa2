#pragma once

#include "cli/commands.hpp"

namespace sandboxclaim::workspace {

/// Adds the subcommands that make and check standing workspaces.
void add_commands(CLI::App& program, const cli::console& streams);

}  // namespace sandboxclaim::workspace
