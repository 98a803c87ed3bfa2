#include "cli/commands.hpp"
#include "cli/connection_flags.hpp"
#include "cli/durations.hpp"
#include "cli/flags.hpp"
#include "cli/json_log.hpp"
#include "cli/policy_flags.hpp"
#include "cli/serve.hpp"
#include "net/stream.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/policy/class_checks.hpp>

namespace sandboxclaim::cli {
namespace {

struct serve_flags {
    serve_options options;
    connection_flags connections;
    std::string listen = "127.0.0.1:8083";
    std::string metrics_listen;
    std::string mount_roles = "[]";
    std::string authority_secret;
    std::string volume_agent;
    std::string level = "info";
    bool insecure_http = false;
};

const std::map<std::string, log_level>& log_levels() {
    static const std::map<std::string, log_level> levels{{"debug", log_level::debug},
                                                         {"info", log_level::info},
                                                         {"warning", log_level::warning},
                                                         {"error", log_level::error}};
    return levels;
}

/// A namespace given twice would be watched twice.
void remove_repeats(std::vector<std::string>& names) {
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
}

class_spec volume_agent_of(const std::string& text, const tree_limits& tree) {
    class_spec program = read_json_flag<sandbox_class>("--volume-agent", text, "spec", "object").spec;
    if (program.image.empty()) throw config_error("--volume-agent: it needs an image");
    program.args = {fmt::format("--max-tree-bytes={}", tree.bytes), fmt::format("--max-tree-entries={}", tree.entries)};
    return program;
}

object_key secret_named(const std::string& text) {
    const auto parts = segments_of(text);
    if (parts.size() != 2 || !is_dns_label(parts[0]) || !is_object_name(parts[1]))
        throw config_error("--authority-secret: \"" + text + "\" is not NAMESPACE/NAME");
    return {resource::secret, std::string(parts[0]), std::string(parts[1])};
}

serve_options checked(const serve_flags& flags) {
    serve_options options = flags.options;
    options.listen = endpoint_of("--listen", flags.listen);
    if (!flags.metrics_listen.empty()) options.metrics_listen = endpoint_of("--metrics-listen", flags.metrics_listen);
    if (!flags.authority_secret.empty()) options.authority_secret = secret_named(flags.authority_secret);
    if (!flags.volume_agent.empty()) options.policy.volume_agent = volume_agent_of(flags.volume_agent, options.tree);
    if (options.tls_certificate.empty() && options.tls_names.empty() && !flags.insecure_http &&
        !net::is_loopback(options.listen.host)) {
        throw config_error("--listen " + flags.listen +
                           " is not a loopback address, so bearer tokens would cross the network in the clear; "
                           "give --tls-cert and --tls-key, --tls-name, or --insecure-http");
    }
    read_connection_flags(flags.connections, flags.insecure_http, options);
    remove_repeats(options.policy.watch_namespaces);
    // The rest is kept for runtimes that have few calls, and for callers who have yet to say who they are.
    options.policy.max_calls = options.limit.connections - options.limit.connections / 5;
    options.policy.mount_roles = mount_roles_of(flags.mount_roles);
    options.keys.allow_plain_http = options.sessions.allow_plain_http = flags.insecure_http;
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
    command
        .add_option("--tls-ca", flags.options.tls_authority, "The authority to publish. Without this file: --tls-cert")
        ->type_name("FILE")
        ->needs(certificate);
    auto* const secret = command
                             .add_option("--authority-secret", flags.authority_secret,
                                         "Holds the daemon's own authority; made if missing")
                             ->type_name("NAMESPACE/NAME");
    command
        .add_option("--tls-name", flags.options.tls_names, "Serve TLS for this name from that authority; repeatable")
        ->type_name("HOST")
        ->check([](const std::string& name) {
            return name.find_first_of(", ") == std::string::npos ? "" : "\"" + name + "\" is not one name or address";
        })
        ->needs(secret)
        ->excludes(certificate);
    command.add_flag("--insecure-http", flags.insecure_http,
                     "Allow plain HTTP on, and to, addresses that are not loopback");
    command
        .add_option("--metrics-listen", flags.metrics_listen,
                    "Address of /metrics, /healthz and /readyz; off unless given")
        ->type_name("HOST:PORT");
    const auto positive = CLI::Validator(CLI::Range(1, 1'000'000)).description("");
    command.add_option("--max-connections", flags.options.limit.connections, "Of all callers together")
        ->check(positive)
        ->capture_default_str();
    command
        .add_option("--max-waiters", flags.options.policy.max_waiters, "Acquires of one runtime that may wait at once")
        ->check(positive)
        ->capture_default_str();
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

void add_mount_flags(CLI::App& command, serve_flags& flags) {
    serve_options& options = flags.options;
    command.add_option("--sandbox-mount-roles", flags.mount_roles, "A list of {name, path, mustExist, minRole}")
        ->type_name("JSON");
    command.add_option("--delegation-jwks", options.keys.location, "The keys that sign delegation tokens")
        ->type_name("FILE|URL");
    command.add_option("--delegation-issuer", options.policy.delegation_issuer, "Their issuer")->capture_default_str();
    command
        .add_option("--claim-policy", options.policy.claim_policy,
                    "The only admission policy to trust. Default: any with the chart's rules")
        ->type_name("NAME");
    add_duration(command, "--claim-policy-grace", options.policy.claim_policy_grace,
                 "How long a new policy takes to be trusted");
}

void add_volume_flags(CLI::App& command, serve_options& options) {
    add_tree_limits(command, options.tree);
    add_duration(command, "--scratch-retention", options.policy.scratch_retention,
                 "How long a scratch directory outlives its claim");
    add_duration(command, "--session-retention", options.policy.session_retention,
                 "The same for a session workspace. Default: for good, or 24h with --session-api-url");
    auto* const url = command
                          .add_option("--session-api-url", options.sessions.url,
                                      "Remove a session's workspace only if this says that it is gone")
                          ->type_name("URL");
    command.add_option("--session-api-token-file", options.sessions.token_file, "A bearer token for it")
        ->type_name("FILE")
        ->needs(url);
}

}  // namespace

void add_serve(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<serve_flags>();
    CLI::App& command = *program.add_subcommand("serve", "Run the controller and the Sandbox API");
    command.footer("Example:\n  sandboxclaim serve --kubeconfig ~/.kube/config --listen 127.0.0.1:8083");
    add_kubeconfig(command, flags->options.kubeconfig);
    add_listener_flags(command, *flags);
    add_policy_flags(command, flags->options);
    command
        .add_option("--volume-agent", flags->volume_agent,
                    "Do file work in a pod in each namespace: {image, ...} as in a class")
        ->type_name("JSON")
        ->needs("--authority-secret")
        ->excludes("--workspace-content-path");
    add_mount_flags(command, *flags);
    add_connection_flags(command, flags->connections, flags->options);
    add_volume_flags(command, flags->options);
    command.add_flag("--leader-elect", flags->options.leader_elect, "Elect the replica that admits; on unless =false");
    command
        .add_option("--leader-elect-lease", flags->options.lease_name,
                    "Default: sandboxclaim, with a hash of any --watch-namespace")
        ->type_name("NAME")
        ->check([](const std::string& name) {
            return is_object_name(name) ? "" : "\"" + name + "\" cannot be the name of a Lease";
        });
    command.add_option("--log-level", flags->level, "Least level to log")
        ->type_name("LEVEL")
        ->check(CLI::IsMember(log_levels()))
        ->capture_default_str();
    command.callback(
        [flags, streams] { serve(checked(*flags), json_log(streams.err, log_levels().at(flags->level))); });
}

}  // namespace sandboxclaim::cli
