#include <sandboxclaim/testing/simulation.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::testing {
namespace {

TEST_CASE("simulation: a fixed set of seeds breaks no promise, and meets every kind of fault") {
    std::set<std::string> faults;
    std::set<std::string> replies;
    for (std::uint64_t seed = 1; seed <= 12; ++seed) {
        const simulation_report report = simulate({.seed = seed});
        CHECK_MESSAGE(report.violation.empty(), report.violation, "; to replay it: ./dev soak --seed ", seed);
        for (const auto& [kind, count] : report.faults) faults.insert(kind);
        for (const auto& [reply, count] : report.replies) replies.insert(reply);
    }
    CHECK(
        fmt::format("{}", fmt::join(faults, ", ")) ==
        "410, 429, 5xx, clock offset, conflict, crash, delayed watch, dropped watch, full disk, lost reply, partition, "
        "pause, pod death, restart, slow disk, slow requests, stalled watch, user creates, user deletes, user edits");
    for (const char* wanted :
         {"acquire 200", "touch 204", "sync 200", "release 204", "enrol 201", "store 204", "store 409", "fetch 200"})
        CHECK_MESSAGE(replies.contains(wanted), wanted);
}

TEST_CASE("simulation: a seed replays exactly, and a promise of the user's own ends the transcript") {
    simulation_options options{.seed = 99, .replicas = 2, .with_transcript = true};
    options.check = [](const memory_server& server, const change& /*made*/) {
        return server.all<api_object>(resource::deployment).size() > 2 ? "three sandboxes at once" : "";
    };
    const simulation_report report = simulate(options);
    CHECK(report.violation == "three sandboxes at once");
    CHECK(report.transcript.ends_with("VIOLATION three sandboxes at once\n"));
    CHECK(report.transcript.find("r1.1: leading") != report.transcript.find("r2.1: leading"));
    CHECK((simulate(options).transcript == report.transcript));
    options.with_transcript = false;
    CHECK((simulate(options).replies == report.replies));
}

TEST_CASE("simulation: objects that give the agents nothing to ask for are refused") {
    CHECK_THROWS_WITH(simulate({.objects = {}}), "no AgentRuntime has sandboxes enabled and declared");
}

}  // namespace
}  // namespace sandboxclaim::testing
