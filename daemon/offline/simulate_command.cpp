#include "offline/commands.hpp"
#include "offline/input.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/testing/offline/player.hpp>
#include <sandboxclaim/testing/offline/scenario_reader.hpp>

#include <array>
#include <map>
#include <ostream>

namespace sandboxclaim::offline {
namespace {

/// Each claim is weighed against the rest of its session.
void check_session_sizes(const inventory& given) {
    constexpr int most_claims = 32;
    std::map<std::string, int> sizes;
    for (const given_ptr& one : given.of_kind(resource::claim)) {
        const auto& claim = one->as<sandbox_claim>();
        if (++sizes[session_lock(claim.runtime_key(), claim.spec.session_id)] <= most_claims) continue;
        throw config_error(fmt::format("session {} is given over {} claims, the most that are played",
                                       printable(claim.spec.session_id), most_claims));
    }
}

/// A claim that the daemon fails may be what a scenario is about, so only the API server's findings stop it.
std::vector<scenario> playable_scenarios(input& read, std::ostream& err) {
    const std::vector<finding> findings = read.findings(false);
    print_findings(err, findings);
    if (!read.unparsed.empty()) throw config_error("a file cannot be read, so nothing is played");
    if (!findings.empty()) throw std::runtime_error(counted(findings.size(), "finding") + ", so nothing is played");
    if (read.scenarios.empty()) throw config_error("the files hold no document with kind: Scenario and no apiVersion");

    check_session_sizes(read.objects);
    scenario_reader reader(read.objects);
    std::vector<scenario> scenarios;
    scenarios.reserve(read.scenarios.size());
    for (document& one : read.scenarios) scenarios.push_back(reader.read(std::move(one)));
    print_findings(err, reader.findings);
    if (!reader.findings.empty()) throw config_error("a scenario is wrong, so nothing is played");
    return scenarios;
}

void print_timeline(std::ostream& out, const scenario& script, const playback& played) {
    static constexpr auto marks = std::to_array<std::string_view>({"> ", "  ", "  ok: ", "  UNMET: "});
    out << script.name << '\n';
    for (const moment& one : played.moments) {
        out << fmt::format("{:>10}  {}{}\n", format_go_duration(std::chrono::round<std::chrono::milliseconds>(one.at)),
                           marks.at(static_cast<std::size_t>(one.kind)), one.text);
    }
    out << '\n';
}

void run_simulate(const input_flags& flags, const cli::console& streams) {
    input read = read_input(flags);
    const std::vector<scenario> scenarios = playable_scenarios(read, streams.err);
    std::vector<finding> unmet;
    std::size_t expectations = 0;
    json::array reports;
    for (const scenario& script : scenarios) {
        const playback played = player(read.objects, read.install, script).play();
        unmet.insert(unmet.end(), played.unmet.begin(), played.unmet.end());
        expectations += played.expectations;
        if (flags.output == "text") print_timeline(streams.out, script, played);
        reports.emplace_back(json::object{
            {"name", script.name}, {"timeline", encode(played.moments)}, {"unmet", findings_as_json(played.unmet)}});
    }
    if (flags.output == "json") {
        streams.out << json::object{{"scenarios", std::move(reports)}} << '\n';
    } else {
        print_findings(streams.out, unmet);
        if (unmet.empty())
            streams.out << fmt::format("{} met in {}\n", counted(expectations, "expectation"),
                                       counted(scenarios.size(), "scenario"));
    }
    if (!unmet.empty()) throw std::runtime_error(counted(unmet.size(), "unmet expectation"));
}

}  // namespace

void add_simulate(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<input_flags>();
    CLI::App& command =
        *program.add_subcommand("simulate", "Play scenarios of calls, time and faults against manifests");
    add_input_flags(command, *flags, {"text", "json"});
    command.footer(R"(Example:
  sandboxclaim simulate team.yaml scenario.yaml

  # scenario.yaml
  kind: Scenario
  steps:
    - acquire: alice
      expect: {reply: OK}
    - wait: 30m
    - expect: {session: alice, phase: Gone})");
    command.callback([flags, streams] { run_simulate(*flags, streams); });
}

}  // namespace sandboxclaim::offline
