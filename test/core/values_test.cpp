#include "../support/property.hpp"

#include <sandboxclaim/core/go_duration.hpp>
#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/core/quantity.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

using namespace std::chrono_literals;

TEST_CASE("durations are read as Go reads them") {
    const std::vector<std::pair<std::string, duration>> sound{{"0", 0s},
                                                              {"-0", 0s},
                                                              {"90s", 90s},
                                                              {"+15m", 15min},
                                                              {"-2h", -2h},
                                                              {"1h30m10s", 5410s},
                                                              {"1.5h", 90min},
                                                              {".25s", 250ms},
                                                              {"3.s", 3s},
                                                              {"7us", 7us},
                                                              {"7\u00b5s", 7us},
                                                              {"7\u03bcs", 7us},
                                                              {"2500ns", 2us},
                                                              {"10s10s", 20s},
                                                              {"0.6666666666666666666m", 40s},
                                                              {"0.50000000000000000000000001m", 30s},
                                                              {"9223372036854775807ns", 9223372036854775us},
                                                              {"-9223372036854775808ns", -9223372036854775us}};
    for (const auto& row : sound) CHECK_MESSAGE((parse_go_duration(row.first) == row.second), row.first);
    for (const std::string text : {"", "5", "00", "s", ".s", "-", "1d", "1 s", "1S", "1s ", "1h-5m", "1e3s", "1..2s",
                                   "9223372036854775808ns", "2562048h", "99999999999999999999s", "2562047h1h"}) {
        CHECK_MESSAGE(!parse_go_duration(text), text);
    }
}

TEST_CASE("a duration reads back as it was written") {
    CHECK(format_go_duration(165s) == "2m45s");
    CHECK(format_go_duration(1h) == "1h");
    CHECK(format_go_duration(0s) == "0s");
    CHECK(format_go_duration(-250ms) == "-0.25s");
    test::check_property(500, [](std::int64_t any) {
        const duration length(any / 1000);
        RC_ASSERT(parse_go_duration(format_go_duration(length)) == length);
    });
}

TEST_CASE("quantities keep their text and know their sign") {
    const auto sign_of = [](const std::string& text) {
        const auto parsed = quantity::parse(text);
        if (!parsed || parsed->text() != text) return std::string("refused");
        return std::string(parsed->is_positive() ? "positive" : "not positive");
    };
    for (const std::string text : {"1", "500m", "4Gi", "1.5Gi", ".5", "2.", "+3k", "1e3", "1E-9", "1E", "7n"}) {
        CHECK_MESSAGE(sign_of(text) == "positive", text);
    }
    for (const std::string text : {"0", "0.00Gi", "-1", "0e9"}) CHECK_MESSAGE(sign_of(text) == "not positive", text);
    for (const std::string text : {"", "Gi", "1K", "1gi", "1 Gi", "1e", "1e1.5", "1GiB", "--1", "1.2.3"}) {
        CHECK_MESSAGE(sign_of(text) == "refused", text);
    }
}

TEST_CASE("times are read with any offset, and written in UTC") {
    const instant noon = std::chrono::sys_days(2028y / 2 / 29) + 12h;
    CHECK(format_rfc3339(noon + 999ms) == "2028-02-29T12:00:00Z");
    for (const std::string text : {"2028-02-29T12:00:00Z", "2028-02-29T12:00:00.75Z", "2028-02-29T13:30:00+01:30"}) {
        CHECK_MESSAGE((parse_rfc3339(text) == noon), text);
    }
    for (const std::string text : {"", "2027-02-29T12:00:00Z", "2028-02-29T24:00:00Z", "2028-02-29T12:00:00"}) {
        CHECK_MESSAGE(!parse_rfc3339(text), text);
    }
}

TEST_CASE("a handle is two DNS labels") {
    const std::string longest(63, 'a');
    CHECK(is_handle("code/default"));
    CHECK(is_handle(longest + "/" + longest));
    for (const std::string text : {"", "code", "code/", "/x", "a/b/c", "Code/x", "a_b/x", "-a/x", "a/..", "a/x\n"}) {
        CHECK_MESSAGE(!is_handle(text), text);
    }
    CHECK_FALSE(is_handle(longest + "a/x"));
}

TEST_CASE("every runtime name gives a valid label and a valid Service name") {
    CHECK(claim_name_prefix("my-agent") == "my-agent-sbx-");
    CHECK(claim_name_prefix("7.eleven") == "a7-eleven-sbx-");
    CHECK(label_value_of("my.agent") == "my.agent");
    CHECK(label_value_of(std::string(252, 'a') + "b") != label_value_of(std::string(252, 'a') + "c"));
    test::check_property(500, [] {
        const auto piece = rc::gen::element<std::string>("a", "7", "a-b", "x.y", "q--9", "longer-word");
        std::string name = *piece;
        for (const std::string& more : *rc::gen::container<std::vector<std::string>>(piece)) {
            if (name.size() + more.size() <= max_name_length) name += more;
        }
        RC_ASSERT(is_object_name(name));
        RC_ASSERT(is_label_value(label_value_of(name)));
        RC_ASSERT(is_service_name(sandbox_name_of(claim_name_prefix(name) + "7k2qp")));
    });
}

TEST_CASE("fingerprints are the same in every build") {
    CHECK(fingerprint("") == "cbf29ce484222325");
    CHECK(fingerprint("a") == "af63dc4c8601ec8c");
}

TEST_CASE("text is cut between characters") {
    CHECK(abridge("short", 5) == "short");
    CHECK(abridge("a\u00e9\u00e9\u00e9\u00e9", 7) == "a\u00e9...");
}

}  // namespace
}  // namespace sandboxclaim
