#pragma once

#include "cli/live_cluster.hpp"

#include <sandboxclaim/machine/step.hpp>

#include <functional>

namespace sandboxclaim::step {

/// Does what the step's machine asks, to its end. `write_receipt` throws if it cannot.
conclusion work_through(assignment given, cli::live_cluster& cluster,
                        const std::function<void(const receipt&)>& write_receipt);

}  // namespace sandboxclaim::step
