#pragma once

#include <sandboxclaim/machine/build.hpp>
#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/ports/authority.hpp>
#include <sandboxclaim/render/volume_agent.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

struct volume_agent_observation : volume_agent_objects {
    const installation* install{};
    const k8s::network_policy* policy{};
    /// The namespace has a runtime or a VersionRequest, so it exists and will need its volume.
    bool in_use{};
    /// Some claim has work on the volume.
    bool holds_work{};
};

/// The Secret goes with the policy, which owns it.
inline plan remove_volume_agent(const volume_agent_observation& seen) {
    plan next;
    for (const auto& [type, object] : std::to_array<sandbox_objects::part>(
             {{resource::deployment, seen.deployment}, {resource::network_policy, seen.policy}})) {
        if (object && !object->deleting())
            next.actions.emplace_back(remove_request(type, *object, remove_if::same_object));
    }
    return next;
}

/// Keeps one namespace's volume agent: its policy, then its certificate, then its Deployment.
class volume_agent_machine {
public:
    volume_agent_machine(std::string namespace_name, class_spec program, const authority_port& authority)
        : namespace_(std::move(namespace_name)), program_(std::move(program)), authority_(authority) {}

    plan step(const volume_agent_observation& seen, instant now) const {
        // Its pod would keep a PVC that is being deleted from ever going.
        const bool has_place = seen.storage() && !(seen.content && seen.content->deleting());
        if (!seen.holds_work && (!has_place || seen.install->draining)) return remove_volume_agent(seen);
        if (!has_place) return {};
        if (now < paused_until_) return pause(seen);
        return seen.content ? build(seen, now) : create_content(seen);
    }

    void record(const action& done, const action_reply& reply) {
        const auto& request = std::get<cluster_request>(done);
        const bool exists = reply.result == outcome::already_exists;
        if (request.key.type == resource::secret && (exists || reply.result == outcome::ok)) {
            secret_sent_ = {secret_name(), reply.at};
        }
        if (request.key.type == resource::deployment) {
            unwatched_ = exists && !reply.body.empty() ? decode_object<k8s::deployment>(reply.body) : nullptr;
        }
        if (reply.result != outcome::rejected) return;
        rejection_ = reply.message;
        paused_until_ = reply.at + pause_after_rejection;
    }

private:
    static constexpr duration pause_after_rejection = std::chrono::seconds(15);
    /// The daemon may not read Secrets, so it offers this one again for as long as no pod is ready.
    static constexpr duration secret_interval = std::chrono::minutes(1);

    object_meta metadata() const {
        return {.name = volume_agent_key(resource::deployment, namespace_).name,
                .namespace_ = namespace_,
                .labels = volume_agent_labels()};
    }

    std::string secret_name() const { return metadata().name + "-" + fingerprint(authority_.own_authority()); }

    plan pause(const volume_agent_observation& seen) const {
        plan next{.wake_at = paused_until_};
        if (seen.content)
            next.notices.push_back(
                {reference_to(resource::volume_claim, *seen.content), namespace_, "VolumeAgentRejected", rejection_});
        return next;
    }

    static plan create_content(const volume_agent_observation& seen) {
        if (!seen.in_use || !seen.install->chosen.create_content_volumes || !seen.storage()->existing_claim.empty())
            return {};
        const object_key key = content_volume_key(*seen.workspace);
        return {.actions = {create_request(key, render_content_volume(key, *seen.storage()))}, .lock = to_string(key)};
    }

    plan build(const volume_agent_observation& seen, instant now) const {
        const k8s::network_policy_spec policy = render_volume_agent_policy(*seen.install);
        if (!seen.policy || seen.policy->spec != policy)
            return {
                .actions = {detail::write_request(resource::network_policy, metadata(), seen.policy, encode(policy))}};

        rendered_pod pod =
            render_volume_agent(program_, *seen.workspace, seen.install->chosen.content_scoped, secret_name());
        const k8s::deployment* found = seen.deployment ? seen.deployment : unwatched_.get();
        const bool current = seen.deployment && is_as_written(*found) && template_of(*found) == pod.template_hash;
        if (current && find_volume_agent(seen)) return {};
        const instant secret_due = secret_sent_.first == secret_name() ? secret_sent_.second + secret_interval : now;
        if (now >= secret_due) return {.actions = {secret_request(*seen.policy)}};
        if (current || (found && found->deleting())) return {.wake_at = secret_due};
        const object_meta written = detail::deployment_metadata(metadata(), pod, found);
        return {.actions = {detail::write_request(resource::deployment, written, found,
                                                  render_volume_agent_deployment(std::move(pod)))}};
    }

    cluster_request secret_request(const k8s::network_policy& owner) const {
        object_meta named = metadata();
        named.name = secret_name();
        named.owner_references = {reference_to(resource::network_policy, owner)};
        // With no name in the key, one that exists is not read back.
        return create_request({resource::secret, namespace_},
                              manifest(resource::secret, named,
                                       encode(authority_.issue_for(volume_agent_host(namespace_))), "stringData"));
    }

    std::string namespace_;
    class_spec program_;
    const authority_port& authority_;
    /// Its name, and when.
    std::pair<std::string, instant> secret_sent_;
    /// A Deployment of that name which lacks the label that we watch by.
    std::shared_ptr<const k8s::deployment> unwatched_;
    std::string rejection_;
    instant paused_until_ = instant::min();
};

}  // namespace sandboxclaim
