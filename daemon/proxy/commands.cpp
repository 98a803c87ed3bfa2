#include "proxy/commands.hpp"

namespace sandboxclaim::proxy {

void add_commands(CLI::App& /*program*/, const cli::console& /*streams*/) {}

}  // namespace sandboxclaim::proxy
