#pragma once

#include "net/endpoint.hpp"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim::kube {

/// PEM given in place, or in a file that is read again as it changes. Data wins.
struct pem_source {
    std::string data{};
    std::filesystem::path file{};

    bool empty() const { return data.empty() && file.empty(); }
    bool operator==(const pem_source&) const = default;
};

/// Throws `config_error`, calling the file `role`. An empty file is an error, so that it never means "none".
std::string read_pem(std::string_view role, const pem_source& source);

/// A program that prints an ExecCredential.
struct exec_plugin {
    std::vector<std::string> command{};
    std::map<std::string, std::string> variables{};
    std::string api_version{};
    std::string install_hint{};

    bool operator==(const exec_plugin&) const = default;
};

struct http_proxy {
    net::endpoint address{};
    /// The whole `Proxy-Authorization` value, or empty.
    std::string authorization{};

    bool operator==(const http_proxy&) const = default;
};

/// Where the API server is, and how each side proves itself to the other.
struct cluster_access {
    net::endpoint server{};
    /// Percent-encoded, with no slash at the end. Gateways put each cluster under a path.
    std::string path_prefix{};
    std::optional<http_proxy> proxy{};

    bool tls = true;
    bool verify = true;
    /// Empty means the server's host.
    std::string tls_server_name{};
    pem_source authority{};

    std::string token{};
    /// Wins over `token`.
    std::filesystem::path token_file{};
    pem_source client_certificate{};
    pem_source client_key{};
    std::optional<exec_plugin> plugin{};

    /// The context's, if it names one.
    std::string namespace_{};

    bool operator==(const cluster_access&) const = default;
};

/// The places that may say how to reach the cluster, in the order in which they are tried.
struct access_sources {
    std::filesystem::path kubeconfig_flag{};
    /// `KUBECONFIG`: paths with colons between them.
    std::string kubeconfig_list{};
    /// `KUBERNETES_SERVICE_HOST` and `KUBERNETES_SERVICE_PORT`, which every pod has.
    std::string service_host{};
    std::string service_port{};
    std::filesystem::path service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
    std::filesystem::path home{};
};

access_sources sources_from_environment(const std::filesystem::path& kubeconfig_flag);

/// Throws `config_error`.
cluster_access find_access(const access_sources& sources);

}  // namespace sandboxclaim::kube
