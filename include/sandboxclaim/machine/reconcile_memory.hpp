#pragma once

#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/readiness.hpp>

#include <memory>
#include <variant>

namespace sandboxclaim {

/// What replies have told us about a claim that no watch shows. Losing it costs only a repeated request.
struct reconcile_memory {
    confirmations confirmed{};
    /// Why the last write of the sandbox's objects failed.
    verdict setback{};
    /// A Deployment that has the sandbox's name and lacks the label that we watch by.
    std::shared_ptr<const k8s::deployment> unwatched_deployment{};

    void record(const action& done, const cluster_reply& reply) {
        confirmed.record(done, reply);
        if (std::holds_alternative<prepare_scratch>(done)) record_preparation(reply);
        const auto* request = std::get_if<cluster_request>(&done);
        if (request && request->key.type != resource::claim) record_write(*request, reply);
    }

private:
    void record_preparation(const cluster_reply& reply) {
        setback.reset();
        if (reply.result == outcome::ok) return;
        setback = refusal{reply.result == outcome::rejected ? reason::invalid_mount : reason::waiting_for_storage,
                          "the workspace directory cannot be prepared: " + reply.message};
    }

    void record_write(const cluster_request& request, const cluster_reply& reply) {
        setback.reset();
        const std::string told = to_string(request.key) + " was not written: " + reply.message;
        if (reply.result == outcome::rejected) {
            setback =
                refusal{is_quota_message(reply.message) ? reason::quota_exceeded : reason::objects_rejected, told};
        } else if (reply.result == outcome::unknown || reply.result == outcome::unavailable) {
            setback = refusal{reason::starting, told};
        }
        if (request.key.type != resource::deployment) return;
        unwatched_deployment.reset();
        if (reply.result != outcome::already_exists || reply.body.empty()) return;
        if (auto found = decode_object<k8s::deployment>(reply.body); !is_managed(*found)) unwatched_deployment = found;
    }
};

}  // namespace sandboxclaim
