#pragma once

#include <chrono>
#include <string>
#include <vector>

/// The other processes of the runner's container.
namespace sandboxclaim::step {

/// The first few live ones outside the session of process 1, as in `sleep (pid 7)`. No process can join that session,
/// so this finds whatever came in by an exec, however it has hidden since.
std::vector<std::string> find_strays();

/// The first few inside that session whose standard input we can write to. A shell there would run what a command
/// wrote, and that would be neither a descendant nor a stray.
std::vector<std::string> find_open_inputs();

/// For a subreaper, whose descendants all become its children in the end. False if some outlast `patience`.
bool kill_descendants(std::chrono::seconds patience);

}  // namespace sandboxclaim::step
