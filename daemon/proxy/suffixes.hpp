#pragma once

#include <sandboxclaim/core/suffixes.hpp>

namespace sandboxclaim::proxy {

/// The list that is built into libpsl, private domains included. Throws `std::runtime_error` if it has none.
const suffix_port& public_suffixes();

}  // namespace sandboxclaim::proxy
