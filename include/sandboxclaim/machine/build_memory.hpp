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
        seen.deployment_sought = deployment_sought_;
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
        if (reply.result != outcome::rejected) return std::nullopt;
        if (is_quota_message(reply.message)) return told(reason::quota_exceeded);
        // What admission says of a pod can change, as when its ServiceAccount comes.
        const bool may_pass =
            request.key.type == resource::pod && reply.message.find("is invalid") == std::string::npos;
        return told(may_pass ? reason::pod_rejected : reason::objects_rejected);
    }

    void record_write(const cluster_request& request, const cluster_reply& reply) {
        const resource type = request.key.type;
        set_back(type, cause_of(request, reply));
        if (type != resource::deployment && type != resource::pod) return;
        unwatched_.reset();
        deployment_sought_ =
            request.action == verb::get && (reply.result == outcome::ok || reply.result == outcome::not_found);
        if ((reply.result != outcome::already_exists && !deployment_sought_) || reply.body.empty()) return;
        if (object_ptr found = decode_object(type, reply.body); !is_managed(*found)) unwatched_ = std::move(found);
        unwatched_type_ = type;
    }

    verdict setback_;
    /// A workload that has the sandbox's name and lacks the label that we watch by.
    object_ptr unwatched_;
    std::optional<std::size_t> intact_spec_;
    std::optional<resource> setback_type_;
    resource unwatched_type_{};
    bool seeded_ = false;
    bool deployment_sought_ = false;
};

}  // namespace sandboxclaim
