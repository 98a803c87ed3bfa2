#pragma once

#include "volume/directory.hpp"

/// Makes the directories that sandboxes mount, and knows whose each scratch directory is.
namespace sandboxclaim::volume {

/// The first half of `job::prepare`: all but the seed and the record.
directory make_workspace(const directory& content, const job::prepare& asked);

/// Moves a session workspace to where the sweeper has it, so that a new one can take its place.
void set_aside_shared(const directory& content, const work_record& work);

/// The sandbox id that `sandboxes/<claim>` was made for; empty if that is not known.
std::string scratch_owner(const directory& content, const std::string& claim);

/// The directory that holds the record's work, even if it has been set aside since. Throws if there is none.
directory open_work(const directory& content, const work_record& work);

/// Tells one directory from any other that has had its path.
std::string identity_of(const work_record& work);

}  // namespace sandboxclaim::volume
