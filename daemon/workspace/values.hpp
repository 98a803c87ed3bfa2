#pragma once

#include <sandboxclaim/model/standing.hpp>

#include <string>
#include <vector>

/// Each throws `config_error`, which names every value that is unknown or of the wrong type, and where it was written.
namespace sandboxclaim::workspace {

/// As Helm does it: later files win over earlier ones, and `assignments` over all files.
standing::values read_values(standing::profile profile, const std::vector<std::string>& files,
                             const std::vector<std::string>& assignments);

std::vector<standing::catalog_entry> read_catalog(const std::vector<std::string>& files);

}  // namespace sandboxclaim::workspace
