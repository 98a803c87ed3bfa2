#include "os/process.hpp"
#include "support.hpp"

#include <sys/resource.h>

namespace sandboxclaim::test {

using namespace std::chrono_literals;

TEST_CASE("timers run in order, never inside the call and never once dropped") {
    net::event_loop loop;
    std::string ran;
    const instant due = loop.now() + 5ms;
    subscription dropped_when_due;
    const auto distant = loop.call_at(never, [&] { ran += "never "; });
    const auto soon = loop.call_at(due, [&] { ran += loop.now() >= due ? "soon" : "early"; });
    subscription past = loop.call_at(instant::min(), [&] {
        dropped_when_due.reset();
        past.reset();
        ran += "past ";
    });
    dropped_when_due = loop.call_at(loop.now() - 1s, [&] { ran += "dropped "; });
    CHECK(ran.empty());
    await(loop, [&] { return ran.size() > 5; });
    CHECK(ran == "past soon");
}

TEST_CASE("a program that hangs or floods is ended") {
    CHECK(os::output_of({"sh", "-c", "echo $HOME"}, {{"HOME", "here"}}, 60s) == "here\n");
    CHECK(error_of([] { os::output_of({"sleep", "600"}, {}, 10ms); }) == "sleep did not finish in time");
    CHECK(error_of([] { os::output_of({"yes"}, {}, 60s); }) == "yes wrote more than 1 MiB");
}

TEST_CASE("the descriptor limit is raised to the hard limit") {
    rlimit limit{};
    REQUIRE(::getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 256;
    REQUIRE(::setrlimit(RLIMIT_NOFILE, &limit) == 0);
    os::raise_descriptor_limit();
    REQUIRE(::getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(limit.rlim_cur == limit.rlim_max);
}

TEST_CASE("addresses are HOST:PORT, and few are loopback") {
    CHECK(net::parse_endpoint("localhost:0") == net::endpoint{"localhost", 0});
    CHECK(net::parse_endpoint("[::1]:65535") == net::endpoint{"::1", 65535});
    CHECK(net::parse_endpoint(":8443") == net::endpoint{"0.0.0.0", 8443});
    for (const char* text : {"", "8443", "host", "host:", "host:65536", "host:-1", "host:1x", "::1:80", "http://a:1"}) {
        CHECK_FALSE(net::parse_endpoint(text));
    }
    for (const char* host : {"localhost", "127.0.0.1", "127.9.9.9", "::1"}) CHECK(net::is_loopback(host));
    for (const char* host : {"0.0.0.0", "::", "192.0.2.1", "127.0.0.1.test", ""}) CHECK_FALSE(net::is_loopback(host));
}

}  // namespace sandboxclaim::test
