#pragma once

#include <iosfwd>
#include <span>

namespace sandboxclaim::cli {

/// The whole program. Returns 0 for success, 1 for a refusal or failure, and 2 for misuse.
int run(std::span<const char* const> arguments, std::ostream& out, std::ostream& err);

}  // namespace sandboxclaim::cli
