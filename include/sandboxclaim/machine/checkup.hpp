#pragma once

#include <sandboxclaim/machine/explanation.hpp>
#include <sandboxclaim/machine/spare.hpp>
#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/model/checkup_line.hpp>
#include <sandboxclaim/policy/class_checks.hpp>
#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sandboxclaim {

/// What one team has, as read from the cluster.
struct team_setup {
    std::string namespace_{};
    std::optional<team_workspace> workspace{};
    std::vector<agent_runtime> runtimes{};
    std::vector<tool_registry> registries{};
    /// The namespace's and the cluster's.
    std::vector<sandbox_class> classes{};
    std::vector<k8s::network_policy> policies{};
    std::vector<api_object> pods{};
    std::vector<api_object> accounts{};
};

/// The policy's own selector, narrowed to the pods that are not sandboxes.
inline label_selector without_sandboxes(label_selector selector) {
    selector.match_expressions.push_back({label::sandbox_id, "DoesNotExist"});
    return selector;
}

namespace detail {

class team_examiner {
public:
    explicit team_examiner(const team_setup& team) : team_(team) {}

    std::vector<checkup_line> examine() && {
        if (team_.runtimes.empty()) add(checkup_level::note, "runtimes", team_.namespace_ + " has no AgentRuntime");
        for (const agent_runtime& runtime : team_.runtimes) examine(runtime);
        // A team that has declared nothing yet still wants to know.
        if (!has_sandbox_) examine_policies(agent_runtime{}, class_spec{});
        if (conflicts_.empty()) add(checkup_level::ok, "policies", "no other NetworkPolicy opens a sandbox");
        return std::move(lines_);
    }

private:
    template <class T>
    static const T* with_key(const std::vector<T>& objects, const object_key& key) {
        const auto found = std::ranges::find_if(objects, [&](const T& one) { return one.key_as(key.type) == key; });
        return found == objects.end() ? nullptr : &*found;
    }

    void add(checkup_level level, std::string check, std::string message, std::string fix = {}) {
        lines_.push_back({level, std::move(check), std::move(message), std::move(fix)});
    }

    void examine(const agent_runtime& runtime) {
        const verdict refused = check_runtime(runtime.key(), &runtime);
        if (refused && refused->why == reason::sandboxes_disabled) {
            add(checkup_level::note, "runtimes", refused->message);
        } else if (const std::string fault = refused ? refused->message : fault_of(runtime); !fault.empty()) {
            add(checkup_level::fault, "runtimes", fault);
        } else {
            add(checkup_level::ok, "runtimes", to_string(runtime.key()) + " has its account, registry and classes");
        }
        if (const std::string lack = refused ? "" : lack_of_clients(runtime, team_.pods); !lack.empty()) {
            add(checkup_level::note, "runtimes", lack,
                "give the agent's pod those labels, or set the runtime's sandbox.clientSelector");
        }
    }

    std::string fault_of(const agent_runtime& runtime) {
        const auto key = runtime.registry_key();
        const tool_registry* registry = key ? with_key(team_.registries, *key) : nullptr;
        if (!registry) return declared_spec(runtime, nullptr, {}, {}).error().message;
        const auto find_class = [this](const object_key& wanted) { return with_key(team_.classes, wanted); };
        std::string first = registry_fault(*registry, find_class);
        for (const registry_sandbox& entry : registry->spec.sandboxes) {
            const object_key wanted = entry.class_.key_from(team_.namespace_);
            const sandbox_class* offered = find_class(wanted);
            if (offered) examine_policies(runtime, offered->spec);
            if (first.empty()) first = offered ? fault_of(*offered) : to_string(wanted) + " does not exist";
        }
        const object_key account{resource::account, team_.namespace_, account_name_of(runtime, workspace())};
        return first.empty() && !with_key(team_.accounts, account) ? to_string(account) + " does not exist" : first;
    }

    std::string fault_of(const sandbox_class& offered) const {
        verdict refused = check_class(offered);
        if (!refused && offered.spec.filesystem.workspace) refused = check_storage(team_.namespace_, workspace());
        return refused ? refused->message : "";
    }

    const team_workspace* workspace() const { return team_.workspace ? &*team_.workspace : nullptr; }

    void examine_policies(const agent_runtime& runtime, const class_spec& offered) {
        has_sandbox_ = true;
        string_map labels = pod_labels(stand_in(runtime, {}, "trial", {"trial"}), offered);
        labels[label::session] = "trial";
        for (const k8s::network_policy& other : team_.policies) {
            const std::string& name = other.metadata.name;
            if (!check_not_widened(other, labels, offered.egress) || !conflicts_.insert(name).second) continue;
            const json::object patch{
                {"spec", json::object{{"podSelector", encode(without_sandboxes(other.spec.pod_selector))}}}};
            add(checkup_level::fault, "policies",
                to_string(other.key_as(resource::network_policy)) + " opens sandboxes, so their claims fail",
                fmt::format("kubectl -n {} patch networkpolicy {} --type merge -p '{}'", team_.namespace_, name,
                            json::serialize(patch)));
        }
    }

    const team_setup& team_;
    std::vector<checkup_line> lines_;
    std::set<std::string> conflicts_;
    bool has_sandbox_ = false;
};

}  // namespace detail

/// What would keep a namespace's agents from getting or reaching their sandboxes.
inline std::vector<checkup_line> examine_team(const team_setup& team) {
    return detail::team_examiner(team).examine();
}

}  // namespace sandboxclaim
