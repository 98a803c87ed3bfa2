#pragma once

#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/network_words.hpp>
#include <sandboxclaim/render/proxy.hpp>
#include <sandboxclaim/testing/offline/trial.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace sandboxclaim::offline {

/// What a sandbox's pod has to do with the world, one phrase for each opening.
struct reach {
    std::vector<std::string> reached_by{};
    std::vector<std::string> reaches{};
    std::vector<std::string> files{};
};
BOOST_DESCRIBE_STRUCT(reach, (), (reached_by, reaches, files))

namespace in_words {

using sandboxclaim::in_words::peer;
using sandboxclaim::in_words::ports;

inline void add_rules(std::vector<std::string>& into, const std::vector<k8s::policy_rule>& rules,
                      const std::string& namespace_, const std::string& credit) {
    for (const k8s::policy_rule& rule : rules) {
        const std::vector<k8s::policy_peer>& peers = rule.from.empty() ? rule.to : rule.from;
        const std::string_view what =
            rule == detail::cluster_dns_rule() ? "the cluster's DNS, which can carry data out: " : "";
        if (peers.empty()) into.push_back(fmt::format("any address, on {}{}", ports(rule.ports), credit));
        for (const k8s::policy_peer& one : peers)
            into.push_back(fmt::format("{}{}, on {}{}", what, peer(one, namespace_), ports(rule.ports), credit));
    }
}

inline void add_policy(reach& into, const k8s::network_policy& policy, const std::string& credit) {
    if (policy.spec.governs("Ingress"))
        add_rules(into.reached_by, policy.spec.ingress, policy.metadata.namespace_, credit);
    if (policy.spec.governs("Egress")) add_rules(into.reaches, policy.spec.egress, policy.metadata.namespace_, credit);
}

/// The mounts of a pod's containers.
inline std::vector<std::string> mounts(const json::object& pod) {
    std::vector<std::string> found;
    const json::value volumes = testing::value_in(pod, "/volumes");
    const json::value mounted = testing::value_in(pod, "/containers/0/volumeMounts");
    for (const json::value& mount : mounted.is_array() ? mounted.get_array() : json::array()) {
        const json::value& volume = *std::ranges::find(volumes.as_array(), text_in(mount, "name"),
                                                       [](const json::value& one) { return text_in(one, "name"); });
        std::string what = "its own, and lost with the pod";
        if (const json::value* claim = volume.as_object().if_contains("persistentVolumeClaim"))
            what =
                fmt::format("{} on PersistentVolumeClaim {}", text_in(mount, "subPath"), text_in(*claim, "claimName"));
        if (const json::value* secret = volume.as_object().if_contains("secret"))
            what = fmt::format("from Secret {}", text_in(*secret, "secretName"));
        const bool read_only = testing::value_in(mount.as_object(), "/readOnly") == true;
        found.push_back(
            fmt::format("{}, {}: {}", text_in(mount, "mountPath"), read_only ? "read-only" : "writable", what));
    }
    return found;
}

inline std::string connection(const sandbox_connection& bound) {
    std::string text = fmt::format("{}, through its own proxy, by Connection {}", fmt::join(bound.spec.hosts, ", "),
                                   bound.metadata.name);
    if (const auto& secret = bound.spec.secret)
        text += fmt::format(", with Secret {} as {}{}", secret->name, secret->variable, secret->file);
    if (const auto& session = bound.spec.browser_session)
        text += session->is_personal() ? ", signed in as its user" : ", signed in with a shared session";
    return text;
}

}  // namespace in_words

/// Reads the objects that were `made` for the claim, and the given policies that add to them.
inline reach reach_of(const inventory& given, const sandbox_claim& claim, const std::vector<json::object>& made) {
    const std::string& namespace_ = claim.metadata.namespace_;
    reach found;
    string_map labels;
    for (const json::object& object : made) {
        const auto [type, where, name] = testing::key_of(object);
        if (name != sandbox_name_of(claim.metadata.name) || type == resource::service) continue;
        if (type == resource::network_policy) {
            auto policy = decode<k8s::network_policy>(object);
            std::erase_if(policy.spec.egress, [](const k8s::policy_rule& rule) {
                return rule.ports == rule_to_proxy({}).ports && !rule.to.front().namespace_selector;
            });
            in_words::add_policy(found, policy, "");
            continue;
        }
        const json::object& pod =
            type == resource::pod
                ? object
                : object.at("spec").at(type == resource::sandbox ? "podTemplate" : "template").as_object();
        labels = testing::metadata_of(pod).labels;
        found.files = in_words::mounts(pod.at("spec").as_object());
    }
    for (const connection_binding& binding : claim.spec.connections)
        found.reaches.push_back(
            in_words::connection(given.find(claim.connection_key(binding.name))->as<sandbox_connection>()));
    for (const given_ptr& policy : given.policies_on(namespace_, labels))
        in_words::add_policy(found, policy->as<k8s::network_policy>(), ", through " + to_string(policy->key));
    for (const std::string& name : given.find(claim.class_key())->as<sandbox_class>().spec.egress.tolerated_policies) {
        const object_key key{resource::network_policy, namespace_, name};
        if (given.find(key)) continue;
        for (auto* side : {&found.reached_by, &found.reaches})
            side->push_back(
                fmt::format("whatever {} allows, which is tolerated and not among the files", to_string(key)));
    }
    if (!claim.spec.target_path.empty())
        found.files.insert(found.files.begin() + (found.files.empty() ? 0 : 1),
                           "its workspace is promoted to " + claim.spec.target_path);
    return found;
}

}  // namespace sandboxclaim::offline
