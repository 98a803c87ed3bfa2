#include "offline/commands.hpp"
#include "offline/input.hpp"

#include <algorithm>
#include <iterator>
#include <ostream>

namespace sandboxclaim::offline {
namespace {

struct check_flags : input_flags {
    bool strict = false;
};

void run_check(const check_flags& flags, const cli::console& streams) {
    const input read = read_input(flags);
    std::vector<finding> all = read.findings(true);
    const std::size_t checked = read.objects.own_count();
    const std::size_t passed_over = read.objects.other_count() + read.scenarios.size();
    if (checked == 0 && all.empty())
        all.push_back({.cause = "the files hold no object of a kind that is checked", .by = objector::note});
    std::vector<finding> notes;
    std::vector<finding> findings;
    std::ranges::partition_copy(all, std::back_inserter(notes), std::back_inserter(findings),
                                [&](const finding& one) { return one.is_note() && !flags.strict; });

    const std::string summary =
        fmt::format("{} in {}{}", findings.empty() ? "no findings" : counted(findings.size(), "finding"),
                    counted(checked, "object"),
                    passed_over == 0 ? "" : fmt::format("; {} of other kinds passed over", passed_over));
    if (flags.output == "json") {
        streams.out << json::object{{"checked", checked},
                                    {"passedOver", passed_over},
                                    {"findings", findings_as_json(findings)},
                                    {"notes", findings_as_json(notes)}}
                    << '\n';
    } else {
        print_findings(streams.out, all);
        if (findings.empty()) streams.out << summary << '\n';
    }
    if (!findings.empty()) throw std::runtime_error(summary);
}

}  // namespace

void add_check(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<check_flags>();
    CLI::App& command = *program.add_subcommand("check", "Validate manifests as the API server and the daemon would");
    add_input_flags(command, *flags, {"text", "json"});
    command.add_flag("--strict", flags->strict,
                     "Count notes as findings, such as an object that is not among the files");
    command.footer("Example:\n  helm template sandboxclaim manifests/chart | sandboxclaim check - team.yaml");
    command.callback([flags, streams] { run_check(*flags, streams); });
}

}  // namespace sandboxclaim::offline
