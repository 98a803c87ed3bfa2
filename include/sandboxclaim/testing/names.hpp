#pragma once

#include <array>
#include <string_view>

/// What transcripts call things, in the order of each enum or variant.
namespace sandboxclaim::testing {

inline constexpr auto verb_names =
    std::to_array<std::string_view>({"get", "list", "create", "update", "status", "patch", "delete"});
inline constexpr auto outcome_names = std::to_array<std::string_view>(
    {"ok", "not-found", "exists", "conflict", "expired", "throttled", "rejected", "unavailable", "unknown"});
inline constexpr auto job_names =
    std::to_array<std::string_view>({"prepare", "inspect", "promote", "keep", "forget", "survey", "tidy", "versions"});
inline constexpr auto occasion_names = std::to_array<std::string_view>({"requested", "forced", "ending", "last"});

}  // namespace sandboxclaim::testing
