#pragma once

#include <sandboxclaim/engine/fair_queue.hpp>
#include <sandboxclaim/engine/store.hpp>

#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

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

}  // namespace sandboxclaim
