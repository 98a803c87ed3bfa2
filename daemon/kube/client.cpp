#include "kube/client.hpp"

#include "kube/replies.hpp"
#include "kube/urls.hpp"
#include "kube/watch.hpp"

#include <boost/json/serialize.hpp>

namespace sandboxclaim::kube {
namespace {

std::string_view method_of(verb action) {
    switch (action) {
        case verb::create: return "POST";
        case verb::update:
        case verb::update_status: return "PUT";
        case verb::patch: return "PATCH";
        case verb::remove: return "DELETE";
        default: return "GET";
    }
}

}  // namespace

client::client(net::event_loop& loop, const cluster_access& access, log_sink log, const client_limits& limits)
    : api_{loop,
           limits,
           to_string(access.server),
           {loop, access, limits.credential_reload_interval, std::move(log)},
           {loop, access}},
      path_prefix_(access.path_prefix) {}

void client::send(const cluster_request& request, reply_handler on_reply) {
    if (auto problem = naming_problem(request)) {
        const outcome result = request.action == verb::get ? outcome::not_found : outcome::rejected;
        api_.loop.post([on_reply = std::move(on_reply), result, message = std::move(*problem)] {
            on_reply({.result = result, .message = message});
        });
        return;
    }
    http_request call{.method = method_of(request.action), .target = path_prefix_ + target_of(request)};
    if (call.method != "GET") call.body = boost::json::serialize(request.body);
    if (request.action == verb::patch) call.content_type = "application/merge-patch+json";
    call.not_after = request.not_after;
    // A busy leader must not lose its Lease to its own queue.
    const bool keeps_lease = request.key.type == resource::lease;
    if (keeps_lease) call.patience = api_.limits.lease_timeout;
    if (keeps_lease || (queue_.empty() && can_start_at_once())) {
        start(std::move(call), std::move(on_reply));
        return;
    }
    const auto waits_until = std::chrono::steady_clock::now() + api_.limits.wait_for_reuse;
    const auto place = queue_.insert(queue_.end(), {std::move(call), std::move(on_reply), waits_until});
    place->deadline = api_.loop.call_after(api_.limits.connect_timeout, [this, place] {
        const reply_handler give_up = std::move(place->on_reply);
        queue_.erase(place);
        give_up({.result = outcome::unavailable, .message = "every connection to the API server is busy"});
    });
    start_queued();
}

subscription client::watch(watch_request request, event_handler on_event, reply_handler on_end) {
    // Going on over the connection of its list halves the handshakes of a start.
    return start_watch(api_,
                       {.method = "GET",
                        .target = path_prefix_ + target_of(request),
                        .rest = request.leeway,
                        .follows_reply = in_reply_},
                       std::move(on_event), std::move(on_end));
}

bool client::can_start_at_once() {
    return in_flight_ < api_.limits.connections &&
           (in_flight_ < api_.limits.eager_connections || api_.connections.has_idle(connector::use::requests));
}

void client::start_queued() {
    while (!queue_.empty() && in_flight_ < api_.limits.connections) {
        const auto left = std::chrono::ceil<duration>(queue_.front().waits_until - std::chrono::steady_clock::now());
        if (left > duration::zero() && !can_start_at_once()) {
            if (next_look_) return;
            next_look_ = api_.loop.call_after(left, [this] {
                next_look_.reset();
                start_queued();
            });
            return;
        }
        queued_request next = std::move(queue_.front());
        queue_.pop_front();
        start(std::move(next.request), std::move(next.on_reply));
    }
}

void client::start(http_request request, reply_handler on_reply) {
    ++in_flight_;
    auto on_result = [this, is_write = request.method != "GET", on_reply = std::move(on_reply)](const auto& result) {
        --in_flight_;
        start_queued();
        in_reply_ = true;
        on_reply(classify(result, is_write));
        in_reply_ = false;
    };
    std::make_shared<exchange>(api_, std::move(request), std::move(on_result))->start();
}

}  // namespace sandboxclaim::kube
