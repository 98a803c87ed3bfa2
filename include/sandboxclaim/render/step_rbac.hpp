#pragma once

#include <sandboxclaim/model/step/record.hpp>
#include <sandboxclaim/policy/step/approval.hpp>
#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/render/rbac.hpp>

#include <set>
#include <string>
#include <vector>

namespace sandboxclaim::step {

/// All that a worker needs to run the policy's agents. Each Lease is made here, because the right to create one
/// cannot be limited to a name.
inline std::vector<json::object> render_worker_rights(const policy& given, const object_key& worker) {
    std::vector<json::object> made;
    const auto add_role = [&](const object_key& about, std::string_view prefix, json::array rules) {
        const object_meta metadata{
            .name = fmt::format("{}:{}:{}:{}", prefix, about.name, worker.namespace_, worker.name),
            .namespace_ = about.namespace_};
        const json::object subject{{"kind", "ServiceAccount"}, {"name", worker.name}, {"namespace", worker.namespace_}};
        for (json::object& one : render_role(metadata, std::move(rules), subject)) made.push_back(std::move(one));
    };
    const auto rule = [](const object_key& key, const std::vector<std::string>& verbs, std::string_view part = "") {
        return role_rule(group_of(key.type), {fmt::format("{}{}", info_of(key.type).plural, part)}, verbs,
                         key.name.empty() ? std::vector<std::string>() : std::vector{key.name});
    };
    std::set<object_key> sandboxes;
    for (const auto& [workflow_name, workflow] : given.workflows) {
        for (const auto& [name, agent] : workflow.agents) sandboxes.insert(agent.key_as(resource::sandbox));
    }
    for (const object_key& sandbox : sandboxes) {
        const object_key pod{resource::pod, sandbox.namespace_, sandbox.name};
        const object_key lease = lease_key(sandbox.namespace_, sandbox.name);
        made.push_back(manifest(resource::lease, {.name = lease.name, .namespace_ = lease.namespace_}, json::object()));
        // An exec over a WebSocket takes `get`, and from Kubernetes 1.35 `create` too.
        add_role(sandbox, "step-worker",
                 {rule(sandbox, {"get"}), rule(pod, {"get"}), rule(pod, {"get", "create"}, "/exec"),
                  rule({resource::network_policy}, {"list"}), rule(lease, {"get", "patch"})});
    }
    if (const auto gateway = gateway_address::parse(given.gateway_url))
        add_role(gateway->service, "step-gateway", json::array(1, rule(gateway->service, {"get"})));
    return made;
}

}  // namespace sandboxclaim::step
