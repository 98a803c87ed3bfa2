#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>

namespace sandboxclaim {

/// Whom a piece of work is for, usually a runtime.
using lane_id = std::size_t;

/// First in, first out within a lane. The lanes take turns, so a long one holds up no other.
template <class T>
class fair_queue {
public:
    bool empty() const { return turns_.empty(); }

    void push(lane_id lane, T item) {
        std::list<T>& line = lanes_[lane];
        if (line.empty()) turns_.push_back(lane);
        line.push_back(std::move(item));
    }

    T pop() {
        const auto line = lanes_.find(turns_.front());
        T item = std::move(line->second.front());
        line->second.pop_front();
        if (line->second.empty()) {
            lanes_.erase(line);
            turns_.pop_front();
        } else {
            turns_.splice(turns_.end(), turns_, turns_.begin());
        }
        return item;
    }

private:
    std::map<lane_id, std::list<T>> lanes_;
    std::list<lane_id> turns_;
};

}  // namespace sandboxclaim
