#pragma once

#include "net/endpoint.hpp"

#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/exec.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::kube {

/// An http:// or https:// URL.
struct web_url {
    bool tls = false;
    net::endpoint address{};
    /// Percent-encoded, with no slash at the end.
    std::string path{};
    /// Decoded `user:password`, or empty.
    std::string user_and_password{};
};

std::optional<web_url> parse_web_url(std::string_view text);

/// Why no URL can name what the request is about, if none can. The server would resolve `..`, and would take
/// a request that lacks a name for one about the whole collection.
std::optional<std::string> naming_problem(const cluster_request& request);

/// The path and query, percent-encoded.
std::string target_of(const cluster_request& request);
std::string target_of(const watch_request& request);
std::string target_of(const exec_request& request);

}  // namespace sandboxclaim::kube
