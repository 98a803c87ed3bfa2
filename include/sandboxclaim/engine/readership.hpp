#pragma once

#include <sandboxclaim/engine/topics.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

namespace sandboxclaim {

using task_id = std::uint64_t;

/// Which tasks read which topics. A sandbox has some sixteen such pairs, so they are kept in sorted runs: a tree's
/// node for each would take twice the memory.
class readership {
public:
    /// `held` is the task's own record of what it has here.
    void replace(task_id reader, std::vector<topic_hash>& held, std::vector<topic_hash> read) {
        std::ranges::sort(read);
        read.erase(std::ranges::unique(read).begin(), read.end());
        if (read == held) return;
        for (const topic_hash one : held) {
            if (!std::ranges::binary_search(read, one)) erase({one, reader});
        }
        for (const topic_hash one : read) {
            if (!std::ranges::binary_search(held, one)) insert({one, reader});
        }
        held = std::move(read);
        held.shrink_to_fit();
    }

    /// In the order that the tasks were made.
    std::vector<task_id> readers_of(topic_hash wanted) const {
        std::vector<task_id> readers;
        for (auto at = std::prev(runs_.upper_bound({wanted, 0})); at != runs_.end() && at->first.first <= wanted;
             ++at) {
            for (const reading& one : std::ranges::equal_range(at->second, wanted, {}, &reading::first))
                readers.push_back(one.second);
        }
        return readers;
    }

private:
    using reading = std::pair<topic_hash, task_id>;
    static constexpr std::ptrdiff_t longest_run = 32;

    void insert(const reading& added) {
        std::vector<reading>& run = std::prev(runs_.upper_bound(added))->second;
        run.insert(std::ranges::lower_bound(run, added), added);
        if (std::ssize(run) < longest_run) return;
        const auto middle = run.begin() + (longest_run / 2);
        runs_.try_emplace(*middle, middle, run.end());
        run.erase(middle, run.end());
        run.shrink_to_fit();
    }

    void erase(const reading& gone) {
        const auto at = std::prev(runs_.upper_bound(gone));
        std::erase(at->second, gone);
        if (at->second.empty() && at != runs_.begin()) runs_.erase(at);
    }

    /// By the least pair that each may hold. The first run always stays.
    std::map<reading, std::vector<reading>> runs_{{reading{}, {}}};
};

}  // namespace sandboxclaim
