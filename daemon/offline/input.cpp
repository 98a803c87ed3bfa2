#include "offline/input.hpp"

#include "cli/flags.hpp"
#include "cli/policy_flags.hpp"
#include "offline/crds.hpp"
#include "offline/files.hpp"
#include "offline/yaml.hpp"
#include "os/config_error.hpp"
#include "proxy/suffixes.hpp"

#include <sandboxclaim/testing/connected_install.hpp>
#include <sandboxclaim/testing/offline/review.hpp>
#include <sandboxclaim/testing/offline/scenario.hpp>

#include <array>
#include <filesystem>
#include <ostream>
#include <set>

namespace sandboxclaim::offline {
namespace {

void read_into(input& into, const std::string& path) {
    const std::string& name = into.files.emplace_back(file_name_of(path));
    try {
        for (document& one : read_documents(path)) {
            if (is_scenario(one)) {
                into.scenarios.push_back(std::move(one));
            } else {
                into.objects.add(std::move(one));
            }
        }
    } catch (const yaml_error& error) {
        into.unparsed.push_back({.file = name, .line = error.line, .cause = error.what(), .by = objector::parser});
    }
}

}  // namespace

void add_input_flags(CLI::App& command, input_flags& flags, const std::vector<std::string>& outputs) {
    flags.output = outputs.front();
    command.add_option("FILE", flags.paths, "YAML or JSON; a directory of them; or - for standard input")
        ->type_name("")
        ->required();
    command.add_option("-n,--namespace", flags.namespace_, "For objects that name none")
        ->type_name("NAME")
        ->check(cli::namespace_problem)
        ->capture_default_str();
    command.add_option("-o,--output", flags.output, "What to print")
        ->type_name("FORMAT")
        ->check(CLI::IsMember(outputs))
        ->capture_default_str();
    command.add_option("--sandbox-mount-roles", flags.mount_roles, "As serve has it")->type_name("JSON");
    command.add_option("--allow-egress-namespace", flags.install.egress_namespaces, "As serve has it")
        ->type_name("NAME")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(cli::namespace_problem);
    command.add_flag("--workspace-content-scoped", flags.install.content_scoped, "As serve has it");
}

input read_input(const input_flags& flags) {
    input made{testing::with_connections(flags.install, &proxy::public_suffixes()),
               inventory(schema_of_kind, flags.namespace_)};
    made.install.mount_roles = cli::mount_roles_of(flags.mount_roles);
    std::set<std::filesystem::path> seen;
    try {
        for (const std::string& argument : flags.paths) {
            for (const std::string& path : files_at(argument)) {
                if (seen.insert(std::filesystem::absolute(path).lexically_normal()).second) read_into(made, path);
            }
        }
    } catch (const std::system_error& error) {
        throw config_error(error.what());
    }
    return made;
}

std::vector<finding> input::findings(bool and_daemon) const {
    // What a broken file holds would seem to be missing.
    std::vector<finding> found = and_daemon && unparsed.empty() ? check(objects, install) : objects.findings();
    found.insert(found.end(), unparsed.begin(), unparsed.end());
    map_of<std::size_t> ranks;
    for (const std::string& file : files) ranks.emplace(file, ranks.size());
    const auto place_of = [&](const finding& one) {
        return std::tie(ranks.at(one.file), one.line, one.field, one.cause);
    };
    std::ranges::sort(found, {}, place_of);
    return found;
}

json::array findings_as_json(const std::vector<finding>& findings) {
    static constexpr auto objectors =
        std::to_array<std::string_view>({"parser", "apiServer", "daemon", "spelling", "scenario", "note"});
    json::array list;
    for (const finding& one : findings) {
        list.emplace_back(json::object{{"file", one.file},
                                       {"line", one.line},
                                       {"object", one.object},
                                       {"field", one.field},
                                       {"cause", one.cause},
                                       {"by", objectors.at(static_cast<std::size_t>(one.by))}});
    }
    return list;
}

void print_findings(std::ostream& out, const std::vector<finding>& findings) {
    for (const finding& one : findings) out << finding_text(one) + '\n';
}

}  // namespace sandboxclaim::offline
