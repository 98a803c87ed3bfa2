#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/model/stored.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The decisions of sync-back, which every volume adapter shares.
namespace sandboxclaim {

inline constexpr std::size_t versions_kept = 10;

struct tree_limits {
    std::int64_t bytes = std::int64_t{64} << 30;
    /// Files, directories and links.
    std::int64_t entries = 2'000'000;
    std::size_t depth = 256;
    std::size_t path_bytes = 4096;
};

/// A crash may have come between moving HEAD and recording it.
inline baseline caught_up(baseline known, const std::string& head) {
    if (!known.last.empty() && known.last == head) {
        known.base = known.last;
        known.base_digest = known.last_digest;
        known.conflict = false;
    }
    return known;
}

/// HEAD moves only if nobody else has moved it since this directory last saw it.
inline bool may_become_head(const baseline& known, const std::string& version, const std::string& head) {
    return head.empty() || head == version || head == caught_up(known, head).base;
}

/// What becomes of a conflict is a person's choice, which a promotion that nobody asked for must not undo.
inline bool is_stored_conflict(const baseline& known, const std::string& digest) {
    return known.conflict && digest == known.last_digest;
}

/// Whether a session workspace is behind HEAD, and holds nothing that is still to be promoted or resolved.
inline bool is_outdated(const baseline& known, const std::string& digest, const std::string& head, bool last_exists) {
    if (head.empty() || digest.empty()) return false;
    return (head != known.base && digest == known.base_digest) || (is_stored_conflict(known, digest) && !last_exists);
}

/// All but the newest. HEAD stays, and so does a conflict or a version that someone else stored.
inline std::vector<std::string> versions_to_collect(std::vector<version_record> versions, const std::string& head) {
    std::erase_if(versions, [](const version_record& one) { return one.conflict || one.sequence == 0; });
    std::ranges::sort(versions, std::greater(), &version_record::sequence);
    std::vector<std::string> collected;
    for (std::size_t at = versions_kept; at < versions.size(); ++at) {
        if (versions[at].version != head) collected.push_back(versions[at].version);
    }
    return collected;
}

/// Judges a symbolic link at `path` in a tree. Nothing means that it leads out. Otherwise it stays inside as long as
/// each path returned is a real directory: `..` after a link goes up from wherever that link leads.
inline std::optional<std::vector<std::string>> conditions_to_stay_inside(std::string_view path, std::string_view link) {
    if (link.starts_with('/')) return std::nullopt;
    std::vector<std::string_view> place = segments_of(path);
    place.pop_back();
    std::size_t known_real = place.size();
    std::vector<std::string> conditions;
    for (const std::string_view step : segments_of(link)) {
        if (step.empty() || step == ".") continue;
        if (step != "..") {
            place.push_back(step);
            continue;
        }
        if (place.empty()) return std::nullopt;
        if (place.size() > known_real) conditions.push_back(fmt::format("{}", fmt::join(place, "/")));
        place.pop_back();
        known_real = place.size();
    }
    return conditions;
}

}  // namespace sandboxclaim
