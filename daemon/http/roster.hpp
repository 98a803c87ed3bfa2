#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

namespace sandboxclaim::http {

class connection;

/// Knows which connections can make way when the server is short of memory or of places: those with no call under way.
class roster {
public:
    /// Where one connection stands.
    struct entry {
        std::uint64_t number{};
        std::size_t bytes{};
        /// Orders those that are between calls; zero during one.
        std::uint64_t spare_since{};
    };

    entry enter() { return {++count_}; }

    /// How much of its unfinished requests a connection holds.
    void set_bytes(connection& holder, entry& place, std::size_t bytes) {
        if (bytes == place.bytes) return;
        by_bytes_.erase({place.bytes, place.number});
        total_bytes_ = total_bytes_ - place.bytes + bytes;
        place.bytes = bytes;
        if (bytes > 0) by_bytes_[{bytes, place.number}] = &holder;
    }

    void set_spare(connection& holder, entry& place, bool spare) {
        by_age_.erase(std::exchange(place.spare_since, spare ? ++count_ : 0));
        if (spare) by_age_[place.spare_since] = &holder;
    }

    /// Null while they hold at most `budget` together.
    connection* largest_over(std::size_t budget) const {
        return total_bytes_ > budget ? by_bytes_.rbegin()->second : nullptr;
    }
    connection* longest_spare() const { return by_age_.empty() ? nullptr : by_age_.begin()->second; }

private:
    std::map<std::pair<std::size_t, std::uint64_t>, connection*> by_bytes_;
    std::map<std::uint64_t, connection*> by_age_;
    std::size_t total_bytes_ = 0;
    std::uint64_t count_ = 0;
};

}  // namespace sandboxclaim::http
