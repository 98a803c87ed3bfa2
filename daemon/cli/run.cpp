#include "cli/run.hpp"

#include "cli/commands.hpp"
#include "offline/commands.hpp"
#include "os/config_error.hpp"
#include "proxy/commands.hpp"
#include "step/commands.hpp"
#include "workspace/commands.hpp"

#include <unistd.h>

#include <iostream>

namespace sandboxclaim::cli {
namespace {

constexpr int exit_success = 0;
constexpr int exit_failure = 1;
constexpr int exit_misuse = 2;

int parse_and_run(std::span<const char* const> arguments, const console& streams) {
    CLI::App program("Gives agents locked-down sandbox pods on Kubernetes.", "sandboxclaim");
    program.set_version_flag("--version", "sandboxclaim " SANDBOXCLAIM_VERSION);
    program.footer("Example:\n  sandboxclaim serve --kubeconfig ~/.kube/config --listen 127.0.0.1:8083");
    program.require_subcommand(0, 1);
    add_serve(program, streams);
    // A daemon would keep the other commands' pages in memory for as long as it runs.
    if (arguments.size() < 2 || std::string_view(arguments[1]) != "serve") {
        for (const auto add : {add_calls, offline::add_commands, add_explain, add_doctor, add_versions, add_drain,
                               add_token, workspace::add_commands, step::add_commands, proxy::add_commands,
                               add_session_fetch, add_volume_agent, add_probe})
            add(program, streams);
    }
    try {
        program.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::RuntimeError& chosen) {
        return chosen.get_exit_code();
    } catch (const CLI::ParseError& error) {
        return program.exit(error, streams.out, streams.err) == 0 ? exit_success : exit_misuse;
    }
    if (!program.get_subcommands().empty()) return exit_success;
    streams.err << program.help();
    return exit_misuse;
}

}  // namespace

int run(std::span<const char* const> arguments, std::ostream& out, std::ostream& err) {
    try {
        return parse_and_run(arguments, {out, err, &err == &std::cerr && ::isatty(STDERR_FILENO) == 1});
    } catch (const config_error& error) {
        err << "sandboxclaim: " << error.what() << '\n';
        return exit_misuse;
    } catch (const std::exception& error) {
        err << "sandboxclaim: " << error.what() << '\n';
        return exit_failure;
    }
}

}  // namespace sandboxclaim::cli
