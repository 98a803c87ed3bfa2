#include "cli/durations.hpp"
#include "workspace/commands.hpp"
#include "workspace/smoke.hpp"
#include "workspace/target.hpp"

namespace sandboxclaim::workspace {
namespace {

struct smoke_flags : target_flags {
    smoke_options options;
};

void print_smoke(const smoke_flags& flags, std::ostream& out) {
    cli::live_cluster cluster(flags.kubeconfig);
    cli::checkup_report report(flags.output, out, std::string_view("controller").size());
    run_smoke(cluster, {resource::sandbox, flags.namespace_or(cluster.usual_namespace()), flags.name}, flags.options,
              report);
    report.finish();
}

}  // namespace

void add_smoke(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<smoke_flags>();
    smoke_options& options = flags->options;
    CLI::App& command = *program.add_subcommand("smoke", "Prove a workspace's boundary from inside its pod");
    flags->add_to(command)->required();
    command.add_flag("--no-refresh", options.no_refresh, "Call a drifted pod a fault, and do not replace it");
    command
        .add_option("--listener-image", options.listener_image, "With busybox, python3 or nc. Default: the workspace's")
        ->type_name("NAME");
    cli::add_duration(command, "--timeout", options.patience, "How long a pod may take to start");
    cli::add_duration(command, "--settle", options.settle, "How long the network plugin may take to block a new pod");
    command.footer("Example:\n  sandboxclaim smoke -n team-code coder");
    command.callback([flags, streams] { print_smoke(*flags, streams.out); });
}

}  // namespace sandboxclaim::workspace
