#pragma once

#include <sandboxclaim/testing/simulation/admission_check.hpp>
#include <sandboxclaim/testing/simulation/isolation_check.hpp>
#include <sandboxclaim/testing/simulation/lifetime_check.hpp>
#include <sandboxclaim/testing/simulation/session_check.hpp>
#include <sandboxclaim/testing/simulation/work_check.hpp>

#include <string>

namespace sandboxclaim::testing {

/// What is checked after every write and every job on the volume. It puts both in the transcript first.
class checks {
    struct narrator {
        explicit narrator(scene& world) {
            world.observers.emplace_back(
                [&world](const object_key& key, const api_object* before, const api_object* after) {
                    if (!world.options.with_transcript) return;
                    const std::string was = state_of(key, before);
                    const std::string is = state_of(key, after);
                    if (was != is) world.tell("  {} is {}", to_string(key), is);
                });
        }

        static std::string state_of(const object_key& key, const api_object* object) {
            if (!object) return "gone";
            std::string state = "there";
            if (key.type == resource::lease) state = "held by '" + as<k8s::lease>(object)->holder() + "'";
            if (key.type == resource::pod)
                state = as<k8s::pod>(object)->status.phase.empty() ? "starting" : as<k8s::pod>(object)->status.phase;
            if (key.type == resource::claim) {
                const sandbox_claim& claim = *as<sandbox_claim>(object);
                state = claim.status.phase ? name_of(*claim.status.phase) + " " + claim.ready().reason
                                           : fmt::format("new, for {} {}", claim.spec.session_id, claim.spec.handle);
                if (claim.status.release_at) state += ", released";
                if (claim.settled()) state += ", settled";
            }
            return object->deleting() ? state + ", being deleted" : state;
        }
    };

    narrator narrator_;

public:
    explicit checks(scene& world)
        : narrator_(world), admission(world), isolation(world), lifetime(world), work(world), sessions(world) {
        world.volume.trace = [this, &world](const volume_request& request, const volume_reply& reply) {
            tell(world, request, reply);
            isolation.on_job(request);
            if (!std::holds_alternative<job::inspect>(request.job)) work.check_kept();
        };
    }

    admission_check admission;
    isolation_check isolation;
    lifetime_check lifetime;
    work_check work;
    session_check sessions;

private:
    static void tell(scene& world, const volume_request& request, const volume_reply& reply) {
        if (!world.options.with_transcript || std::holds_alternative<job::inspect>(request.job)) return;
        std::string subject;
        std::visit(
            [&](const auto& one) {
                if constexpr (requires { one.work; }) subject += " " + one.work.claim;
                if constexpr (requires { one.when; })
                    subject += fmt::format(" ({})", occasion_names.at(static_cast<std::size_t>(one.when)));
                if constexpr (requires { one.remove; })
                    subject += fmt::format(" away [{}]", fmt::join(one.remove, ", "));
            },
            request.job);
        world.tell("volume: {}{} -> {}", job_names.at(request.job.index()), subject, reply.ok() ? "ok" : reply.message);
    }
};

}  // namespace sandboxclaim::testing
