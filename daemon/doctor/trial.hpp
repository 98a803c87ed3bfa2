#pragma once

#include "cli/live_cluster.hpp"

#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/render/probe.hpp>

#include <functional>
#include <stdexcept>
#include <utility>

namespace sandboxclaim::doctor {

/// How long a pod may take to start.
inline constexpr duration usual_patience = std::chrono::minutes(2);

/// A set of probes in the cluster. It takes them away again.
class trial {
public:
    trial(cli::live_cluster& cluster, probe_set probes, duration patience = usual_patience)
        : cluster_(cluster), probes_(std::move(probes)), patience_(patience) {
        probes_.set_owner(decode<api_object>(create(resource::network_policy, probes_.base_policy())));
    }

    trial(const trial&) = delete;
    trial& operator=(const trial&) = delete;

    ~trial() {
        try {
            cluster_.attempt(
                {verb::remove, probes_.key(resource::network_policy, "base"), {{"propagationPolicy", "Background"}}});
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the pods have deadlines of their own.
        }
    }

    const probe_set& probes() const { return probes_; }

    json::object create(resource type, json::object object) {
        object_key key = decode<api_object>(object).key_as(type);
        return cluster_.send(create_request(std::move(key), std::move(object)));
    }

    k8s::pod await_ready(const char* role) {
        k8s::pod pod = await(role, [](const k8s::pod& one) { return one.ready() || one.stopped(); });
        if (!pod.ready()) throw failure_of(pod, "stopped");
        return pod;
    }

    /// Whether the probe found what it expected.
    bool await_verdict(const char* role) {
        const k8s::pod pod = await(role, &k8s::pod::stopped);
        for (const k8s::container_status& container : pod.status.container_statuses) {
            const int code = container.state.terminated.value_or(k8s::container_exit{.exit_code = -1}).exit_code;
            if (code == 0 || code == 1) return code == 0;
        }
        throw failure_of(pod, "broke down");
    }

private:
    static std::runtime_error failure_of(const k8s::pod& pod, std::string_view how) {
        const verdict trouble = workload_trouble({&pod}, nullptr);
        return std::runtime_error(
            fmt::format("{} {}{}", to_string(pod.key_as(resource::pod)), how, trouble ? ": " + trouble->message : ""));
    }

    k8s::pod await(const char* role, const std::function<bool(const k8s::pod&)>& is_there) {
        const instant deadline = cluster_.waits().now() + patience_;
        for (;; cluster_.waits().pause(std::chrono::milliseconds(250))) {
            k8s::pod pod = cluster_.find<k8s::pod>(probes_.key(resource::pod, role)).value_or(k8s::pod{});
            if (is_there(pod)) return pod;
            const verdict trouble = workload_trouble({&pod}, nullptr);
            if (cluster_.waits().now() >= deadline || (trouble && trouble->why == reason::image_pull_failed))
                throw failure_of(pod, "did not run");
        }
    }

    cli::live_cluster& cluster_;
    probe_set probes_;
    duration patience_;
};

}  // namespace sandboxclaim::doctor
