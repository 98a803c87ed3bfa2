#include "volume/right_of_way.hpp"

#include <doctest/doctest.h>

namespace sandboxclaim::test {

TEST_CASE("file work stands back for one caller at a time, and for at most half of the time") {
    using volume::right_of_way;
    constexpr auto longest = right_of_way::longest;
    const auto way = std::make_shared<right_of_way>();
    const auto start = right_of_way::clock::now() - std::chrono::seconds(1);
    subscription first = way->take(start);
    CHECK(way->is_taken(start + longest / 2));
    CHECK_FALSE(way->is_taken(start + longest));
    CHECK_FALSE(way->take(start + longest * 3 / 2));

    const auto later = start + std::chrono::hours(1);
    subscription second = way->take(later);
    first.reset();
    CHECK(way->is_taken(later));
    second.reset();
    CHECK_FALSE(way->is_taken(later));
}

}  // namespace sandboxclaim::test
