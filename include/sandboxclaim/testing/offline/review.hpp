#pragma once

#include <sandboxclaim/machine/blueprint.hpp>
#include <sandboxclaim/testing/offline/blame.hpp>
#include <sandboxclaim/testing/offline/trial.hpp>

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

/// Puts the objects that the API server would take through the daemon's own checks, alone and together.
class review {
public:
    review(const inventory& given, settings chosen)
        : given_(given), install_{.chosen = std::move(chosen), .has_volume_port = true, .has_grant_port = true} {}

    std::vector<finding> run() && {
        for (const given_ptr& one : given_.all()) {
            const std::size_t before = faults_;
            if (one->admitted && is_ours(one->key.type)) alone(*one);
            if (!one->admitted || faults_ > before) faulty_.insert(one->key);
        }
        for (const given_ptr& one : given_.all()) {
            if (!faulty_.contains(one->key)) together(one);
        }
        for_each_declared(given_, [this](const trial& one) { try_out(one); });
        return std::move(findings_);
    }

private:
    /// Many claims can meet the same fault of a class.
    void add(finding found) {
        if (!found.is_note()) ++faults_;
        if (told_.insert(finding_text(found)).second) findings_.push_back(std::move(found));
    }

    void add(const given_object& culprit, const field_path& within, const verdict& refused) {
        if (refused) add(blame(culprit, within, refused->message));
    }

    void alone(const given_object& one) {
        if (!one.decoded->defect.empty()) {
            add(blame(one, {}, one.decoded->defect));
            return;
        }
        switch (one.key.type) {
            case resource::claim: add(one, {"spec"}, check_claim(one.as<sandbox_claim>())); break;
            case resource::sandbox_class:
            case resource::cluster_sandbox_class: class_alone(one); break;
            case resource::runtime: runtime_alone(one); break;
            case resource::registry: registry_alone(one); break;
            case resource::workspace: workspace_alone(one); break;
            case resource::connection: connection_alone(one); break;
            default: break;
        }
    }

    void class_alone(const given_object& one) {
        add(one, {"spec"}, first_refusal(one.as<sandbox_class>(), check_class, check_templates));
        validation pod;
        pod.validate(pod_rules_of_class(), one.stored);
        for (field_fault& fault : pod.faults)
            add(one.at({std::move(fault.path), "the pod would be refused: " + fault.cause, objector::daemon}));
    }

    void connection_alone(const given_object& one) {
        const auto& proxy = install_.chosen.egress_proxy;
        if (!proxy) return;
        if (const auto hosts = hosts_of(one.as<sandbox_connection>(), *proxy->suffixes); !hosts)
            add(one, {"spec"}, hosts.error());
    }

    /// A runtime without sandboxes is no fault until something asks it for one.
    void runtime_alone(const given_object& one) {
        const verdict refused = check_runtime(one.key, &one.as<agent_runtime>());
        if (refused && refused->why != reason::sandboxes_disabled) add(one, {"spec"}, refused);
    }

    /// The daemon reports only a registry's first fault, so it is asked about each entry by itself.
    void registry_alone(const given_object& one) {
        const auto& registry = one.as<tool_registry>();
        const class_finder find_class = [this](const object_key& key) {
            const given_ptr found = given_.find(key);
            return found && found->admitted ? &found->as<sandbox_class>() : nullptr;
        };
        for (std::size_t at = 0; at < registry.spec.sandboxes.size(); ++at) {
            tool_registry single;
            single.spec.sandboxes = {registry.spec.sandboxes[at]};
            if (const std::string fault = registry_fault(single, find_class); !fault.empty())
                add(blame(one, {"spec", "sandboxes", std::to_string(at)}, fault));
        }
        for (std::size_t at = 0; at < registry.spec.handlers.size(); ++at) {
            if (const std::string fault = handler_fault(registry.spec.handlers[at], registry, find_class);
                !fault.empty())
                add(blame(one, {"spec", "handlers", std::to_string(at), "sandbox"}, fault));
        }
    }

    void workspace_alone(const given_object& one) {
        const auto& workspace = one.as<team_workspace>();
        const std::vector<mount_role>& roles = workspace.spec.sandbox_mount_roles;
        for (std::size_t at = 0; at < roles.size(); ++at) {
            const auto role = find_role(roles[at].name, install_.chosen.mount_roles, workspace);
            if (!role) add(one, {"spec", "sandboxMountRoles", std::to_string(at)}, role.error());
        }
        const std::string& owned = workspace.spec.namespace_.name;
        if (const given_ptr first = given_.owner_of(owned); !owned.empty() && first.get() != &one) {
            add(one.at({{"spec", "namespace", "name"},
                        to_string(first->key) + " has this namespace too, and only the older of the two counts",
                        objector::daemon}));
        }
    }

    void together(const given_ptr& one) {
        switch (one->key.type) {
            case resource::claim: claim_together(one); break;
            case resource::sandbox_class: class_together(*one); break;
            case resource::runtime: runtime_together(*one); break;
            case resource::connection: connection_together(*one); break;
            default: break;
        }
    }

