#pragma once

#include <sandboxclaim/ports/log.hpp>

#include <iosfwd>

namespace sandboxclaim::cli {

/// Writes each record at or above `threshold` to `out` as one line of JSON.
log_sink json_log(std::ostream& out, log_level threshold);

}  // namespace sandboxclaim::cli
