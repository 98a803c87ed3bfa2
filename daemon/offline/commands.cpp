#include "offline/commands.hpp"

namespace sandboxclaim::offline {

void add_commands(CLI::App& /*program*/, const cli::console& /*streams*/) {}

}  // namespace sandboxclaim::offline
