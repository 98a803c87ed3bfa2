#pragma once

#include "auth/authority.hpp"
#include "auth/grants.hpp"
#include "auth/verifier.hpp"
#include "http/connection.hpp"
#include "net/endpoint.hpp"
#include "web/session_api.hpp"

#include <sandboxclaim/policy/promotion.hpp>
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
    std::string tls_authority{};
    /// What the daemon's own certificate is to name.
    std::vector<std::string> tls_names{};
    object_key authority_secret{resource::secret};
    std::optional<net::endpoint> metrics_listen{};
    std::string content_path{};
    tree_limits tree{};
    auth::key_source keys{};
    auth::grant_options grants{};
    /// Of the embedded session store.
    std::optional<net::endpoint> store_listen{};
    web::session_api_options sessions{};
    settings policy{};
    http::limits limit{};
    bool leader_elect = true;
    std::string lease_name{};
};

/// Connects the engine to the cluster, the volume and its callers, and runs until SIGTERM or SIGINT.
void serve(const serve_options& options, const log_sink& log);

}  // namespace sandboxclaim::cli
