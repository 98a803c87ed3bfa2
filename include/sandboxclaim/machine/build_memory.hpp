#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/decode_object.hpp>

#include <optional>
#include <string>
#include <variant>

namespace sandboxclaim {

/// What replies have told us about a sandbox's objects that no watch shows.
class build_memory {
public:
    /// Why the last write of one of them failed.
    const verdict& setback() const { return setback_; }

    /// Adds what it knows. Comes before each step.
    void complete(claim_observation& seen) {
        sandbox_objects& objects = seen.objects;
        if (unwatched_ && unwatched_type_ == resource::pod && !objects.workload().second)
            objects.pod = as<k8s::pod>(unwatched_.get());
        if (unwatched_ && unwatched_type_ == resource::deployment && !objects.deployment)
            objects.deployment = as<k8s::deployment>(unwatched_.get());
        if (unwatched_ && unwatched_type_ == resource::sandbox && !objects.upstream)
            objects.upstream = as<k8s::upstream_sandbox>(unwatched_.get());
        if (!seen.proxy.deployment) seen.proxy.deployment = as<k8s::deployment>(unwatched_proxy_.get());
        seen.workload_sought = workload_sought_;
        seen.grant_removed = grant_removed_;
        if (objects.deployment && is_as_written(*objects.deployment)) intact_spec_ = objects.deployment->spec_hash;
        seen.deployment_spec_intact = objects.deployment && intact_spec_ == objects.deployment->spec_hash;
        seen.seeded = seeded_;
    }

    void record(const action& done, const action_reply& reply) {
        if (const auto* request = std::get_if<volume_request>(&done);
            request && std::holds_alternative<job::prepare>(request->job)) {
            record_preparation(reply.files);
        }
        const auto* request = std::get_if<cluster_request>(&done);
        if (!request || request->action == verb::list) return;
        if (request->key.type != resource::claim && request->key.type != resource::ended_record)
            record_write(*request, reply);
    }

private:
    /// Writes go side by side, so one that succeeds clears only its own kind's setback. No kind stands for the volume.
    void set_back(std::optional<resource> type, verdict cause) {
        if (!cause && type != setback_type_) return;
        setback_ = std::move(cause);
        setback_type_ = type;
    }

    void record_preparation(const volume_reply& reply) {
        seeded_ = reply.ok();
        reason why = reply.result == volume_outcome::missing ? reason::mount_not_found : reason::waiting_for_storage;
        if (reply.result == volume_outcome::unsafe_path) why = reason::invalid_mount;
        set_back({},
                 reply.ok() ? verdict() : refusal{why, "the workspace directory cannot be prepared: " + reply.message});
    }

    static verdict cause_of(const cluster_request& request, const cluster_reply& reply) {
        const auto told = [&](reason why) {
            return refusal{why, to_string(request.key) + " was not written: " + reply.message};
        };
        if (reply.result == outcome::unknown || reply.result == outcome::unavailable) return told(reason::starting);
        if (reply.result == outcome::not_found && request.action == verb::create &&
            request.key.type == resource::sandbox) {
            return refusal{reason::workload_not_supported,
                           fmt::format("the class has workload Sandbox, and the cluster has no CRD for Sandbox in {}",
                                       info_of(resource::sandbox).api_version)};
        }
        if (reply.result != outcome::rejected) return std::nullopt;
        if (is_quota_message(reply.message)) return told(reason::quota_exceeded);
        // What admission says of a pod can change, as when its ServiceAccount comes.
        const bool may_pass = request.key.type == resource::pod && !reply.message.contains("is invalid");
        return told(may_pass ? reason::pod_rejected : reason::objects_rejected);
    }

    void record_write(const cluster_request& request, const cluster_reply& reply) {
        const resource type = request.key.type;
        set_back(type, cause_of(request, reply));
        // A removal that is refused is not tried again: the grant has been used, and goes with its claim.
        if (type == resource::secret)
            grant_removed_ =
                request.action == verb::remove && (reply.result == outcome::ok || reply.result == outcome::rejected);
        if (type != resource::deployment && type != resource::pod && type != resource::sandbox) return;

        const bool sought =
            request.action == verb::get && (reply.result == outcome::ok || reply.result == outcome::not_found);
        object_ptr found = (sought || reply.result == outcome::already_exists) && !reply.body.empty()
                               ? decode_object(type, reply.body)
                               : nullptr;
        if (found && is_managed(*found)) found.reset();
        if (type == resource::deployment && !claim_of_sandbox(request.key.name)) {
            unwatched_proxy_ = std::move(found);
            return;
        }
        workload_sought_ = sought;
        unwatched_ = std::move(found);
        unwatched_type_ = type;
    }

    verdict setback_;
    /// A workload that has the sandbox's name and lacks the label that we watch by.
    object_ptr unwatched_;
    object_ptr unwatched_proxy_;
    std::optional<std::size_t> intact_spec_;
    std::optional<resource> setback_type_;
    resource unwatched_type_{};
    bool seeded_ = false;
    bool workload_sought_ = false;
    bool grant_removed_ = false;
};

}  // namespace sandboxclaim
