#pragma once

#include <sandboxclaim/testing/simulation/agents.hpp>

#include <array>
#include <chrono>
#include <string>
#include <vector>

namespace sandboxclaim::testing {

/// People with `kubectl`, who edit and delete things. What they declared at the start, they put back before long.
class users {
public:
    users(scene& world, agents& callers) : world_(world), agents_(callers), declared_(world.options.objects) {
        if (const auto& store = world.options.install.session_store) declared_.push_back(store_service(*store));
        for (const json::object& object : claim_policy_objects("claims")) declared_.push_back(object);
    }

    void restore_all() {
        for (const json::object& object : declared_) restore(object);
        for (const object_key& key : world_.truth.keys_in({resource::network_policy})) {
            if (key.name == open_policy) remove(key);
        }
    }

    void delete_declared() {
        const json::object& object = world_.luck.pick(declared_);
        delete_object(key_of(object));
        restore_later(object);
    }

    void edit_declared() {
        chance& luck = world_.luck;
        const json::object& object = luck.pick(declared_);
        const object_key key = key_of(object);
        if (key.type == resource::runtime) {
            const auto edits = std::to_array<json::object>({{{"maxConcurrent", 1 + luck.below(5)}},
                                                            {{"maxConcurrent", 1}},
                                                            {{"idleTimeout", "2m"}},
                                                            {{"enabled", false}}});
            edit(key, "spec", {{"sandbox", luck.pick(edits)}});
        } else if (key.type == resource::sandbox_class || key.type == resource::cluster_sandbox_class) {
            const auto edits = std::to_array<json::object>({{{"image", "edited"}},
                                                            {{"workload", "Pod"}},
                                                            {{"workload", "Deployment"}},
                                                            {{"workload", "Sandbox"}},
                                                            {{"warm", json::object{{"spares", luck.below(5)}}}}});
            edit(key, "spec", luck.pick(edits));
        } else if (key.type == resource::connection) {
            const bool flips = !value_in(object, "/spec/browserSession").is_null() && luck.one_in(2);
            edit(key, "spec",
                 flips ? json::object{{"browserSession", json::object{{"perUser", false}}}}
                       : json::object{{"hosts", json::array{"other.example.com"}}});
        } else if (key.type == resource::registry) {
            edit(key, "spec", {{"sandboxes", nullptr}});
        }
        restore_later(object);
    }

    void delete_made() {
        constexpr auto kinds =
            std::to_array({resource::claim, resource::claim, resource::deployment, resource::sandbox, resource::service,
                           resource::network_policy, resource::volume_claim, resource::ended_record});
        if (any_of_kind(world_.luck.pick(kinds))) delete_object(chosen_);
    }

    void edit_made() {
        constexpr auto kinds = std::to_array(
            {resource::claim, resource::deployment, resource::sandbox, resource::service, resource::network_policy});
        const api_object* found = any_of_kind(world_.luck.pick(kinds));
        if (!found) return;
        if (chosen_.type == resource::claim && as<sandbox_claim>(found)->status.phase && world_.luck.one_in(3)) {
            // As on a cluster that validates nothing.
            const auto edits = std::to_array<json::object>({{{"sessionID", agents_.any_conversation().session}},
                                                            {{"classRef", json::object{{"name", "other"}}}},
                                                            {{"targetPath", forged_name}}});
            edit(chosen_, "spec", world_.luck.pick(edits));
        } else if (chosen_.type == resource::claim) {
            // Until its objects are its own, only the finalizer says that a spare has been used.
            const auto* policy =
                world_.truth.find({resource::network_policy, chosen_.namespace_, sandbox_name_of(chosen_.name)});
            const bool guards_spare = policy && spare_owner(*policy);
            edit(chosen_, "metadata", {{!guards_spare && world_.luck.one_in(2) ? "finalizers" : "labels", nullptr}});
        } else if (world_.luck.one_in(2)) {
            edit(chosen_, "spec", spoilt_spec(chosen_.type));
        } else if (is_managed(*found) && !found->metadata.owner_references.empty() &&
                   ((chosen_.type != resource::deployment && chosen_.type != resource::sandbox) ||
                    !spare_owner(*found))) {
            // Never both, for then nothing would show whose it is.
            edit(chosen_, "metadata", {{world_.luck.one_in(2) ? "ownerReferences" : "labels", nullptr}});
        }
    }

