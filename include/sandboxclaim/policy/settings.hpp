#pragma once

#include <sandboxclaim/model/mount_role.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

/// What the operator of an install decides.
struct settings {
    /// Empty means every namespace.
    std::vector<std::string> watch_namespaces{};
    /// Other namespaces whose Services a namespaced class may open.
    std::vector<std::string> egress_namespaces{};
    /// Each content PVC is already rooted at `<workspace>/<namespace>`.
    bool content_scoped = false;
    bool create_content_volumes = true;

    /// They have passed `check_roles`.
    std::vector<mount_role> mount_roles{};
    std::string delegation_issuer = "sandboxclaim";
    /// The only admission policy to trust. Empty means any that is the chart's.
    std::string claim_policy{};
    duration claim_policy_grace = std::chrono::seconds(60);

    /// How long an ownerless directory stays. A session's stays for good, unless this or a session port says otherwise.
    duration scratch_retention = std::chrono::days(7);
    std::optional<duration> session_retention{};

    bool watches(const std::string& namespace_) const {
        return watch_namespaces.empty() || std::ranges::count(watch_namespaces, namespace_) > 0;
    }
};

/// The settings, and what else is true of one running engine.
struct installation {
    settings chosen{};
    bool has_volume_port{};
    bool has_session_port{};
    /// Who the API server takes us for.
    std::string user{};
};

}  // namespace sandboxclaim