    /// The chart has the usual class to enrol in, so only another has to be among the files.
    void connection_together(const given_object& one) {
        const auto& session = one.as<sandbox_connection>().spec.browser_session;
        if (!session) return;
        const field_path field = field_path{"spec", "browserSession"} / "enrolmentClass";
        const object_key key = session->class_to_enrol_in().key_from(one.key.namespace_);
        const given_ptr offered = session->enrolment_class ? follow(one, field, key) : given_.find(key);
        if (!offered || faulty_.contains(key)) return;
        if (const verdict refused = check_interactive(offered->as<sandbox_class>()))
            add(one.at({field, refused->message, objector::daemon}));
    }

    void claim_together(const given_ptr& one) {
        const trial asked = trial_of_claim(given_, one);
        const claim_spec& spec = asked.claim.spec;
        if (!spec.enrolment) follow(*one, {"spec", "agentRuntimeRef", "name"}, asked.claim.runtime_key());
        try_out(asked);
        if (spec.needs_proof()) {
            const std::string cause = not_granted(spec, "anyone else's is refused").message;
            const char* field = spec.target_path.empty() ? "connections" : "targetPath";
            if (spec.shared_mount()) field = spec.mount ? "mount" : "mounts";
            add(one->at({{"spec", field}, cause, objector::note}));
            return;
        }
        const auto& runtime = asked.runtime->as<agent_runtime>();
        const given_ptr registry = given_.find(runtime.registry_key().value_or(object_key{resource::registry}));
        if (!registry || spec.handle.empty()) return;
        const given_ptr offered = given_.find(asked.claim.class_key());
        const auto declared = declared_spec(runtime, &registry->as<tool_registry>(), spec.session_id, spec.handle,
                                            offered ? &offered->as<sandbox_class>() : nullptr);
        if (declared && matches_declared(spec, *declared)) return;
        add(one->at({{"spec", "handle"},
                     to_string(registry->key) + " does not declare this claim, so no acquire would be given it",
                     objector::note}));
    }

    void class_together(const given_object& one) {
        const auto& offered = one.as<sandbox_class>();
        check_egress(one, one.key.namespace_);
        const given_ptr workspace = given_.owner_of(one.key.namespace_);
        for (std::size_t at = 0; workspace && at < offered.spec.mounts.size(); ++at) {
            const std::string& name = offered.spec.mounts[at].role;
            const auto role = find_role(name, install_.chosen.mount_roles, workspace->as<team_workspace>());
            if (name == scratch_role || role || role.error().why != reason::unknown_mount_role) continue;
            add(one.at({{"spec", "mounts", std::to_string(at), "role"}, role.error().message, objector::note}));
        }
    }

    void runtime_together(const given_object& one) {
        const auto& runtime = one.as<agent_runtime>();
        if (!runtime.spec.sandbox.enabled) return;
        if (const auto registry = runtime.registry_key()) {
            follow(one, {"spec", "toolRegistryRef", "name"}, *registry);
            return;
        }
        // With no registry at all, it can still have claims that are written by hand.
        add(blame(one, {"spec", "toolRegistryRef"}, declared_spec(runtime, nullptr, {}, {}).error().message,
                  runtime.spec.tool_registry_ref.name.empty() ? objector::note : objector::daemon));
    }

    /// What was probably meant by a reference that leads nowhere, as the end of a sentence.
    std::string near_miss(const object_key& wanted) const {
        constexpr std::size_t most_compared = 50;
        const bool is_class = wanted.type == resource::sandbox_class;
        if (is_class && given_.find({resource::cluster_sandbox_class, "", wanted.name}))
            return "; did you mean to set kind: ClusterSandboxClass?";
        const std::vector<given_ptr> others = given_.of_kind(wanted.type, wanted.namespace_, most_compared);
        std::vector<std::string_view> names;
        names.reserve(others.size());
        for (const given_ptr& other : others) {
            if (is_object_name(other->key.name)) names.emplace_back(other->key.name);
        }
        return advice_on(wanted.name, names);
    }

    /// Files that hold no object of a kind are taken to rely on the cluster for it.
    given_ptr follow(const given_object& from, const field_path& field, const object_key& wanted) {
        if (given_ptr found = given_.find(wanted)) return found;
        const std::string advice = near_miss(wanted);
        const bool expected = is_ours(wanted.type) && (given_.has_any(wanted.type) || !advice.empty());
        add(from.at({field, fmt::format("{} is not among the files{}", printable(to_string(wanted)), advice),
                     expected ? objector::daemon : objector::note}));
        return nullptr;
    }

    /// Returns the Services that are given.
    service_map check_egress(const given_object& owner, const std::string& namespace_) {
        sandbox_class single = owner.as<sandbox_class>();
        const std::vector<allowed_service> allowed = single.spec.egress.allowed_services;
        service_map services;
        for (std::size_t at = 0; at < allowed.size(); ++at) {
            const field_path field{"spec", "egress", "allowedServices", std::to_string(at)};
            const object_key key = allowed[at].key_from(namespace_);
            if (const given_ptr service = given_.find(key)) services[key] = &service->as<k8s::service>();
            single.spec.egress.allowed_services = {allowed[at]};
            const auto rules = resolve_egress(single, namespace_, services, install_.chosen);
            if (rules) {
                follow(owner, field, key);
            } else {
                add(blame(owner, field, rules.error().message));
            }
        }
        return services;
    }

