#include "workspace/commands.hpp"

namespace sandboxclaim::workspace {

void add_commands(CLI::App& /*program*/, const cli::console& /*streams*/) {}

}  // namespace sandboxclaim::workspace
