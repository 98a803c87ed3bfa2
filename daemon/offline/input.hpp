#pragma once

#include "cli/commands.hpp"

#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/testing/offline/inventory.hpp>

#include <CLI/CLI.hpp>

#include <iosfwd>
#include <string>
#include <vector>

/// What the three commands share: their files and flags, and how they show a finding.
namespace sandboxclaim::offline {

using cli::counted;

struct input_flags {
    std::vector<std::string> paths;
    std::string namespace_ = "default";
    std::string mount_roles = "[]";
    settings install;
    std::string output;
};

/// The first of `outputs` is the default.
void add_input_flags(CLI::App& command, input_flags& flags, const std::vector<std::string>& outputs);

struct input {
    settings install;
    inventory objects;
    std::vector<document> scenarios{};
    /// Of files that are not YAML or JSON.
    std::vector<finding> unparsed{};
    /// Every file, in the order read.
    std::vector<std::string> files{};

    /// Those of the parser and the API server, and with `and_daemon` the rest, in the order of the files.
    std::vector<finding> findings(bool and_daemon) const;
};

/// Throws `config_error` for a wrong flag, or a file that cannot be read.
input read_input(const input_flags& flags);

json::array findings_as_json(const std::vector<finding>& findings);
void print_findings(std::ostream& out, const std::vector<finding>& findings);

}  // namespace sandboxclaim::offline