    /// Null if the namespace is in use, and the files hold Workspaces for other namespaces only.
    given_ptr storage_for(const trial& one) {
        const std::string& namespace_ = one.claim.metadata.namespace_;
        if (given_.owner_of(namespace_)) return given_.owner_of(namespace_);
        const bool in_use = one.runtime->source || one.asker->key.type == resource::claim;
        if (in_use && given_.has_any(resource::workspace)) return nullptr;
        add(one.asker->at(
            {one.class_field,
             fmt::format("the class needs storage, and no Workspace for namespace {} is among the files", namespace_),
             objector::note}));
        return workspace_for(given_, namespace_);
    }

    /// Where a role is bound: in the runtime, or else in what asks for the claim.
    static std::pair<const given_object*, field_path> place_of(const trial& one, const connection_binding& binding) {
        const auto& own = one.runtime->as<agent_runtime>().spec.sandbox.connections;
        const auto found = std::ranges::find(own, binding);
        if (found == own.end() || one.asker->key.type == resource::claim)
            return {one.asker.get(), one.field / "connections"};
        return {one.runtime.get(), {"spec", "sandbox", "connections", std::to_string(found - own.begin())}};
    }

    /// Finds a Connection for each binding. False if one has faults of its own.
    bool find_connections(const trial& one, connection_map& found) {
        // It stands for one that only the cluster has, and passes every check.
        static const sandbox_connection unknown{{}, {.hosts = {"example.com"}}};
        for (const connection_binding& binding : one.claim.spec.connections) {
            const auto [binder, field] = place_of(one, binding);
            const given_ptr given = follow(*binder, field, one.claim.connection_key(binding.name));
            if (given ? faulty_.contains(given->key) : one.claim.spec.enrolment.has_value()) return false;
            found[binding.name] = given ? &given->as<sandbox_connection>() : &unknown;
        }
        return true;
    }

    void try_out(const trial& one) {
        const given_ptr offered = follow(*one.asker, one.class_field, one.claim.class_key());
        if (!offered) add(*one.asker, one.field, check_paths(one.claim.spec));
        if (!offered || faulty_.contains(offered->key) || faulty_.contains(one.runtime->key)) return;
        const auto& chosen = offered->as<sandbox_class>();
        const given_ptr workspace = chosen.spec.filesystem.workspace ? storage_for(one) : nullptr;
        if (workspace && !workspace->admitted) return;

        // As if the daemon had just written it, under its admission policy.
        sandbox_claim claim = one.claim;
        claim.metadata.creation_timestamp = never;
        claim_observation seen;
        seen.install = &install_;
        seen.proof = instant();
        if (!find_connections(one, seen.connections)) return;
        seen.claim = &claim;
        seen.offered = &chosen;
        seen.runtime = &one.runtime->as<agent_runtime>();
        seen.workspace = workspace ? &workspace->as<team_workspace>() : nullptr;
        seen.allowed_services = check_egress(*offered, claim.metadata.namespace_);
        for (const given_ptr& policy : given_.policies_on(claim.metadata.namespace_, pod_labels(claim, chosen.spec)))
            seen.other_policies.push_back(&policy->as<k8s::network_policy>());
        if (const auto drawn = draw_blueprint(seen); !drawn) report(one, *offered, drawn.error());
    }

    void report(const trial& one, const given_object& offered, const refusal& refused) {
        const auto at = [&](const given_object& culprit, field_path field) {
            add(culprit.at({std::move(field), refused.message, objector::daemon}));
        };
        switch (refused.why) {
            // `check_egress` has placed it.
            case reason::invalid_class: break;
            case reason::policy_widened: at(offered, {"spec", "egress"}); break;
            case reason::sandboxes_disabled: at(*one.asker, {"spec", "agentRuntimeRef", "name"}); break;
            case reason::connections_not_configured:
            case reason::connection_required:
            case reason::connection_role_unknown:
            case reason::connection_kind_not_accepted:
            case reason::connection_conflict: at(*one.asker, one.field / "connections"); break;
            case reason::invalid_claim:
            case reason::invalid_mount: add(*one.asker, one.field, refused); break;
            default: at(*one.asker, one.class_field);
        }
    }

    const inventory& given_;
    installation install_;
    /// What is wrong with these has been said, and would only be said again of whatever uses them.
    std::set<object_key> faulty_;
    std::set<std::string> told_;
    std::vector<finding> findings_;
    std::size_t faults_ = 0;
};

/// All that the API server and the daemon would hold against the objects.
inline std::vector<finding> check(const inventory& given, const settings& chosen) {
    std::vector<finding> findings = given.findings();
    for (finding& one : review(given, chosen).run()) findings.push_back(std::move(one));
    return findings;
}

}  // namespace sandboxclaim::offline
