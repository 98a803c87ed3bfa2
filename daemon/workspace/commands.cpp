#include "workspace/commands.hpp"

namespace sandboxclaim::workspace {

void add_commands(CLI::App& program, const cli::console& streams) {
    for (const auto add : {add_render, add_audit, add_smoke}) add(program, streams);
}

}  // namespace sandboxclaim::workspace
