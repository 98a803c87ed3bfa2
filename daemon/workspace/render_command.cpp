#include "offline/yaml.hpp"
#include "workspace/commands.hpp"
#include "workspace/values.hpp"

#include <sandboxclaim/policy/standing_checks.hpp>
#include <sandboxclaim/render/standing.hpp>

#include <chrono>
#include <ostream>

namespace sandboxclaim::workspace {
namespace {

struct render_flags {
    std::vector<std::string> files;
    std::vector<std::string> assignments;
    std::vector<std::string> catalogs;
    std::string profile = "standard";
    std::string output = "yaml";
};

void print_workspace(const render_flags& flags, const cli::console& streams) {
    const auto profile = flags.profile == "step" ? standing::profile::step : standing::profile::standard;
    const standing::values given = read_values(profile, flags.files, flags.assignments);
    const instant now = std::chrono::floor<duration>(std::chrono::system_clock::now());
    const std::vector<std::string> faults = check_values(given, read_catalog(flags.catalogs), now);
    for (const std::string& fault : faults) streams.err << cli::one_line(fault) << '\n';
    if (!faults.empty()) throw std::runtime_error(cli::counted(faults.size(), "finding") + ", so nothing is rendered");

    const std::vector<json::object> made = render_workspace(given);
    if (flags.output == "json") {
        streams.out << json::object{{"apiVersion", "v1"},
                                    {"kind", "List"},
                                    {"items", json::array(made.begin(), made.end())}}
                    << '\n';
        return;
    }
    for (const json::object& object : made) streams.out << "---\n" << offline::write_yaml(object);
}

}  // namespace

void add_render(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<render_flags>();
    const std::string example =
        "Example:\n  sandboxclaim workspace render --profile step --set namespace.name=team-code,sandbox.id=coder";
    CLI::App& parent = *program.add_subcommand("workspace", "Make a standing workspace, which agent-sandbox runs");
    parent.require_subcommand(1)->footer(example);
    CLI::App& command = *parent.add_subcommand("render", "Print all its objects, for kubectl apply");
    const auto add_repeated = [&](const char* name, std::vector<std::string>& into, const char* type,
                                  const char* help) {
        command.add_option(name, into, help)->type_name(type)->allow_extra_args(false);
    };
    add_repeated("-f,--values", flags->files, "FILE", "Values as YAML or JSON; - is standard input. Repeatable");
    add_repeated("--set", flags->assignments, "NAME=VALUE", "As Helm has it, and wins over files. Repeatable");
    add_repeated("--catalog", flags->catalogs, "FILE", "The egress catalog, which external ranges need");
    command.add_option("--profile", flags->profile, "step has no token, DNS, RAG or external range")
        ->check(CLI::IsMember({"standard", "step"}))
        ->capture_default_str();
    command.add_option("-o,--output", flags->output)->check(CLI::IsMember({"yaml", "json"}))->capture_default_str();
    command.footer(example);
    command.callback([flags, streams] { print_workspace(*flags, streams); });
}

}  // namespace sandboxclaim::workspace
