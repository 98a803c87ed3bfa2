// Runs a range of seeds of the simulation, and stops at the first that breaks a promise.

#include "scale.hpp"

#include <sandboxclaim/testing/simulation.hpp>

#include <CLI/CLI.hpp>

#include <iostream>

namespace sandboxclaim::soak {
namespace {

struct seed_range {
    std::uint64_t first = 1;
    std::uint64_t count = 1;
};

void add_up(json::object& sums, const std::map<std::string, int>& counts) {
    for (const auto& [name, count] : counts) sums[name] = (sums.contains(name) ? sums[name].as_int64() : 0) + count;
}

/// Prints one line of JSON, after the transcript if there is one.
int run_seeds(const seed_range& seeds, testing::simulation_options options) {
    json::object faults;
    json::object replies;
    json::object summary{{"seeds", 0}};
    for (std::uint64_t done = 0; done < seeds.count && !summary.contains("violation"); ++done) {
        options.seed = seeds.first + done;
        const testing::simulation_report report = testing::simulate(options);
        std::cout << report.transcript;
        add_up(faults, report.faults);
        add_up(replies, report.replies);
        summary["seeds"] = done + 1;
        if (!report.violation.empty()) summary.insert({{"seed", options.seed}, {"violation", report.violation}});
    }
    summary.insert({{"faults", faults}, {"replies", replies}});
    std::cout << summary << '\n';
    return summary.contains("violation") ? 1 : 0;
}

}  // namespace
}  // namespace sandboxclaim::soak

int main(int count, char** arguments) try {
    sandboxclaim::soak::seed_range seeds;
    sandboxclaim::testing::simulation_options options;
    CLI::App program;
    program.add_option("--first", seeds.first);
    program.add_option("--count", seeds.count);
    program.add_flag("--transcript", options.with_transcript);
    int claims = 0;
    program.add_option("--claims", claims)->check(CLI::Range(10, 1'000'000));
    CLI11_PARSE(program, count, arguments);
    if (claims > 0) {
        sandboxclaim::soak::measure_scale(claims);
        return 0;
    }
    return sandboxclaim::soak::run_seeds(seeds, options);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
