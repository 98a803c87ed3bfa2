#pragma once

#include <sandboxclaim/testing/simulation/scene.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace sandboxclaim::testing {

/// A claim that a user forges has this in each path that it asks for.
inline constexpr std::string_view forged_name = "forged";

/// A pod always has a policy, serves one session, and has no mount or target that the daemon did not grant.
class isolation_check {
public:
    explicit isolation_check(scene& world) : world_(world) {
        world.observers.emplace_back([this](const object_key& key, const api_object* before, const api_object* after) {
            if (key.type == resource::network_policy) on_policy(key, as<k8s::network_policy>(after));
            if (key.type == resource::pod || key.type == resource::network_policy) check_cover(key.namespace_);
            if (!before && after) on_created(key, *after);
        });
    }

    void on_acquired(const object_key& runtime, const acquire_call& call, const acquired& given) {
        const claim_spec& spec = specs_[given.uid];
        const std::string& id = spec.sandbox_id.empty() ? given.uid : spec.sandbox_id;
        if (handed_to_.try_emplace(id, given.uid).first->second != given.uid)
            world_.violate(given.name + " was handed out twice");
        if (spec.agent_runtime_ref.name != runtime.name || spec.session_id != call.session_id ||
            spec.handle != call.handle) {
            world_.violate(fmt::format("session {} was given {}, which is another's", call.session_id, given.name));
        }
        for (const auto& [port, address] : given.addresses) {
            if (served_at_[address.substr(0, address.find(':'))] == id) continue;
            world_.violate(fmt::format("{} is not an address of {}", address, given.name));
        }
    }

    void on_job(const volume_request& request) {
        const auto* prepare = std::get_if<job::prepare>(&request.job);
        const auto* promote = std::get_if<job::promote>(&request.job);
        if (prepare || promote)
            check_granted(prepare ? prepare->work.sandbox_id : promote->work.sandbox_id, "has files");
    }

    /// A pod of the namespace that no policy confines both ways, or null.
    const k8s::pod* uncovered_pod(const std::string& namespace_) const {
        for (const object_key& key : world_.truth.keys_in({resource::pod, namespace_})) {
            const auto* pod = world_.truth.find<k8s::pod>(key);
            const auto covers = [&](const k8s::network_policy* policy) {
                return policy->spec.policy_types.size() == 2 && policy->spec.pod_selector.matches(pod->metadata.labels);
            };
            const auto policies = [&](std::string_view id) {
                return world_.truth.group<k8s::network_policy>(topic::policies(namespace_, id));
            };
            if (std::ranges::none_of(policies(""), covers) &&
                std::ranges::none_of(policies(value_at(pod->metadata.labels, label::sandbox_id)), covers)) {
                return pod;
            }
        }
        return nullptr;
    }

private:
    /// A policy that someone else has spoilt is their doing until the daemon has had time to see it. The baseline
    /// covers a spare whose own policy one leader deletes while another's create of its pod is on the way.
    void on_policy(const object_key& key, const k8s::network_policy* policy) {
        if (world_.writer.replica.empty() || (!policy && key != baseline_policy_key(key.namespace_))) {
            spoilt_.insert(key);
        } else if (policy && key == baseline_policy_key(key.namespace_) && policy->spec == render_baseline_policy()) {
            spoilt_.erase(key);
        }
    }

    void check_cover(const std::string& namespace_) {
        if (spoilt_.contains(baseline_policy_key(namespace_))) return;
        if (const k8s::pod* pod = uncovered_pod(namespace_)) {
            world_.violate(fmt::format("pod {} has no policy", pod->metadata.name));
        }
    }

    void on_created(const object_key& key, const api_object& object) {
        const std::string id(value_at(object.metadata.labels, label::sandbox_id));
        if (key.type == resource::claim) on_claim(*as<sandbox_claim>(&object));
        if (key.type == resource::service) served_at_[as<k8s::service>(&object)->spec.cluster_ip] = id;
        if ((key.type != resource::deployment && key.type != resource::sandbox && key.type != resource::pod) ||
            world_.writer.replica.empty())
            return;
        check_granted(id, "has a workload");
        const object_key policy{resource::network_policy, key.namespace_, key.name};
        if (!world_.truth.find(policy) && !spoilt_.contains(policy)) {
            world_.violate(fmt::format("{} was made before its policy", to_string(key)));
        }
    }

    void on_claim(const sandbox_claim& claim) {
        specs_[claim.metadata.uid] = claim.spec;
        if (!claim.spec.needs_proof()) return;
        if (world_.writer.replica.empty()) {
            ungranted_.insert(claim.metadata.uid);
        } else if (claim.spec.target_path.ends_with(forged_name) || directory_of(claim).ends_with(forged_name)) {
            world_.violate(claim.metadata.name + " inherited what a forged claim asked for");
        }
    }

    void check_granted(const std::string& sandbox_id, std::string_view deed) {
        if (ungranted_.contains(sandbox_id)) world_.violate(fmt::format("the forged claim {} {}", sandbox_id, deed));
    }

    scene& world_;
    /// By UID.
    std::map<std::string, claim_spec> specs_;
    std::set<std::string> ungranted_;
    /// The claim that each sandbox id was first handed out as.
    std::map<std::string, std::string> handed_to_;
    /// The sandbox id behind each cluster IP.
    std::map<std::string, std::string> served_at_;
    std::set<object_key> spoilt_;
};

}  // namespace sandboxclaim::testing
