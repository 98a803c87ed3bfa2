#pragma once

#include <sandboxclaim/core/time.hpp>

#include <cstddef>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>

namespace sandboxclaim {

/// Values that are good until some time. When it is full, the oldest key makes way.
template <class T>
class recent {
public:
    explicit recent(std::size_t capacity) : capacity_(capacity) {}

    const T* find(const std::string& key, instant now) const {
        const auto found = entries_.find(key);
        return found != entries_.end() && now < found->second.until ? &found->second.value : nullptr;
    }

    void put(const std::string& key, T value, instant until, instant now) {
        while (!order_.empty() && (order_.size() >= capacity_ || entries_.at(*order_.front()).until <= now)) {
            entries_.erase(entries_.find(*order_.front()));
            order_.pop_front();
        }
        const auto [at, added] = entries_.insert_or_assign(key, entry{std::move(value), until});
        if (added) order_.push_back(&at->first);
    }

private:
    struct entry {
        T value;
        instant until;
    };

    std::size_t capacity_;
    std::unordered_map<std::string, entry> entries_;
    std::deque<const std::string*> order_;
};

}  // namespace sandboxclaim
