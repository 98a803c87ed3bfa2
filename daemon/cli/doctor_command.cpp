#include "cli/checkup_report.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "doctor/visit.hpp"

namespace sandboxclaim::cli {
namespace {

struct doctor_flags : versions_options {
    std::string image;
    std::string output = "text";
    bool no_pods = false;
};

void examine_install(const doctor_flags& flags, std::ostream& out) {
    live_cluster cluster(flags.kubeconfig);
    // So that a cluster out of reach is said once.
    cluster.send({verb::get, {resource::account, flags.daemon_namespace, manager_name}});
    checkup_report report(flags.output, out);
    doctor::visit run{cluster, flags, [&](const checkup_line& line) { report.tell(line); }, {.image = flags.image}};
    const auto attempt = [&](const char* name, void (*check)(doctor::visit&)) {
        report.attempt(name, [&] { check(run); });
    };
    const bool has_team = !flags.namespace_.empty();
    attempt("crds", doctor::check_definitions);
    attempt("daemon", doctor::check_daemon);
    attempt("rbac", doctor::check_rights);
    attempt("admission", doctor::check_admission_policy);
    if (has_team) attempt("runtimes", doctor::check_team);
    if (!flags.no_pods) attempt("network", doctor::prove_network);
    if (!flags.no_pods && has_team) attempt("storage", doctor::prove_storage);
    if (flags.no_pods) run.tell({checkup_level::note, "network", "not tried, nor storage: both take pods"});
    if (!has_team) run.tell({checkup_level::note, "storage", "give -n to try a team's storage, runtimes and policies"});
    report.finish();
}

}  // namespace

void add_doctor(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<doctor_flags>();
    CLI::App& command =
        *program.add_subcommand("doctor", "Check an install, and prove with pods that it isolates and stores");
    command.add_option("-n,--namespace", flags->namespace_, "Also check this team's runtimes, policies and storage")
        ->type_name("NAME")
        ->check(namespace_problem);
    add_kubeconfig(command, flags->kubeconfig);
    add_route_to_daemon(command, *flags);
    command.add_option("--image", flags->image, "A sandboxclaim image for the probes. Default: the daemon's")
        ->type_name("NAME");
    command.add_flag("--no-pods", flags->no_pods, "Only read, and start no probes");
    add_output_format(command, flags->output);
    command.footer("Example:\n  sandboxclaim doctor -n my-agents");
    command.callback([flags, streams] { examine_install(*flags, streams.out); });
}

}  // namespace sandboxclaim::cli
