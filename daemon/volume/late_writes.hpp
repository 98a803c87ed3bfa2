#pragma once

#include "volume/tree_walker.hpp"

/// A pod on a lost node, or one that a deposed leader started, can write after its claim's last promotion. So that
/// promotion leaves a note, by which the sweeper finds such work before it would remove it.
namespace sandboxclaim::volume {

/// Comes before the promotion reads anything.
void note_last_promotion(const directory& content, const work_record& work);
void forget_last_promotion(const directory& content, const std::string& identity);

/// The work in the directory at `path`, if anything there is newer than the note.
std::optional<work_record> late_work(const directory& content, const std::string& path, const std::string& identity,
                                     const walk_rules& rules);

}  // namespace sandboxclaim::volume
