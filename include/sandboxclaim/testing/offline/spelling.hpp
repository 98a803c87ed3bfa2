#pragma once

#include <sandboxclaim/core/names.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim::offline {

/// `max_concurrent` and `MaxConcurrent` are both `MAXCONCURRENT`.
inline std::string bare_letters(std::string_view name) {
    std::string letters;
    for (const char c : name) {
        if (c != '_' && c != '-') letters += detail::to_upper(c);
    }
    return letters;
}

/// How many letters must be added, dropped, changed or swapped with a neighbour.
inline std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::vector<std::size_t>> cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
    for (std::size_t i = 0; i <= from.size(); ++i) {
        for (std::size_t j = 0; j <= to.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + change});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[from.size()][to.size()];
}

/// A name that is known to be wrong gets a bolder guess than one that may be someone else's.
enum class guess : std::uint8_t { cautious, bold };

/// The known name that `written` was probably meant to be; empty if none is close.
inline std::string_view likely_name(std::string_view written, const std::vector<std::string_view>& known, guess how) {
    const std::string letters = bare_letters(written);
    std::string_view best;
    std::size_t least = max_name_length;
    if (letters.size() > max_name_length) return best;
    for (const std::string_view name : known) {
        const std::string wanted = bare_letters(name);
        const auto [shorter, longer] = std::minmax({letters.size(), wanted.size()});
        const bool extends = shorter >= 3 && (letters.starts_with(wanted) || wanted.starts_with(letters));
        const std::size_t cautious = longer >= 9 ? 2 : 1;
        const std::size_t allowed =
            how == guess::bold ? std::max(cautious, extends ? longer : (longer + 1) / 3) : cautious;
        // Kubernetes says `storageClassName` where these kinds say `storageClass`.
        const bool suffixed = letters == wanted + "NAME" && wanted.size() >= 9;
        if (!suffixed && longer - shorter > allowed) continue;
        const std::size_t distance = suffixed ? 1 : edit_distance(letters, wanted);
        if (distance > allowed || distance >= least) continue;
        least = distance;
        best = name;
    }
    return best;
}

/// The end of a sentence about a wrong name: the likely one, or else all of them if they are few.
inline std::string advice_on(std::string_view written, const std::vector<std::string_view>& known) {
    constexpr std::size_t most_listed = 16;
    const std::string_view likely = likely_name(written, known, guess::bold);
    if (!likely.empty()) return fmt::format("; did you mean {}?", likely);
    return known.empty() || known.size() > most_listed ? ""
                                                       : fmt::format("; the choices are {}", fmt::join(known, ", "));
}

}  // namespace sandboxclaim::offline
