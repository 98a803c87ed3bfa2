#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/engine/observe.hpp>

#include <chrono>
#include <utility>
#include <variant>

namespace sandboxclaim {

/// Sends each job to its namespace's volume agent, and holds it while one is on its way.
class agent_router final : public volume_port {
public:
    /// From now on the engine's file work passes through it.
    agent_router(environment& world, const store& objects) : world_(world), store_(objects), agents_(*world.volume()) {
        world.route_volume(*this);
    }

    void perform(volume_request request, reply_handler on_reply) override {
        attempt(std::make_shared<errand>(errand{std::move(request), std::move(on_reply), world_.now() + longest_wait}));
    }

private:
    static constexpr duration longest_wait = std::chrono::minutes(1);

    struct errand {
        volume_request request;
        reply_handler on_reply;
        instant give_up_at;
        int failures{};
    };

    void attempt(const std::shared_ptr<errand>& job) {
        view objects(store_);
        const volume_agent_objects found = detail::observe_volume_agent(objects, job->request.volume.namespace_);
        const result<std::string> address = find_volume_agent(found);
        if (!address) {
            world_.after({},
                         [this, job, reply = without_agent(job->request, found, address.error())] { end(job, reply); });
            return;
        }
        job->request.agent = *address;
        agents_.perform(job->request, world_.guarded([this, job](const volume_reply& reply) { end(job, reply); }));
    }

    volume_reply without_agent(const volume_request& request, const volume_agent_objects& found,
                               const refusal& cause) const {
        const bool has_no_volume = found.storage() && !found.content;
        if (has_no_volume && std::holds_alternative<job::survey>(request.job)) return {.value = volume_survey{}};
        // These two may be the first use of a namespace's volume.
        const bool is_first =
            std::holds_alternative<job::versions>(request.job) || std::holds_alternative<job::inspect>(request.job);
        if (has_no_volume || (found.content && found.content->deleting())) {
            return {.result = volume_outcome::unavailable,
                    .message = to_string(content_volume_key(*found.workspace)) +
                               (has_no_volume ? " does not exist" : " is being deleted"),
                    .unreached = has_no_volume && is_first};
        }
        const bool is_coming = found.deployment || (found.storage() && !world_.install().draining);
        return {.result = volume_outcome::unavailable,
                .message = is_coming ? cause.message : "the namespace has no volume agent any more",
                .unreached = is_coming};
    }

    void end(const std::shared_ptr<errand>& job, const volume_reply& reply) {
        using namespace std::chrono_literals;
        if (reply.unreached && world_.now() < job->give_up_at) {
            world_.after(backoff(++job->failures, 50ms, 500ms), [this, job] { attempt(job); });
        } else {
            job->on_reply(reply);
        }
    }

    environment& world_;
    const store& store_;
    volume_port& agents_;
};

}  // namespace sandboxclaim
