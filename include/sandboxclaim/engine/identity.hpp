#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/bearer.hpp>

#include <chrono>
#include <functional>

namespace sandboxclaim {

/// Asks the API server who we are, until it says. One that cannot say leaves us nobody, whom no policy exempts.
inline void learn_identity(environment& world, const std::function<void()>& on_known, int failures = 0) {
    const json::object body{{"apiVersion", info_of(resource::self_review).api_version},
                            {"kind", info_of(resource::self_review).kind}};
    world.send(create_request({resource::self_review}, body), [&world, on_known, failures](const cluster_reply& reply) {
        using namespace std::chrono_literals;
        if (reply.result == outcome::ok || reply.result == outcome::not_found || reply.result == outcome::rejected) {
            world.set_user(decode<self_review>(reply.body).status.user_info.username);
            on_known();
            return;
        }
        world.log({log_level::warning, "own identity not known yet", {{"cause", reply.message}}});
        world.after(backoff(failures + 1, 50ms, 5s),
                    [&world, on_known, failures] { learn_identity(world, on_known, failures + 1); });
    });
}

}  // namespace sandboxclaim
