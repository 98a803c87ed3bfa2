#pragma once

#include <CLI/CLI.hpp>

#include <iosfwd>

namespace sandboxclaim::cli {

struct console {
    std::ostream& out;
    std::ostream& err;
    bool err_is_terminal;
};

// Each adds one subcommand, whose callback throws `config_error` for misuse and any other exception for failure.

void add_serve(CLI::App& program, const console& streams);
void add_token(CLI::App& program, const console& streams);
void add_versions(CLI::App& program, const console& streams);

}  // namespace sandboxclaim::cli
