#pragma once

#include "volume/tree_walker.hpp"

/// A pod that a deposed leader started can write after its claim's last promotion. So that promotion retires the work's
/// record and does not remove it, and the sweeper looks at the work again before it would go.
namespace sandboxclaim::volume {

/// Takes no space, so a full volume does not hold it up.
void retire_work_record(const directory& content, const work_record& work);
void remove_retired_record(const directory& content, const std::string& identity);
std::optional<work_record> find_retired_record(const directory& content, const std::string& identity);

/// Whether the retired record's directory holds something that its target has not been given.
bool has_late_writes(const directory& content, const work_record& retired, const walk_rules& rules);

}  // namespace sandboxclaim::volume
