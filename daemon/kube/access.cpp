#include "kube/access.hpp"

#include "kube/kubeconfig.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

namespace sandboxclaim::kube {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
    const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables
    return value ? value : "";
}

cluster_access read_listed(const std::string& list) {
    std::vector<fs::path> files;
    std::istringstream entries(list);
    for (std::string entry; std::getline(entries, entry, ':');) {
        if (fs::exists(entry)) files.emplace_back(entry);
    }
    if (files.empty()) throw config_error("KUBECONFIG names no file that exists: " + list);
    return read_kubeconfig(files);
}

cluster_access in_cluster(const access_sources& sources) {
    const auto port = net::parse_port(sources.service_port);
    if (!port) throw config_error(fmt::format("KUBERNETES_SERVICE_PORT \"{}\" is not a port", sources.service_port));
    return {.server = {sources.service_host, *port},
            .authority = {.file = sources.service_account_directory / "ca.crt"},
            .token_file = sources.service_account_directory / "token"};
}

}  // namespace

std::string read_pem(std::string_view role, const pem_source& source) {
    if (!source.data.empty() || source.file.empty()) return source.data;
    std::string text = os::read_config_file(role, source.file);
    if (text.empty()) throw config_error(fmt::format("{} {} is empty", role, source.file.string()));
    return text;
}

access_sources sources_from_environment(const fs::path& kubeconfig_flag) {
    return {.kubeconfig_flag = kubeconfig_flag,
            .kubeconfig_list = variable("KUBECONFIG"),
            .service_host = variable("KUBERNETES_SERVICE_HOST"),
            .service_port = variable("KUBERNETES_SERVICE_PORT"),
            .home = variable("HOME")};
}

cluster_access find_access(const access_sources& sources) {
    if (!sources.kubeconfig_flag.empty()) return read_kubeconfig({sources.kubeconfig_flag});
    if (!sources.kubeconfig_list.empty()) return read_listed(sources.kubeconfig_list);
    if (!sources.service_host.empty()) return in_cluster(sources);
    const fs::path in_home = sources.home / ".kube" / "config";
    if (!sources.home.empty() && fs::exists(in_home)) return read_kubeconfig({in_home});
    throw config_error("no cluster is configured: give --kubeconfig, set KUBECONFIG, or run in a pod");
}

}  // namespace sandboxclaim::kube
