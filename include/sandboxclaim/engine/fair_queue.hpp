#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <utility>

namespace sandboxclaim {

/// Whom a piece of work is for, usually a runtime.
using lane_id = std::size_t;

/// Within a lane the lowest rank leaves first, and equals as they came. The lanes take turns, so a long one holds up no
/// other.
template <class T>
class fair_queue {
public:
    bool empty() const { return turns_.empty(); }

    void push(lane_id lane, T item, std::uint64_t rank = 0) {
        auto& line = lanes_[lane];
        if (line.empty()) turns_.push_back(lane);
        line.emplace_hint(line.end(), rank, std::move(item));
    }

    T pop() {
        const auto line = lanes_.find(turns_.front());
        T item = std::move(line->second.extract(line->second.begin()).mapped());
        if (line->second.empty()) {
            lanes_.erase(line);
            turns_.pop_front();
        } else {
            turns_.splice(turns_.end(), turns_, turns_.begin());
        }
        return item;
    }

private:
    std::map<lane_id, std::multimap<std::uint64_t, T>> lanes_;
    std::list<lane_id> turns_;
};

}  // namespace sandboxclaim
