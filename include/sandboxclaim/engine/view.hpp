#pragma once

#include <sandboxclaim/engine/fair_queue.hpp>
#include <sandboxclaim/engine/store.hpp>

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

using task_id = std::uint64_t;

inline lane_id lane_of(const object_key& runtime) {
    return hash_of(runtime);
}

/// Reads the store for one step of a task, and notes every topic that was read, found or not.
class view {
public:
    explicit view(const store& objects) : store_(objects) {}

    template <class T = api_object>
    const T* find(const object_key& key) {
        read_.push_back(hash_of(key));
        return store_.find<T>(key);
    }

    template <class T>
    std::vector<const T*> group(const std::string& name) {
        read_.push_back(hash_of(name));
        return store_.group<T>(name);
    }

    int count(const std::string& name) {
        note(name);
        return static_cast<int>(store_.group_size(name));
    }

    void note(const std::string& name) { read_.push_back(hash_of(name)); }

    /// For what informs a step without being worth another.
    const store& unnoted() const { return store_; }

    std::vector<topic_hash> topics_read() && { return std::move(read_); }

private:
    const store& store_;
    std::vector<topic_hash> read_;
};

/// Which tasks read which topics.
class readership {
public:
    /// `held` is the task's own record of what it has here.
    void replace(task_id reader, std::vector<topic_hash>& held, std::vector<topic_hash> read) {
        std::ranges::sort(read);
        for (const topic_hash one : held) {
            if (!std::ranges::binary_search(read, one)) pairs_.erase({one, reader});
        }
        for (const topic_hash one : read) {
            if (!std::ranges::binary_search(held, one)) pairs_.emplace(one, reader);
        }
        held = std::move(read);
    }

    /// In the order that the tasks were made.
    std::vector<task_id> readers_of(topic_hash wanted) const {
        std::vector<task_id> readers;
        for (auto at = pairs_.lower_bound({wanted, 0}); at != pairs_.end() && at->first == wanted; ++at) {
            readers.push_back(at->second);
        }
        return readers;
    }

private:
    std::set<std::pair<topic_hash, task_id>> pairs_;
};

}  // namespace sandboxclaim
