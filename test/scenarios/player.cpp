// Each `.txt` file here holds scenarios and what they print. `= name` starts one on a fresh cluster, `$` runs a
// command and lets it settle, and `&` runs one without letting anything else happen.
// With REWRITE_SCENARIOS set, the files are rewritten from what happens; read the diff before committing it.

#include "stage.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>

namespace sandboxclaim::test {
namespace {

struct scenario {
    std::string name;
    std::vector<std::string> lines;
};

std::vector<scenario> read_scenarios(const std::filesystem::path& path) {
    std::vector<scenario> scenarios;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with("= ")) scenarios.push_back({line.substr(2), {}});
        scenarios.at(scenarios.size() - 1).lines.push_back(line);
    }
    return scenarios;
}

std::string play(const scenario& script) {
    stage played;
    std::string transcript;
    for (const std::string& line : script.lines) {
        const bool command = line.starts_with("$ ") || line.starts_with("& ");
        if (command || line.empty() || line.starts_with("= ") || line.starts_with("# ")) transcript += line + "\n";
        if (command) transcript += played.run(line.substr(2), line.front() == '$');
    }
    return transcript;
}

void check_file(const std::string& name) {
    const std::filesystem::path path = SOURCE_ROOT "/test/scenarios/" + name + ".txt";
    const std::vector<scenario> scenarios = read_scenarios(path);
    REQUIRE_FALSE(scenarios.empty());
    std::string whole;
    for (const scenario& script : scenarios) {
        const std::string transcript = play(script);
        const std::string recorded = fmt::format("{}\n", fmt::join(script.lines, "\n"));
        CHECK_MESSAGE((transcript == recorded), "recorded:\n", recorded, "\nplayed:\n", transcript);
        whole += transcript;
    }
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the tests have one thread.
    if (std::getenv("REWRITE_SCENARIOS")) std::ofstream(path) << whole;
}

// clang-format off
TEST_CASE("scenarios: acquire") { check_file("acquire"); }
TEST_CASE("scenarios: callers") { check_file("callers"); }
TEST_CASE("scenarios: connections") { check_file("connections"); }
TEST_CASE("scenarios: enrolment") { check_file("enrolment"); }
TEST_CASE("scenarios: sessions") { check_file("sessions"); }
TEST_CASE("scenarios: upstream") { check_file("upstream"); }
TEST_CASE("scenarios: failures") { check_file("failures"); }
TEST_CASE("scenarios: faults") { check_file("faults"); }
TEST_CASE("scenarios: limits") { check_file("limits"); }
TEST_CASE("scenarios: endings") { check_file("endings"); }
TEST_CASE("scenarios: mounts") { check_file("mounts"); }
TEST_CASE("scenarios: provenance") { check_file("provenance"); }
TEST_CASE("scenarios: sweeping") { check_file("sweeping"); }
TEST_CASE("scenarios: sync") { check_file("sync"); }
TEST_CASE("scenarios: objects") { check_file("objects"); }
TEST_CASE("scenarios: reaping") { check_file("reaping"); }
TEST_CASE("scenarios: release") { check_file("release"); }
TEST_CASE("scenarios: replicas") { check_file("replicas"); }
TEST_CASE("scenarios: pods") { check_file("pods"); }
TEST_CASE("scenarios: spares") { check_file("spares"); }
TEST_CASE("scenarios: staleness") { check_file("staleness"); }
// clang-format on

}  // namespace
}  // namespace sandboxclaim::test
