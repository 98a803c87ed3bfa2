#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/model/stored.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// How long a session's files outlive its last claim at the least, where a session port has the last word.
inline constexpr duration default_session_grace = std::chrono::hours(24);

/// The session whose workspace a directory is; empty for any other.
inline std::string_view session_of_directory(std::string_view path) {
    const auto segments = segments_of(path);
    return segments.size() > 2 && segments[0] == sessions_folder ? segments[2] : std::string_view();
}

/// Nothing when sessions' files and records are kept for good.
inline std::optional<duration> session_retention_of(const installation& install) {
    if (install.chosen.session_retention || !install.has_session_port) return install.chosen.session_retention;
    return default_session_grace;
}

inline std::optional<duration> retention_of(std::string_view path, const installation& install) {
    return session_of_directory(path).empty() ? install.chosen.scratch_retention : session_retention_of(install);
}

inline duration sweep_interval(const installation& install) {
    const duration shortest =
        std::min(install.chosen.scratch_retention, session_retention_of(install).value_or(duration::max()));
    return std::clamp<duration>(shortest / 4, std::chrono::seconds(1), std::chrono::hours(1));
}

}  // namespace sandboxclaim
