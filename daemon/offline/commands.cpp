#include "offline/commands.hpp"

namespace sandboxclaim::offline {

void add_commands(CLI::App& program, const cli::console& streams) {
    for (const auto add : {add_check, add_render, add_simulate}) add(program, streams);
}

}  // namespace sandboxclaim::offline
