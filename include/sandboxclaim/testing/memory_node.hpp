#pragma once

#include <sandboxclaim/model/workload.hpp>
#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/testing/memory_server.hpp>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace sandboxclaim::testing {

/// Stands in for the Deployment controller and the kubelet: it keeps one pod for each Deployment's template, and runs
/// a sandbox's bare pod. It does the same as the agent-sandbox controller for a Sandbox.
class memory_node {
public:
    memory_node(memory_server& server, virtual_clock& clock) : server_(server), clock_(clock) {
        server.on_change([this](const change& made) {
            if (made.key.type == resource::deployment || made.key.type == resource::sandbox) run_later(made.key);
            if (made.key.type == resource::pod) on_pod(made);
        });
    }

    /// How long a new pod takes to be ready. With none, it waits for the test to set its status.
    std::optional<duration> start_time = std::chrono::seconds(1);
    /// How long a pod made from now on goes on running once it is deleted.
    duration stop_time{};
    /// Unset, no pod is made at all, as when a quota refuses it.
    bool makes_pods = true;
    /// Asked as each pod is about to be ready. One that it holds back waits for the test to set its status.
    std::function<bool(const json::object& pod)> holds_back;

private:
    /// Stands for the grace period, which the server does not know.
    static constexpr const char* still_running = "node/running";

    struct running {
        object_key pod;
        json::value made_from;
    };

    void on_pod(const change& made) {
        const object_meta meta = metadata_of(made.after.empty() ? made.before : made.after);
        if (made.before.empty() && claim_of_sandbox(made.key.name))
            clock_.post({}, [this, pod = made.key] { start(pod); });
        if (const object_key upstream{resource::sandbox, made.key.namespace_, made.key.name};
            made.after.empty() && server_.objects().contains(upstream))
            run_later(upstream);
        for (const owner_reference& owner : meta.owner_references) {
            run_later({resource::deployment, made.key.namespace_, owner.name});
        }
        if (const auto stopping =
                meta.deletion_timestamp ? stop_times_.extract(made.key) : decltype(stop_times_)::node_type()) {
            clock_.post(stopping.mapped(), [this, pod = made.key] {
                server_.handle({verb::patch, pod, {{"metadata", json::object{{"finalizers", nullptr}}}}});
            });
        }
    }

    void run_later(const object_key& owner) {
        clock_.post({}, [this, owner] { owner.type == resource::sandbox ? run_upstream(owner) : run(owner); });
    }

    /// It makes a pod where there is none, and leaves any other as it is.
    void run_upstream(const object_key& key) {
        const auto found = server_.objects().find(key);
        if (found == server_.objects().end() || !makes_pods) return;
        const json::value wanted = value_in(found->second, "/spec/podTemplate");
        object_meta meta = metadata_of(wanted.as_object());
        meta.name = key.name;
        meta.namespace_ = key.namespace_;
        meta.owner_references = {reference_to(resource::sandbox, decode<api_object>(found->second))};
        server_.handle({verb::create,
                        {resource::pod, key.namespace_, key.name},
                        manifest(resource::pod, meta, wanted.at("spec"))});
    }

    void run(const object_key& key) {
        const auto found = server_.objects().find(key);
        if (found == server_.objects().end() || !makes_pods) return;
        const auto owner = decode<k8s::deployment>(found->second);
        const json::value wanted = value_in(found->second, "/spec/template");
        running& current = pods_[owner.metadata.uid];
        const auto stored = server_.objects().find(current.pod);
        const auto pod =
            stored == server_.objects().end() ? std::optional<k8s::pod>() : decode<k8s::pod>(stored->second);
        const bool outdated = pod && current.made_from != wanted;
        report(owner, pod && pod->ready() && !outdated);
        if (outdated) {
            server_.handle({verb::remove, current.pod});
        } else if (!pod || pod->deleting() || pod->stopped()) {
            // Only a rollout waits for the old pod to go.
            current = {make_pod(owner, wanted), wanted};
        }
    }

    void report(const k8s::deployment& owner, bool ready) {
        k8s::deployment_status status = owner.status;
        status.observed_generation = owner.metadata.generation.value_or(1);
        status.ready_replicas = ready ? 1 : 0;
        if (status.ready_replicas == owner.status.ready_replicas &&
            status.observed_generation == owner.status.observed_generation)
            return;
        server_.handle({verb::update_status, owner.key_as(resource::deployment),
                        manifest(resource::deployment, {.name = owner.metadata.name}, encode(status), "status")});
    }

    object_key make_pod(const k8s::deployment& owner, const json::value& wanted) {
        object_meta meta = metadata_of(wanted.as_object());
        meta.name = fmt::format("{}-{}", owner.metadata.name, ++pods_made_[owner.key_as(resource::deployment)]);
        meta.namespace_ = owner.metadata.namespace_;
        meta.owner_references = {reference_to(resource::deployment, owner)};
        object_key pod{resource::pod, meta.namespace_, meta.name};
        server_.handle({verb::create, pod, manifest(resource::pod, meta, wanted.at("spec"))});
        start(pod);
        return pod;
    }

    void start(const object_key& pod) {
        const auto found = server_.objects().find(pod);
        if (found == server_.objects().end()) return;
        const std::string uid = metadata_of(found->second).uid;
        if (stop_time > duration::zero()) {
            stop_times_[pod] = stop_time;
            server_.handle(
                {verb::patch, pod, {{"metadata", json::object{{"finalizers", json::array{still_running}}}}}});
        }
        if (start_time) clock_.post(*start_time, [this, pod, uid] { mark_ready(pod, uid); });
    }

    void mark_ready(const object_key& pod, const std::string& uid) {
        const auto found = server_.objects().find(pod);
        if (found == server_.objects().end() || metadata_of(found->second).uid != uid ||
            decode<k8s::pod>(found->second).stopped())
            return;
        const k8s::pod_status ready{.phase = "Running", .conditions = {{"Ready", "True"}}, .pod_ip = "10.244.0.2"};
        if (holds_back && holds_back(found->second)) return;
        server_.handle(
            {verb::update_status, pod, manifest(resource::pod, {.name = pod.name}, encode(ready), "status")});
    }

    memory_server& server_;
    virtual_clock& clock_;
    /// By the Deployment's UID.
    std::map<std::string, running> pods_;
    std::map<object_key, int> pods_made_;
    std::map<object_key, duration> stop_times_;
};

}  // namespace sandboxclaim::testing
