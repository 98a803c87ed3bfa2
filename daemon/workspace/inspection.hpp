#pragma once

#include "cli/live_cluster.hpp"

#include <sandboxclaim/policy/audit.hpp>

#include <string>
#include <utility>

namespace sandboxclaim::workspace {

/// Reads what an audit needs, all at once. It takes `get` on that Sandbox and pod, and `list` on NetworkPolicies there.
inline workspace_objects inspect(cli::live_cluster& cluster, const std::string& namespace_, const std::string& name) {
    workspace_objects found{namespace_, name};
    cluster_request policies{verb::list, {resource::network_policy, namespace_}};
    std::vector<json::object> read = cluster.send_together(
        {{verb::get, found.key_as(resource::sandbox)}, {verb::get, found.key_as(resource::pod)}, policies});
    if (!read[0].empty()) found.sandbox = std::move(read[0]);
    if (!read[1].empty()) found.pod = std::move(read[1]);
    for (auto page = decode<cli::any_page>(read[2]);; page = decode<cli::any_page>(cluster.send(policies))) {
        std::ranges::move(page.items, std::back_inserter(found.policies));
        policies.continue_token = page.metadata.continue_;
        if (policies.continue_token.empty()) return found;
    }
}

}  // namespace sandboxclaim::workspace
