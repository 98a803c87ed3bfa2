#pragma once

#include <sandboxclaim/testing/simulation/checks.hpp>

#include <set>
#include <string>

/// What must hold once the faults have stopped for a while. Each returns the cause if it does not, or else nothing.
namespace sandboxclaim::testing {

namespace detail {

/// It opens what the claim's Connections say now, to its own sandbox, at the address that the pod knows.
inline std::string_view fault_of_proxy(const scene& world, const sandbox_claim& claim) {
    const auto& proxy = world.options.install.egress_proxy;
    if (claim.spec.connections.empty() || !proxy) return "";
    const sandbox_objects found = find_proxy(world.truth, claim);
    if (awaited_proxy(claim, found)) return "has no proxy that is ready";
    if (found.policy->spec != render_proxy_policy(claim, *proxy) || found.service->spec != render_proxy_service(claim))
        return "has a spoilt proxy";

    std::set<std::string> due;
    std::set<std::string> opened;
    for (const connection_binding& binding : claim.spec.connections) {
        const auto* bound = world.truth.find<sandbox_connection>(claim.connection_key(binding.name));
        for (const std::string& host : bound ? bound->spec.hosts : std::vector<std::string>())
            due.insert("--allow-host=" + sandboxclaim::detail::folded_host(host));
    }
    const json::value args = value_in(world.server.objects().at(claim.proxy_key(resource::deployment)),
                                      "/spec/template/spec/containers/0/args");
    for (const json::value& one : args.as_array()) {
        if (one.as_string().starts_with("--allow-host=")) opened.emplace(one.as_string());
    }
    return opened == due ? "" : "has a proxy with the wrong hosts";
}

inline std::string_view fault_of_sandbox(const scene& world, const sandbox_claim& claim) {
    const auto* runtime = world.truth.find<agent_runtime>(claim.runtime_key());
    const auto* offered = world.truth.find<sandbox_class>(claim.class_key());
    const auto* policy = world.truth.find<k8s::network_policy>(claim.sandbox_key(resource::network_policy));
    const auto* service = world.truth.find<k8s::service>(claim.sandbox_key(resource::service));
    const sandbox_objects found = find_sandbox(world.truth, claim);
    const api_object* workload = found.workload().second;
    if (!claim.is(claim_phase::bound)) return "has a slot and is not Bound";
    if (!runtime || !offered || !policy || !service || !workload) return "lacks one of its objects";
    if (policy->spec != render_policy(claim, *runtime, offered->spec, policy->spec.egress))
        return "has a spoilt policy";
    if (service->spec.selector != one_sandbox(claim)) return "has a spoilt Service";
    if (found.deployment && !is_as_written(*found.deployment)) return "has a spoilt Deployment";
    for (const api_object* object : std::to_array<const api_object*>({policy, service, workload})) {
        if (!is_managed(*object) || object->metadata.owner_references != sandbox_metadata(claim).owner_references)
            return "has an object with spoilt metadata";
    }
    if (found.upstream && !is_as_written(*found.upstream)) return "has a spoilt Sandbox";
    if (const std::string_view fault = fault_of_proxy(world, claim); !fault.empty()) return fault;
    if (world.truth.has(claim.grant_key())) return "still has its grant";
    if (claim.needs_finalizer() && !claim.has_finalizer()) return "lacks its finalizer";
    return claim.status.addresses == addresses_of(*service, offered->spec) ? "" : "shows a wrong address";
}

/// Each runtime has all the spares that it wants and has room for, and no more.
inline std::string fault_of_pools(const scene& world, std::map<object_key, int> holders) {
    std::map<std::string, int> spares;
    for (const resource type : {resource::deployment, resource::sandbox, resource::pod}) {
        for (const api_object* workload : world.all<api_object>(type)) {
            if (const owner_reference* owner = spare_owner(*workload)) ++spares[owner->uid];
        }
    }
    for (const agent_runtime* runtime : world.all<agent_runtime>(resource::runtime)) {
        const auto key = runtime->registry_key();
        const auto* registry = key ? world.truth.find<tool_registry>(*key) : nullptr;
        if (!registry || check_runtime(runtime->key(), runtime)) continue;
        std::set<const sandbox_class*> classes;
        for (const registry_sandbox& entry : registry->spec.sandboxes) {
            const auto* offered = world.truth.find<sandbox_class>(entry.class_.key_from(runtime->metadata.namespace_));
            const auto declared = declared_spec(*runtime, registry, {}, entry.name, offered);
            if (declared && may_be_warm(*declared)) classes.insert(offered);
        }
        int wanted = 0;
        for (const sandbox_class* offered : classes) wanted += offered ? offered->spec.warm.spares : 0;
        const int due = std::clamp(runtime->spec.sandbox.max_concurrent - holders[runtime->key()], 0, wanted);
        const int found = spares[runtime->metadata.uid];
        if (found != due)
            return fmt::format("{} has {} spares, and should have {}", runtime->metadata.name, found, due);
    }
    return {};
}

}  // namespace detail

inline std::string unrepaired(const scene& world, const isolation_check& isolation) {
    std::map<object_key, int> holders;
    const auto claims = world.all<sandbox_claim>(resource::claim);
    for (const sandbox_claim* claim : claims) {
        const std::string& name = claim->metadata.name;
        if (claim->deleting() || claim->settling()) return name + " has not finished ending";
        if (!claim->status.phase) return name + " has not been examined";
        if (isolation.uncovered_pod(claim->metadata.namespace_)) return "a pod has no policy";
        if (!claim->holds_slot() || claim->spec.enrolment) continue;
        ++holders[claim->runtime_key()];
        if (const auto fault = detail::fault_of_sandbox(world, *claim); !fault.empty())
            return fmt::format("{} {}", name, fault);
    }
    for (const sandbox_claim* claim : claims) {
        const auto* runtime = world.truth.find<agent_runtime>(claim->runtime_key());
        const bool queued = claim->waits_for_slot() && claim->ready().reason == name_of(reason::ceiling_reached);
        if (queued && holders[claim->runtime_key()] < settings_of(runtime).max_concurrent) {
            return claim->metadata.name + " waits for a slot that is free";
        }
    }
    return detail::fault_of_pools(world, holders);
}

/// Once no claim should be left.
inline std::string left_over(const scene& world) {
    for (const resource type : {resource::claim, resource::deployment, resource::sandbox, resource::pod,
                                resource::service, resource::network_policy, resource::secret}) {
        for (const object_key& key : world.truth.keys_in({type})) {
            const bool declared = std::ranges::contains(world.options.objects, key, key_of);
            const auto& store = world.options.install.session_store;
            if (store && key.namespace_ == store->service.namespace_) continue;
            if (!declared && key != baseline_policy_key(key.namespace_)) return to_string(key) + " is left over";
        }
    }
    for (const auto& [volume, content] : world.volume.contents) {
        if (!content.records.empty())
            return fmt::format("the record of {} is left over", content.records.begin()->first);
        for (const auto& [path, directory] : content.directories) {
            const bool due = world.options.install.scratch_retention <= std::chrono::minutes(5);
            if (due && is_within(path, scratch_folder)) return path + " is left over";
        }
    }
    return {};
}

}  // namespace sandboxclaim::testing