    void meddle_with_lease() {
        if (!any_of_kind(resource::lease)) return;
        if (world_.luck.one_in(3)) {
            delete_object(chosen_);
        } else {
            edit(chosen_, "spec",
                 {{"holderIdentity", world_.luck.one_in(2) ? "" : "someone"}, {"leaseDurationSeconds", 86'400}});
        }
    }

    void widen_network() {
        const std::string& namespace_ = world_.luck.pick(agents_.callers()).runtime.namespace_;
        const k8s::network_policy_spec spec{.policy_types = {"Egress"}, .egress = {{}}};
        create(manifest(resource::network_policy, {.name = open_policy, .namespace_ = namespace_}, encode(spec)));
        world_.clock.post(world_.luck.any_scale_up_to(std::chrono::seconds(5)),
                          [this, namespace_] { remove({resource::network_policy, namespace_, open_policy}); });
    }

    /// Under a name that an earlier one may have had.
    void write_claim() {
        const agents::conversation& one = agents_.any_conversation();
        create(claim_for(one, fmt::format("by-hand-{}", world_.luck.below(2)), {}));
    }

    /// Which takes the admission policy being out of the way.
    void forge_claim() {
        const json::object& guard = declared_.at(declared_.size() - 1 - world_.luck.below(2));
        delete_object(key_of(guard));
        claim_spec spec;
        if (const auto connections = world_.truth.keys_in({resource::connection});
            !connections.empty() && world_.luck.one_in(3)) {
            spec.connections = {{"git", world_.luck.pick(connections).name}};
        } else if (world_.luck.one_in(2) || world_.options.install.mount_roles.empty()) {
            spec.target_path = fmt::format("projects/{}", forged_name);
        } else {
            spec.mounts = {
                {world_.options.install.mount_roles.front().name, "d0", fmt::format("elsewhere/{}", forged_name)}};
        }
        const agents::conversation& one = agents_.any_conversation();
        create(claim_for(one, fmt::format("forgery-{}", ++forgeries_), spec));
        restore_later(guard);
    }

private:
    static constexpr const char* open_policy = "allow-all";

    static json::object spoilt_spec(resource type) {
        if (type == resource::service) return {{"selector", nullptr}};
        if (type == resource::network_policy) return {{"policyTypes", json::array{"Ingress"}}};
        if (type == resource::sandbox) return {{"service", true}};
        return {{"template", json::object{{"spec", json::object{{"hostname", "edited"}}}}}};
    }

    static json::object claim_for(const agents::conversation& one, const std::string& name, claim_spec spec) {
        spec.agent_runtime_ref = {one.owner->runtime.name};
        spec.class_ref = find_named(one.owner->sandboxes, sandbox_of_handle(one.handle))->class_;
        spec.session_id = one.session;
        spec.handle = one.handle;
        return manifest(resource::claim, {.name = name, .namespace_ = one.owner->runtime.namespace_}, encode(spec));
    }

    /// Leaves its key in `chosen_`.
    const api_object* any_of_kind(resource type) {
        const std::vector<object_key> keys = world_.truth.keys_in({type});
        if (keys.empty()) return nullptr;
        chosen_ = world_.luck.pick(keys);
        return world_.truth.find(chosen_);
    }

    void create(const json::object& object) {
        if (world_.truth.find(key_of(object))) return;
        world_.count_fault("user creates", to_string(key_of(object)));
        world_.server.handle({verb::create, key_of(object), object});
    }

    void edit(const object_key& key, std::string_view part, const json::object& patch) {
        if (!world_.truth.find(key)) return;
        world_.count_fault("user edits", to_string(key) + " " + json::serialize(patch));
        world_.server.handle({verb::patch, key, {{part, patch}}});
    }

    void delete_object(const object_key& key) {
        if (!world_.truth.find(key)) return;
        world_.count_fault("user deletes", to_string(key));
        remove(key);
    }

    void remove(const object_key& key) { world_.server.handle({verb::remove, key}); }

    void restore_later(const json::object& object) {
        world_.clock.post(world_.luck.any_scale_up_to(std::chrono::seconds(20)), [this, &object] { restore(object); });
    }

    void restore(const json::object& object) {
        const object_key key = key_of(object);
        const auto found = world_.server.objects().find(key);
        if (found == world_.server.objects().end()) {
            world_.server.apply(object);
        } else if (const json::value* spec = object.if_contains("spec")) {
            json::object restored = found->second;
            restored["spec"] = *spec;
            world_.server.handle({verb::update, key, std::move(restored)});
        }
    }

    scene& world_;
    agents& agents_;
    /// The admission policy and its binding are last.
    std::vector<json::object> declared_;
    object_key chosen_;
    int forgeries_ = 0;
};

}  // namespace sandboxclaim::testing
