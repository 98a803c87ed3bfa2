#pragma once

#include "cli/live_cluster.hpp"
#include "cli/versions_client.hpp"

#include <sandboxclaim/machine/checkup.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <functional>
#include <optional>
#include <string>

namespace sandboxclaim::doctor {

/// One run of the doctor: whom it asks, what it knows of the install, and where its lines go.
struct visit {
    cli::live_cluster& cluster;
    /// `namespace_` is the team's, and may be empty.
    cli::versions_options route;
    std::function<void(const checkup_line&)> tell;
    /// The daemon's image, and how it is pulled.
    class_spec program{};
    settings daemon{};
    bool reaches_volumes = true;

    std::string daemon_user() const { return "system:serviceaccount:" + route.daemon_namespace + ":sandboxclaim"; }
};

/// Each tells what it finds, and throws if it cannot find out.

void check_definitions(visit& run);
/// Also learns the daemon's image and flags.
void check_daemon(visit& run);
void check_rights(visit& run);
void check_admission_policy(visit& run);
void check_team(visit& run);
void prove_network(visit& run);
void prove_storage(visit& run);

/// The owner of the team's namespace.
std::optional<team_workspace> workspace_of(visit& run);

}  // namespace sandboxclaim::doctor
