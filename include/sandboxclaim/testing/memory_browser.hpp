#pragma once

#include <sandboxclaim/policy/enrolment.hpp>
#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/testing/json_tools.hpp>
#include <sandboxclaim/testing/memory_server.hpp>

#include <string>
#include <utility>

namespace sandboxclaim::testing {

/// What the containers of a pod with a grant do, as far as the cluster can tell.

inline bool has_session_fetch(const json::object& pod) {
    return value_in(pod, "/spec/initContainers/0/name") == fetch_container_name;
}

/// The grant that a claim's pod would find in its Secret now. Empty if there is none.
inline std::string grant_in_secret(const memory_server& server, const sandbox_claim& claim) {
    const auto found = server.objects().find(claim.grant_key());
    return found == server.objects().end() ? "" : std::string(value_in(found->second, "/stringData/token").as_string());
}

inline void set_pod_status(memory_server& server, const object_key& pod, const k8s::pod_status& status) {
    server.handle({verb::update_status, pod, manifest(resource::pod, {.name = pod.name}, encode(status), "status")});
}

inline k8s::pod_status running_since(instant start) {
    return {.phase = "Running",
            .conditions = {{"Ready", "True"}},
            .container_statuses = {{.state = {.running = k8s::container_run{start}}, .name = sandbox_container_name}},
            .pod_ip = "10.244.0.2"};
}

inline k8s::pod_status after_exit(const std::string& container, k8s::container_exit exit) {
    const bool fetch = container == fetch_container_name;
    k8s::pod_status status{.phase = exit.exit_code == 0 ? "Succeeded" : "Failed"};
    exit.reason = exit.exit_code == 0 ? "Completed" : "Error";
    (fetch ? status.init_container_statuses : status.container_statuses)
        .push_back({.state = {.terminated = std::move(exit)}, .name = container});
    return status;
}

}  // namespace sandboxclaim::testing
