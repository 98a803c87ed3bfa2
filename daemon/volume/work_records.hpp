#pragma once

#include "volume/directory.hpp"

/// The records of work that has not had its last promotion.
namespace sandboxclaim::volume {

void store_work_record(const directory& content, const work_record& work);
void remove_work_record(const directory& content, const std::string& name);

/// One that cannot be read still keeps its directory, as work that only a person may promote.
std::vector<work_record> list_work_records(const directory& content);

}  // namespace sandboxclaim::volume
