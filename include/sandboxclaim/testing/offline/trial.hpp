#pragma once

#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/testing/offline/inventory.hpp>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

/// A claim to try, with the object that asks for it: itself, a registry or a class.
struct trial {
    sandbox_claim claim{};
    given_ptr asker{};
    /// Where in the asker the claim's fields are, and the one that names the class.
    field_path field{};
    field_path class_field{};
    /// Given, or else stood in for.
    given_ptr runtime{};
};

inline given_ptr stand_in_runtime(const object_key& key, const std::string& registry = {}) {
    const runtime_spec spec{.tool_registry_ref = {registry}, .sandbox = {.enabled = true}};
    return make_given(key, manifest(resource::runtime, {}, encode(spec)));
}

/// The namespace's Workspace, or one with storage in its place.
inline given_ptr workspace_for(const inventory& given, const std::string& namespace_) {
    if (given_ptr owner = given.owner_of(namespace_)) return owner;
    const workspace_spec spec{.namespace_ = {namespace_}, .storage = workspace_storage{.enabled = true}};
    return make_given({resource::workspace, "", namespace_}, manifest(resource::workspace, {}, encode(spec)));
}

inline trial trial_of_claim(const inventory& given, const given_ptr& claim) {
    const auto& asked = claim->as<sandbox_claim>();
    const given_ptr runtime = given.find(asked.runtime_key());
    trial made{asked,
               claim,
               {"spec"},
               {"spec", "classRef", "name"},
               runtime ? runtime : stand_in_runtime(asked.runtime_key())};
    // Its spare is not here, so it starts cold.
    made.claim.spec.sandbox_id.clear();
    return made;
}

inline constexpr const char* sample_session = "session";
inline constexpr const char* sample_runtime = "agent";

/// As an acquire would make it, with `serial` where the API server puts random letters.
inline sandbox_claim sample_claim(const object_key& runtime, claim_spec spec, std::size_t serial) {
    sandbox_claim claim;
    claim.metadata.name = fmt::format("{}{:05}", claim_name_prefix(runtime.name), serial % 100'000);
    claim.metadata.namespace_ = runtime.namespace_;
    claim.spec = std::move(spec);
    if (!claim.spec.connections.empty()) claim.spec.declared_by = "user";
    return claim;
}

inline trial trial_of_class(const inventory& given, const given_ptr& offered, std::size_t serial) {
    const bool shared = offered->key.namespace_.empty();
    const object_key runtime{resource::runtime, shared ? given.default_namespace() : offered->key.namespace_,
                             sample_runtime};
    claim_spec spec{
        .agent_runtime_ref = {runtime.name},
        .class_ref = {offered->key.name, shared ? class_kind::cluster_sandbox_class : class_kind::sandbox_class},
        .session_id = sample_session};
    return {sample_claim(runtime, std::move(spec), serial), offered, {"spec"}, {"spec"}, stand_in_runtime(runtime)};
}

/// Visits a trial for each sandbox that a registry declares, with each runtime that has sandboxes from it.
template <class Visitor>
void for_each_declared(const inventory& given, Visitor visit) {
    std::map<object_key, std::vector<given_ptr>> users;
    for (const given_ptr& one : given.of_kind(resource::runtime)) {
        const auto& runtime = one->as<agent_runtime>();
        if (const auto key = runtime.registry_key(); key && runtime.spec.sandbox.enabled) users[*key].push_back(one);
    }
    std::size_t serial = 0;
    for (const given_ptr& one : given.all()) {
        if (one->key.type != resource::registry || !one->admitted) continue;
        const auto& registry = one->as<tool_registry>();
        std::vector<given_ptr>& runtimes = users[one->key];
        if (runtimes.empty())
            runtimes.push_back(
                stand_in_runtime({resource::runtime, one->key.namespace_, sample_runtime}, one->key.name));
        for (const given_ptr& runtime : runtimes) {
            for (std::size_t at = 0; at < registry.spec.sandboxes.size(); ++at) {
                const std::string handle = registry.spec.sandboxes[at].name + "/default";
                const field_path field{"spec", "sandboxes", std::to_string(at)};
                const given_ptr offered = given.find(registry.spec.sandboxes[at].class_.key_from(one->key.namespace_));
                // What makes this fail is reported for the registry itself.
                if (auto spec = declared_spec(runtime->as<agent_runtime>(), &registry, sample_session, handle,
                                              offered ? &offered->as<sandbox_class>() : nullptr))
                    visit(trial{sample_claim(runtime->key, std::move(*spec), ++serial), one, field,
                                field / field_path{"class", "name"}, runtime});
            }
        }
    }
}

}  // namespace sandboxclaim::offline
