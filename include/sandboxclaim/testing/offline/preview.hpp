#pragma once

#include <sandboxclaim/testing/offline/trial.hpp>
#include <sandboxclaim/testing/test_bed.hpp>

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

inline void create_in(testing::test_bed& bed, const given_object& object) {
    bed.server.handle({verb::create, object.key, object.stored});
}

/// Makes the admission policy old enough that the engine trusts it at once.
inline void install_trusted_policy(testing::test_bed& bed) {
    bed.install_policy();
    bed.clock.advance(bed.install.claim_policy_grace + std::chrono::seconds(2));
}

/// The claims among the files; with none, what the registries declare; with none of those, one for each class.
inline std::vector<trial> trials_to_preview(const inventory& given) {
    std::vector<trial> trials;
    for (const given_ptr& one : given.all()) {
        if (one->key.type == resource::claim) trials.push_back(trial_of_claim(given, one));
    }
    if (trials.empty()) for_each_declared(given, [&](trial one) { trials.push_back(std::move(one)); });
    if (!trials.empty()) return trials;
    for (const given_ptr& one : given.all()) {
        if (one->key.type == resource::sandbox_class || one->key.type == resource::cluster_sandbox_class)
            trials.push_back(trial_of_class(given, one, trials.size() + 1));
    }
    return trials;
}

/// What a claim rests on, besides its runtime.
inline void create_surroundings(testing::test_bed& bed, const inventory& given, const sandbox_claim& claim,
                                given_object offered) {
    const std::string& namespace_ = claim.metadata.namespace_;
    // Spares would be other claims' objects.
    testing::object_in(offered.stored, "spec").erase("warm");
    create_in(bed, offered);
    for (const allowed_service& allowed : offered.as<sandbox_class>().spec.egress.allowed_services) {
        if (const given_ptr service = given.find(allowed.key_from(namespace_))) create_in(bed, *service);
    }
    for (const given_ptr& policy : given.policies_on(namespace_, pod_labels(claim, offered.as<sandbox_class>().spec)))
        create_in(bed, *policy);
    for (const connection_binding& binding : claim.spec.connections) {
        if (const given_ptr bound = given.find(claim.connection_key(binding.name))) create_in(bed, *bound);
    }
    if (!offered.as<sandbox_class>().spec.filesystem.workspace) return;
    const given_ptr owner = workspace_for(given, namespace_);
    create_in(bed, *owner);
    const auto& workspace = owner->as<team_workspace>();
    const object_key volume = content_volume_key(workspace);
    if (given.find(volume) || (workspace.storage() && !workspace.storage()->existing_claim.empty()))
        create_in(bed, *make_given(volume, manifest(volume.type, {}, json::object())));
    if (const claim_mount* mount = claim.spec.configured_mount())
        bed.volume.contents[{owner->key.name, namespace_}].directories.try_emplace(mount->path);
}

/// What the engine creates for a claim that starts cold in an empty namespace, in that order.
inline result<std::vector<json::object>> preview(const inventory& given, const settings& chosen, const trial& one) {
    const given_ptr offered = given.find(one.claim.class_key());
    if (!offered) return refusal{reason::class_not_found, to_string(one.claim.class_key()) + " is not among the files"};

    std::vector<json::object> made;
    testing::test_bed bed;
    bed.install = chosen;
    // An enrolment's pod waits for its proxy's.
    bed.node.makes_pods = one.claim.spec.enrolment.has_value();
    bed.node.start_time = one.claim.spec.enrolment ? std::optional(duration::zero()) : std::nullopt;
    bed.cluster.trace = [&made](const cluster_request& request, const cluster_reply& reply) {
        const bool lasting = request.key.type != resource::event && request.key.type != resource::secret &&
                             info_of(request.key.type).namespaced;
        if (request.action == verb::create && reply.result == outcome::ok && lasting) made.push_back(request.body);
    };
    if (one.claim.spec.needs_proof()) install_trusted_policy(bed);
    create_in(bed, *one.runtime);
    create_surroundings(bed, given, one.claim, *offered);
    bed.server.handle(
        {verb::create, one.claim.key(), manifest(resource::claim, one.claim.metadata, encode(one.claim.spec))});
    bed.start();
    bed.clock.advance();

    const auto& stored = bed.server.objects();
    for (const resource type : {resource::deployment, resource::sandbox, resource::pod}) {
        if (stored.contains(one.claim.sandbox_key(type))) return made;
    }
    const condition last = decode<sandbox_claim>(bed.server.handle({verb::get, one.claim.key()}).body).ready();
    return refusal{reason::sandbox_failed,
                   fmt::format("with only these files, the claim gets no pod ({}): {}", last.reason, last.message)};
}

}  // namespace sandboxclaim::offline
