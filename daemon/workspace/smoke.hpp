#pragma once

#include "cli/checkup_report.hpp"
#include "doctor/trial.hpp"

#include <string>

namespace sandboxclaim::workspace {

struct smoke_options {
    /// Empty for the workspace's.
    std::string listener_image;
    bool no_refresh = false;
    duration patience = doctor::usual_patience;
    /// How long the network plugin has to hear of a pod that has just started.
    duration settle = std::chrono::seconds(20);
};

/// Tells what it finds, and stops early if there is no running pod to look into.
void run_smoke(cli::live_cluster& cluster, const object_key& sandbox, const smoke_options& options,
               cli::checkup_report& report);

}  // namespace sandboxclaim::workspace
