#pragma once

#include "volume/tree_walker.hpp"

namespace sandboxclaim::volume {

volume_survey survey_content(const directory& content);
void tidy_content(const directory& content, const job::tidy& asked, instant now, const walk_rules& rules);

/// Deletes what other jobs have discarded.
void empty_trash(const directory& content);

}  // namespace sandboxclaim::volume
