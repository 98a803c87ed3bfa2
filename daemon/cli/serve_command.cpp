#include "cli/commands.hpp"
#include "cli/json_log.hpp"
#include "cli/serve.hpp"
#include "net/stream.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/core/names.hpp>

namespace sandboxclaim::cli {
namespace {

struct serve_flags {
    serve_options options;
    std::string listen = "127.0.0.1:8083";
    std::string metrics_listen;
    std::string level = "info";
    bool insecure_http = false;
    bool leader_elect = false;
};

const std::map<std::string, log_level>& log_levels() {
    static const std::map<std::string, log_level> levels{{"debug", log_level::debug},
                                                         {"info", log_level::info},
                                                         {"warning", log_level::warning},
                                                         {"error", log_level::error}};
    return levels;
}

net::endpoint endpoint_of(const std::string& flag, const std::string& text) {
    if (const auto address = net::parse_endpoint(text)) return *address;
    throw config_error(flag + ": \"" + text + "\" is not HOST:PORT, such as 127.0.0.1:8083 or [::1]:8083");
}

std::string namespace_problem(const std::string& name) {
    return is_dns_label(name) ? "" : "\"" + name + "\" is not the name of a namespace";
}

/// A namespace given twice would be watched twice.
void remove_repeats(std::vector<std::string>& names) {
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
}

serve_options checked(const serve_flags& flags) {
    if (flags.leader_elect) {
        throw config_error("--leader-elect: this version has no leader election; run one replica");
    }
    serve_options options = flags.options;
    options.listen = endpoint_of("--listen", flags.listen);
    if (!flags.metrics_listen.empty()) options.metrics_listen = endpoint_of("--metrics-listen", flags.metrics_listen);
    if (options.tls_certificate.empty() && !flags.insecure_http && !net::is_loopback(options.listen.host)) {
        throw config_error("--listen " + flags.listen +
                           " is not a loopback address, so bearer tokens would cross the network in the clear; "
                           "give --tls-cert and --tls-key, or --insecure-http");
    }
    remove_repeats(options.policy.watch_namespaces);
    return options;
}

void add_listener_flags(CLI::App& command, serve_flags& flags) {
    command.add_option("--listen", flags.listen, "Address of the Sandbox API; port 0 picks a free one")
        ->type_name("HOST:PORT")
        ->capture_default_str();
    auto* const certificate =
        command.add_option("--tls-cert", flags.options.tls_certificate, "PEM certificate chain of the Sandbox API");
    auto* const key = command.add_option("--tls-key", flags.options.tls_key, "Its PEM private key");
    certificate->type_name("FILE")->needs(key);
    key->type_name("FILE")->needs(certificate);
    command.add_flag("--insecure-http", flags.insecure_http, "Allow plain HTTP on an address that is not loopback");
    command.add_option("--metrics-listen", flags.metrics_listen, "Address of /healthz and /readyz; off unless given")
        ->type_name("HOST:PORT");
}

void add_policy_flags(CLI::App& command, serve_options& options) {
    command.add_option("--workspace-content-path", options.content_path, "Mount of the export behind the content PVCs")
        ->type_name("DIR")
        ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
    command.add_flag("--workspace-content-scoped", options.policy.content_scoped,
                     "Each content PVC is already rooted at WORKSPACE/NAMESPACE");
    command.add_flag("--create-content-pvc", options.policy.create_content_volumes,
                     "Create a missing content PVC; on unless =false");
    command.add_option("--watch-namespace", options.policy.watch_namespaces, "Serve only these namespaces; repeatable")
        ->type_name("NAME")
        ->delimiter(',')
        ->check(namespace_problem);
    command
        .add_option("--allow-egress-namespace", options.policy.egress_namespaces,
                    "Another namespace whose Services a SandboxClass may open; repeatable")
        ->type_name("NAME")
        ->delimiter(',')
        ->check(namespace_problem);
}

}  // namespace

void add_serve(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<serve_flags>();
    CLI::App& command = *program.add_subcommand("serve", "Run the controller and the Sandbox API");
    command
        .add_option("--kubeconfig", flags->options.kubeconfig,
                    "Default: KUBECONFIG, then the pod's ServiceAccount, then ~/.kube/config")
        ->type_name("FILE");
    add_listener_flags(command, *flags);
    add_policy_flags(command, flags->options);
    command.add_flag("--leader-elect", flags->leader_elect, "Only =false is supported: run one replica");
    command.add_option("--log-level", flags->level, "Least level to log")
        ->type_name("LEVEL")
        ->check(CLI::IsMember(log_levels()))
        ->capture_default_str();
    command.callback(
        [flags, streams] { serve(checked(*flags), json_log(streams.err, log_levels().at(flags->level))); });
}

}  // namespace sandboxclaim::cli
