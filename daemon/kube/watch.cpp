#include "kube/watch.hpp"

#include "kube/event_stream.hpp"
#include "kube/replies.hpp"

namespace sandboxclaim::kube {
namespace {

struct open_watch {
    event_stream events;
    cluster_port::reply_handler on_end;
    std::weak_ptr<exchange> source{};

    void stop() {
        events.stop();
        if (const auto running = source.lock()) running->cancel();
    }

    void end(const cluster_reply& reply) {
        stop();
        on_end(reply);
    }

    void feed(std::string_view bytes) {
        if (std::string fault = events.feed(bytes); !fault.empty()) end({outcome::expired, {}, std::move(fault)});
    }

    void finish(const http_result& result) {
        if (result.status != 200) {
            end(classify(result, false));
        } else if (events.is_between_events()) {
            end({.result = outcome::ok});
        } else {
            end({.result = outcome::unavailable, .message = "the watch ended in the middle of an event"});
        }
    }
};

}  // namespace

subscription start_watch(channel& api, http_request request, cluster_port::event_handler on_event,
                         cluster_port::reply_handler on_end) {
    const auto open =
        std::make_shared<open_watch>(open_watch{{api.limits.max_event_bytes, std::move(on_event)}, std::move(on_end)});
    const auto source = std::make_shared<exchange>(
        api, std::move(request), [open](const http_result& result) { open->finish(result); },
        [open](std::string_view bytes) { open->feed(bytes); });
    open->source = source;
    source->start();
    return {open.get(), [open](open_watch*) { open->stop(); }};
}

}  // namespace sandboxclaim::kube
