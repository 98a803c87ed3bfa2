#include "cli/run.hpp"

#include "cli/commands.hpp"
#include "os/config_error.hpp"

namespace sandboxclaim::cli {
namespace {

constexpr int exit_success = 0;
constexpr int exit_failure = 1;
constexpr int exit_misuse = 2;

}  // namespace

int run(std::span<const char* const> arguments, std::ostream& out, std::ostream& err) {
    CLI::App program("Gives agents locked-down sandbox pods on Kubernetes.", "sandboxclaim");
    program.set_version_flag("--version", "sandboxclaim " SANDBOXCLAIM_VERSION);
    program.footer("Example:\n  sandboxclaim serve --kubeconfig ~/.kube/config --listen 127.0.0.1:8083");
    program.require_subcommand(0, 1);
    add_serve(program, {out, err});

    try {
        program.parse(static_cast<int>(arguments.size()), arguments.data());
        if (!program.get_subcommands().empty()) return exit_success;
        err << program.help();
        return exit_misuse;
    } catch (const CLI::ParseError& error) {
        return program.exit(error, out, err) == 0 ? exit_success : exit_misuse;
    } catch (const config_error& error) {
        err << "sandboxclaim: " << error.what() << '\n';
        return exit_misuse;
    } catch (const std::exception& error) {
        err << "sandboxclaim: " << error.what() << '\n';
        return exit_failure;
    }
}

}  // namespace sandboxclaim::cli
