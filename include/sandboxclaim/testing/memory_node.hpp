#pragma once

#include <sandboxclaim/model/workload.hpp>
#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/testing/memory_server.hpp>

#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace sandboxclaim::testing {

/// Stands in for the Deployment controller and the kubelet: it keeps one pod for each Deployment's template.
class memory_node {
public:
    memory_node(memory_server& server, virtual_clock& clock) : server_(server), clock_(clock) {
        server.on_change([this](const change& made) {
            if (made.key.type == resource::deployment) run_later(made.key);
            if (made.key.type != resource::pod || !made.after.empty()) return;
            for (const owner_reference& owner : metadata_of(made.before).owner_references) {
                run_later({resource::deployment, made.key.namespace_, owner.name});
            }
        });
    }

    /// How long a new pod takes to be ready. With none, it waits for the test to set its status.
    std::optional<duration> start_time = std::chrono::seconds(1);
    /// Unset, no pod is made at all, as when a quota refuses it.
    bool makes_pods = true;

private:
    struct running {
        object_key pod;
        json::value made_from;
    };

    void run_later(const object_key& deployment) {
        clock_.post({}, [this, deployment] { run(deployment); });
    }

    void run(const object_key& key) {
        const auto found = server_.objects().find(key);
        if (found == server_.objects().end() || !makes_pods) return;
        const auto owner = decode<api_object>(found->second);
        const json::value wanted = value_in(found->second, "/spec/template");

        running& current = pods_[owner.metadata.uid];
        if (server_.objects().contains(current.pod)) {
            if (current.made_from != wanted) server_.handle({verb::remove, current.pod});
            return;
        }
        object_meta meta = metadata_of(wanted.as_object());
        meta.name = fmt::format("{}-{}", key.name, ++pods_made_[key]);
        meta.namespace_ = key.namespace_;
        meta.owner_references = {reference_to(resource::deployment, owner)};
        current = {{resource::pod, key.namespace_, meta.name}, wanted};
        server_.handle({verb::create, current.pod, manifest(resource::pod, meta, wanted.at("spec"))});
        if (start_time) clock_.post(*start_time, [this, pod = current.pod] { mark_ready(pod); });
    }

    void mark_ready(const object_key& pod) {
        const k8s::pod_status ready{.phase = "Running", .conditions = {{"Ready", "True"}}};
        server_.handle(
            {verb::update_status, pod, manifest(resource::pod, {.name = pod.name}, encode(ready), "status")});
    }

    memory_server& server_;
    virtual_clock& clock_;
    /// By the Deployment's UID.
    std::map<std::string, running> pods_;
    std::map<object_key, int> pods_made_;
};

}  // namespace sandboxclaim::testing
