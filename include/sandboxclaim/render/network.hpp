#pragma once

#include <sandboxclaim/model/network.hpp>
#include <sandboxclaim/model/runtime.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// One for each namespace, with no owner: it covers a pod that outlives its claim's own policy.
inline object_key baseline_policy_key(const std::string& namespace_) {
    return {resource::network_policy, namespace_, "sandboxclaim-deny-all"};
}

inline k8s::network_policy_spec render_baseline_policy() {
    return {.pod_selector = {every_sandbox()}, .policy_types = {"Ingress", "Egress"}};
}

/// The pods that may call a runtime's sandboxes.
inline label_selector client_selector_of(const agent_runtime& runtime) {
    if (auto custom = runtime.spec.sandbox.client_selector) {
        // However wide it is, one sandbox never reaches another.
        custom->match_expressions.push_back({label::sandbox_id, "DoesNotExist"});
        return *custom;
    }
    return {{{label::platform_component, "agent"}, {label::instance, label_value_of(runtime.metadata.name)}}};
}

inline k8s::network_policy_spec render_policy(const sandbox_claim& claim, const agent_runtime& runtime,
                                              const class_spec& offered, std::vector<k8s::policy_rule> egress) {
    k8s::policy_rule ingress{.from = {{.pod_selector = client_selector_of(runtime)}}};
    for (const class_port& port : offered.ports) ingress.ports.push_back({"TCP", port.port});
    return {.pod_selector = {one_sandbox(claim)},
            .policy_types = {"Ingress", "Egress"},
            .ingress = {std::move(ingress)},
            .egress = std::move(egress)};
}

inline k8s::service_spec render_service(const sandbox_claim& claim, const class_spec& offered) {
    k8s::service_spec spec{.selector = one_sandbox(claim)};
    for (const class_port& port : offered.ports) spec.ports.push_back({port.name, "TCP", port.port, port.port});
    return spec;
}

}  // namespace sandboxclaim
