#pragma once

#include "cli/commands.hpp"

namespace sandboxclaim::workspace {

void add_audit(CLI::App& program, const cli::console& streams);
void add_render(CLI::App& program, const cli::console& streams);
void add_smoke(CLI::App& program, const cli::console& streams);

/// Adds the subcommands that make and check standing workspaces.
void add_commands(CLI::App& program, const cli::console& streams);

}  // namespace sandboxclaim::workspace
