#pragma once

#include <CLI/CLI.hpp>

#include <algorithm>
#include <iosfwd>
#include <string>

namespace sandboxclaim::cli {

struct console {
    std::ostream& out;
    std::ostream& err;
    bool err_is_terminal;
};

/// Others' text, fit for a terminal.
inline std::string one_line(std::string text) {
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    return text;
}

/// `1 finding`, `2 findings`.
inline std::string counted(std::size_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

// Each adds subcommands, whose callbacks throw `config_error` for misuse and any other exception for failure.

void add_calls(CLI::App& program, const console& streams);
void add_doctor(CLI::App& program, const console& streams);
void add_drain(CLI::App& program, const console& streams);
void add_explain(CLI::App& program, const console& streams);
void add_probe(CLI::App& program, const console& streams);
void add_serve(CLI::App& program, const console& streams);
void add_session_fetch(CLI::App& program, const console& streams);
void add_token(CLI::App& program, const console& streams);
void add_versions(CLI::App& program, const console& streams);
void add_volume_agent(CLI::App& program, const console& streams);

}  // namespace sandboxclaim::cli
