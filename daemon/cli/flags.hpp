#pragma once

#include "cli/versions_client.hpp"
#include "net/endpoint.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/policy/promotion.hpp>

#include <CLI/CLI.hpp>

#include <filesystem>
#include <string>

namespace sandboxclaim::cli {

/// Flags that several subcommands take.

inline net::endpoint endpoint_of(const std::string& flag, const std::string& text) {
    if (const auto address = net::parse_endpoint(text)) return *address;
    throw config_error(flag + ": \"" + text + "\" is not HOST:PORT, such as 127.0.0.1:8083 or [::1]:8083");
}

/// Every address of the pod, which may have only IPv6.
inline net::endpoint everywhere(int port) {
    return {std::filesystem::exists("/proc/net/if_inet6") ? "::" : "0.0.0.0", static_cast<std::uint16_t>(port)};
}

inline std::string namespace_problem(const std::string& name) {
    return is_dns_label(name) ? "" : "\"" + name + "\" is not the name of a namespace";
}

inline void add_kubeconfig(CLI::App& command, std::string& path) {
    command.add_option("--kubeconfig", path, "Default: KUBECONFIG, then the pod's ServiceAccount, then ~/.kube/config")
        ->type_name("FILE");
}

inline void add_daemon_namespace(CLI::App& command, std::string& name) {
    command.add_option("--daemon-namespace", name, "Where the chart is installed")
        ->type_name("NAME")
        ->check(namespace_problem)
        ->capture_default_str();
}

template <class Options>
void add_daemon_url(CLI::App& command, Options& options, const std::string& meaning) {
    command.add_option("--url", options.url, meaning)->type_name("URL")->envname("SANDBOXCLAIM_URL");
    command.add_option("--ca-file", options.authority_file, "The authority behind --url")
        ->type_name("FILE")
        ->envname("SANDBOXCLAIM_CA_FILE");
    command.add_flag("--insecure-http", options.insecure_http, "Allow a --url that is plain HTTP to another machine");
}

/// For a person, who reaches the daemon through the API server unless told otherwise.
inline void add_route_to_daemon(CLI::App& command, versions_options& options) {
    add_daemon_namespace(command, options.daemon_namespace);
    add_daemon_url(command, options, "The daemon, if not through the API server");
}

inline void add_output_format(CLI::App& command, std::string& format) {
    command.add_option("-o,--output", format)->check(CLI::IsMember({"text", "json"}))->capture_default_str();
}

inline void add_tree_limits(CLI::App& command, tree_limits& tree) {
    command.add_option("--max-tree-bytes", tree.bytes, "The largest tree to promote, such as 64GiB")
        ->transform(CLI::Validator(CLI::AsSizeValue(true)).description(""))
        ->check(CLI::Validator(CLI::PositiveNumber).description(""))
        ->type_name("SIZE")
        ->default_str("64GiB");
    command.add_option("--max-tree-entries", tree.entries, "The most files, directories and links in one")
        ->check(CLI::Validator(CLI::PositiveNumber).description(""))
        ->capture_default_str();
}

}  // namespace sandboxclaim::cli
