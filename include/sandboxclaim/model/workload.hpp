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

struct container_waiting {
    std::string reason{};
    std::string message{};
};
BOOST_DESCRIBE_STRUCT(container_waiting, (), (reason, message))

/// Without the termination message, which the sandbox writes.
struct container_exit {
    std::string reason{};
    std::int32_t exit_code{};
};
BOOST_DESCRIBE_STRUCT(container_exit, (), (reason, exit_code))

struct container_state {
    std::optional<container_waiting> waiting{};
    std::optional<container_exit> terminated{};
};
BOOST_DESCRIBE_STRUCT(container_state, (), (waiting, terminated))

struct container_status {
    container_state state{};
    container_state last_state{};
};
BOOST_DESCRIBE_STRUCT(container_status, (), (state, last_state))

struct pod_status {
    std::string phase{};
    std::string reason{};
    std::string message{};
    std::vector<condition> conditions{};
    std::vector<container_status> container_statuses{};
    std::string pod_ip{};
};
BOOST_DESCRIBE_STRUCT(pod_status, (), (phase, reason, message, conditions, container_statuses, pod_ip))

struct pod : api_object {
    pod_status status{};

    bool stopped() const { return status.phase == "Failed" || status.phase == "Succeeded"; }
    bool ready() const { return !deleting() && !stopped() && holds(status.conditions, "Ready"); }
};
BOOST_DESCRIBE_STRUCT(pod, (api_object), (status))

struct pod_page {
    std::vector<pod> items{};
};
BOOST_DESCRIBE_STRUCT(pod_page, (), (items))

}  // namespace sandboxclaim::k8s
