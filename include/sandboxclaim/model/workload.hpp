#pragma once

#include <sandboxclaim/model/object.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim::k8s {

struct deployment_status {
    std::int64_t observed_generation{};
    std::int32_t ready_replicas{};
    std::vector<condition> conditions{};
};
BOOST_DESCRIBE_STRUCT(deployment_status, (), (observed_generation, ready_replicas, conditions))

struct deployment : api_object {
    deployment_status status{};
    /// Stands for the spec, which is not kept.
    std::size_t spec_hash{};
};
BOOST_DESCRIBE_STRUCT(deployment, (api_object), (status))

/// A Sandbox of kubernetes-sigs/agent-sandbox, whose controller runs one pod of the same name.
struct upstream_status {
    std::vector<condition> conditions{};
};
BOOST_DESCRIBE_STRUCT(upstream_status, (), (conditions))

struct upstream_sandbox : api_object {
    upstream_status status{};
};
BOOST_DESCRIBE_STRUCT(upstream_sandbox, (api_object), (status))

struct container_waiting {
    std::string reason{};
    std::string message{};
};
BOOST_DESCRIBE_STRUCT(container_waiting, (), (reason, message))

struct container_exit {
    std::string reason{};
    std::int32_t exit_code{};
    /// The container writes this, so `copied_message` has to pass it before anyone is shown it.
    std::string message{};
    std::optional<instant> started_at{};
    std::optional<instant> finished_at{};
};
BOOST_DESCRIBE_STRUCT(container_exit, (), (reason, exit_code, message, started_at, finished_at))

struct container_run {
    std::optional<instant> started_at{};
};
BOOST_DESCRIBE_STRUCT(container_run, (), (started_at))

struct container_state {
    std::optional<container_waiting> waiting{};
    std::optional<container_exit> terminated{};
    std::optional<container_run> running{};
};
BOOST_DESCRIBE_STRUCT(container_state, (), (waiting, terminated, running))

struct container_status {
    container_state state{};
    container_state last_state{};
    std::string name{};

    const std::optional<container_exit>& last_exit() const {
        return state.terminated ? state.terminated : last_state.terminated;
    }
};
BOOST_DESCRIBE_STRUCT(container_status, (), (state, last_state, name))

struct pod_status {
    std::string phase{};
    std::string reason{};
    std::string message{};
    std::vector<condition> conditions{};
    std::vector<container_status> container_statuses{};
    std::string pod_ip{};
    std::vector<container_status> init_container_statuses{};
};
BOOST_DESCRIBE_STRUCT(pod_status, (),
                      (phase, reason, message, conditions, container_statuses, pod_ip, init_container_statuses))

struct pod : api_object {
    pod_status status{};

    bool stopped() const { return status.phase == "Failed" || status.phase == "Succeeded"; }
    bool ready() const { return !deleting() && !stopped() && holds(status.conditions, "Ready"); }
    bool is_upstreams() const {
        return std::ranges::contains(metadata.owner_references, info_of(resource::sandbox).kind,
                                     &owner_reference::kind);
    }
};
BOOST_DESCRIBE_STRUCT(pod, (api_object), (status))

struct pod_page {
    std::vector<pod> items{};
};
BOOST_DESCRIBE_STRUCT(pod_page, (), (items))

}  // namespace sandboxclaim::k8s
