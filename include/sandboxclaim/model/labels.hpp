#pragma once

#include <sandboxclaim/model/object.hpp>

#include <algorithm>
#include <string>
#include <vector>

namespace sandboxclaim {

namespace label {
inline constexpr const char* managed_by = "app.kubernetes.io/managed-by";
inline constexpr const char* component = "app.kubernetes.io/component";
inline constexpr const char* part_of = "app.kubernetes.io/part-of";
inline constexpr const char* name = "app.kubernetes.io/name";
inline constexpr const char* namespace_name = "kubernetes.io/metadata.name";
inline constexpr const char* instance = "app.kubernetes.io/instance";
inline constexpr const char* platform_component = "omnia.altairalabs.ai/component";
inline constexpr const char* sandbox_id = "omnia.altairalabs.ai/sandbox-id";
inline constexpr const char* claim = "omnia.altairalabs.ai/sandbox-claim";
inline constexpr const char* session = "omnia.altairalabs.ai/sandbox-session";
inline constexpr const char* runtime = "omnia.altairalabs.ai/sandbox-agent-runtime";
inline constexpr const char* ended = "omnia.altairalabs.ai/sandbox-ended";
inline constexpr const char* authority = "omnia.altairalabs.ai/sandbox-ca";
/// On stored browser sessions, and on the shelves that own them.
inline constexpr const char* browser_sessions = "omnia.altairalabs.ai/sandbox-browser-sessions";
/// On the pods that share a volume which only one node can mount.
inline constexpr const char* one_node = "omnia.altairalabs.ai/sandbox-one-node";
}  // namespace label

namespace annotation {
/// On a Deployment and its pods: a fingerprint of what the class asked for.
inline constexpr const char* template_hash = "omnia.altairalabs.ai/sandbox-template";
/// On a Deployment: the generation that our last write gave it. Any other means that someone edited it.
inline constexpr const char* generation = "omnia.altairalabs.ai/sandbox-generation";
/// On what was made as a spare: its sandbox id, and the revision of its class.
inline constexpr const char* spare = "omnia.altairalabs.ai/sandbox-spare";
/// On a claim: shows the leader that another replica created it.
inline constexpr const char* seal = "omnia.altairalabs.ai/sandbox-seal";
/// On a volume agent's pod: the PVC that it mounts.
inline constexpr const char* volume = "omnia.altairalabs.ai/sandbox-volume";
/// On the drain's Lease: a person has ended the drain.
inline constexpr const char* cancelled = "omnia.altairalabs.ai/cancelled";
/// On the drain's Lease, followed by a hash: work that ended somewhere other than at its target's HEAD.
inline constexpr std::string_view unpromoted = "omnia.altairalabs.ai/unpromoted-";
/// On a standing workspace's Lease: the live credential's hash, and the steps that were started there.
inline constexpr const char* steps = "omnia.altairalabs.ai/steps";
}  // namespace annotation

inline constexpr const char* manager_name = "sandboxclaim";

/// What a proxy's pods have where a sandbox's have its claim's name or its id, so that no selector mistakes them.
inline std::string proxy_label_of(std::string_view sandbox_label) {
    return fmt::format("{}.proxy", sandbox_label);
}

inline bool is_managed(const api_object& object) {
    return value_at(object.metadata.labels, label::managed_by) == manager_name;
}

struct label_requirement {
    std::string key{};
    std::string operator_{};
    std::vector<std::string> values{};

    bool operator==(const label_requirement&) const = default;

    bool matches(const string_map& labels) const {
        const auto found = labels.find(key);
        if (operator_ == "Exists" || operator_ == "DoesNotExist") {
            return (found != labels.end()) == (operator_ == "Exists");
        }
        const bool listed = found != labels.end() && std::ranges::contains(values, found->second);
        return listed == (operator_ == "In");
    }
};
BOOST_DESCRIBE_STRUCT(label_requirement, (), (key, operator_, values))

inline bool contains_all(const string_map& labels, const string_map& wanted) {
    return std::ranges::includes(labels, wanted);
}

struct label_selector {
    string_map match_labels{};
    std::vector<label_requirement> match_expressions{};

    bool operator==(const label_selector&) const = default;

    bool selects_everything() const { return match_labels.empty() && match_expressions.empty(); }

    bool matches(const string_map& labels) const {
        return contains_all(labels, match_labels) &&
               std::ranges::all_of(match_expressions, [&](const auto& one) { return one.matches(labels); });
    }
};
BOOST_DESCRIBE_STRUCT(label_selector, (), (match_labels, match_expressions))

}  // namespace sandboxclaim
