#include "step/commands.hpp"

namespace sandboxclaim::step {

void add_commands(CLI::App& /*program*/, const cli::console& /*streams*/) {}

}  // namespace sandboxclaim::step
