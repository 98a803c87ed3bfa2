#pragma once

#include <array>
#include <string_view>

/// What transcripts call things, in the order of each enum or variant.
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/volume.hpp>

namespace sandboxclaim::testing {

using sandboxclaim::job_names;
using sandboxclaim::outcome_names;
using sandboxclaim::verb_names;
inline constexpr auto occasion_names = std::to_array<std::string_view>({"requested", "forced", "ending", "last"});

}  // namespace sandboxclaim::testing
