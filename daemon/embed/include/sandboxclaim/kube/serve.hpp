#pragma once

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/kube/host.hpp>

#include <chrono>
#include <utility>

namespace sandboxclaim::kube {

/// Starts the engine and serves its Sandbox API until SIGTERM or SIGINT. Then it has five seconds to answer its
/// callers and give up its Lease.
inline void serve(host& owner, engine& controller, const listen_options& options) {
    bool stopping = false;
    const subscription signals = owner.on_stop_signal([&] { stopping = true; });
    api_listener api(owner, options, [&](const api_request& request, auto answer) {
        return controller.call(request, std::move(answer));
    });
    controller.start();
    owner.run_until([&] { return stopping; });

    api.drain();
    controller.shut_down();
    bool late = false;
    clock_port& clock = owner.clock();
    const subscription deadline = clock.call_at(clock.now() + std::chrono::seconds(5), [&] { late = true; });
    owner.run_until([&] { return late || (api.idle() && controller.stopped()); });
}

}  // namespace sandboxclaim::kube
