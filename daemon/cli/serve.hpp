#pragma once

#include "net/endpoint.hpp"

#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/ports/log.hpp>

#include <optional>
#include <string>

namespace sandboxclaim::cli {

/// An empty path means that its flag was not given.
struct serve_options {
    std::string kubeconfig{};
    net::endpoint listen{};
    std::string tls_certificate{};
    std::string tls_key{};
    std::optional<net::endpoint> metrics_listen{};
    std::string content_path{};
    settings policy{};
};

/// Connects the engine to the cluster, the volume and its callers, and runs until SIGTERM or SIGINT.
void serve(const serve_options& options, const log_sink& log);

}  // namespace sandboxclaim::cli
