#pragma once

#include <iosfwd>

/// What runs inside a workspace's pod.
namespace sandboxclaim::step {

/// Greets, reads its orders from the standard input, runs the command and reports. Nothing that it started outlives it.
void serve_orders(std::ostream& out);

/// Waits for SIGTERM. Unlike a shell, it gives a step no way to run anything in its session.
void idle();

}  // namespace sandboxclaim::step
