#pragma once

#include <sandboxclaim/testing/simulation/options.hpp>
#include <sandboxclaim/testing/test_bed.hpp>

#include <malloc.h>

#include <chrono>
#include <stdexcept>

/// Measures the engine with many claims on the in-memory cluster.
namespace sandboxclaim::soak {

template <class Work>
double microseconds_of(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline double kibibytes_in_use() {
    const auto heap = ::mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd) / 1024;
}

inline void acquire_all(testing::test_bed& bed, int first, int end) {
    constexpr int at_once = 32;
    for (int next = first; next < end;) {
        std::vector<std::shared_ptr<testing::open_call>> calls;
        for (; next < end && std::ssize(calls) < at_once; ++next) {
            calls.push_back(bed.call(
                {"team", "ant-facade"}, "acquire",
                {{"agentRuntime", "ant"}, {"sessionId", fmt::format("session-{}", next)}, {"handle", "code/default"}}));
        }
        bed.clock.advance();
        bed.server.compact();
        for (const auto& call : calls) {
            const api_reply reply = call->reply.value_or(api_reply{});
            if (reply.status != 200) throw std::runtime_error("an acquire failed: " + reply.body);
        }
    }
}

inline void measure_scale(int claims) {
    testing::test_bed bed;
    const auto edit = [&](resource type, const char* name, const json::object& spec) {
        bed.server.handle({verb::patch, {type, "team", name}, {{"spec", spec}}});
        bed.clock.advance();
    };
    for (const json::object& object : testing::sample_objects()) bed.server.apply(object);
    for (const char* name : {"std", "bare"})
        edit(resource::sandbox_class, name, {{"warm", nullptr}, {"workload", "Pod"}});
    edit(resource::runtime, "ant", {{"sandbox", json::object{{"maxConcurrent", claims}}}});
    bed.node.start_time = duration::zero();
    bed.start();
    bed.clock.advance();

    const int tenth = claims / 10;
    const auto report = [](const char* title, double figure) { fmt::print("{:56}{:10.1f}\n", title, figure); };
    fmt::print("{} claims with bare pods, on the in-memory cluster\n", claims);
    report("acquire with the cluster's own work, first tenth, us",
           microseconds_of([&] { acquire_all(bed, 0, tenth); }) / tenth);
    acquire_all(bed, tenth, claims - tenth);
    report("  last tenth", microseconds_of([&] { acquire_all(bed, claims - tenth, claims); }) / tenth);

    // Every claim reads its runtime.
    const auto wake_all = [&] {
        edit(resource::runtime, "ant", {{"sandbox", json::object{{"maxConcurrent", claims + 1}}}});
    };
    report("one reconcile with its unpacking, us", microseconds_of(wake_all) / claims);

    const double with_engine = kibibytes_in_use();
    bed.daemon.reset();
    report("the engine's heap for each sandbox, KiB", (with_engine - kibibytes_in_use()) / claims);
    const auto restart = [&] {
        bed.start();
        bed.clock.advance();
    };
    report("a restart that reconciles them all, us for each", microseconds_of(restart) / claims);
}

}  // namespace sandboxclaim::soak
