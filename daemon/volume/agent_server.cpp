#include "volume/agent_server.hpp"

#include "kube/access.hpp"
#include "volume/wire.hpp"

namespace sandboxclaim::volume {
namespace {

http::server_options listener_for(const agent_options& options) {
    const auto make_tls = [folder = options.credentials] {
        const auto read = [&](const char* name) { return kube::read_pem("the agent's file", {.file = folder / name}); };
        return net::server_tls({read("tls.crt"), read("tls.key")}, read("ca.crt"));
    };
    return {.address = options.listen,
            .limit = {.connections = 256,
                      .body_bytes = max_job_bytes,
                      .unfinished_bytes = 8 * max_job_bytes,
                      .transfer = std::chrono::seconds(60)},
            .make_tls = make_tls};
}

}  // namespace

agent_server::agent_server(net::event_loop& loop, const agent_options& options, const log_sink& log)
    : loop_(loop),
      content_(loop, options.root, options.tree, log),
      server_(
          loop, listener_for(options),
          [this](const api_request& request, auto answer) { return take(request, std::move(answer)); }, log) {}

subscription agent_server::take(const api_request& request, std::function<void(api_reply)> answer) {
    auto asked = request.method == "POST" && request.path == jobs_route ? read_job(request.body) : std::nullopt;
    if (!asked) {
        return loop_.call_after({}, [answer = std::move(answer)] {
            answer(to_reply({reason::invalid_request, "this is not a job that this release knows"}));
        });
    }
    // The job goes on if the daemon hangs up.
    auto waiting = std::make_shared<std::function<void(api_reply)>>(std::move(answer));
    content_.perform(std::move(*asked), [caller = std::weak_ptr(waiting)](const volume_reply& reply) {
        if (const auto still_there = caller.lock()) (*still_there)({200, write_job_reply(reply), body_type::bytes});
    });
    return waiting;
}

}  // namespace sandboxclaim::volume
