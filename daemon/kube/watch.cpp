#include "kube/watch.hpp"

#include "kube/json.hpp"
#include "kube/replies.hpp"

#include <fmt/core.h>

namespace sandboxclaim::kube {
namespace {

/// Cuts a stream into events. The server ends each with a line break, wherever its chunks end.
class event_stream {
public:
    event_stream(std::size_t max_event_bytes, cluster_port::event_handler on_event, cluster_port::reply_handler on_end)
        : max_event_bytes_(max_event_bytes), on_event_(std::move(on_event)), on_end_(std::move(on_end)) {}

    void follow(const std::shared_ptr<exchange>& source) {
        source_ = source;
        source->start();
    }

    void stop() {
        stopped_ = true;
        if (const auto source = source_.lock()) source->cancel();
    }

    void feed(std::string_view bytes) {
        while (!bytes.empty() && !stopped_) {
            const std::string_view piece = bytes.substr(0, bytes.find('\n'));
            if (partial_.size() + piece.size() > max_event_bytes_) {
                end({.result = outcome::expired,
                     .message = fmt::format("a watch event is over {} bytes", max_event_bytes_)});
                return;
            }
            if (piece.size() == bytes.size()) {
                partial_ += piece;
                return;
            }
            // Handing the buffer over keeps one large event from pinning its memory for the whole watch.
            partial_.empty() ? deliver(piece) : deliver(std::exchange(partial_, {}).append(piece));
            bytes.remove_prefix(piece.size() + 1);
        }
    }

    void finish(const http_result& result) {
        if (result.status != 200) {
            end(classify(result, false));
        } else if (is_blank(partial_)) {
            end({.result = outcome::ok});
        } else {
            end({.result = outcome::unavailable, .message = "the watch ended in the middle of an event"});
        }
    }

private:
    static bool is_blank(std::string_view line) { return line.find_first_not_of(" \t\r") == std::string_view::npos; }

    void deliver(std::string_view line) {
        if (is_blank(line)) return;
        if (const auto event = parse_object(line)) {
            on_event_(*event);
        } else {
            end({.result = outcome::expired, .message = "a watch event is not a JSON object"});
        }
    }

    void end(const cluster_reply& reply) {
        stop();
        on_end_(reply);
    }

    std::size_t max_event_bytes_;
    cluster_port::event_handler on_event_;
    cluster_port::reply_handler on_end_;
    std::weak_ptr<exchange> source_;
    std::string partial_;
    bool stopped_ = false;
};

}  // namespace

subscription start_watch(channel& api, std::string target, cluster_port::event_handler on_event,
                         cluster_port::reply_handler on_end) {
    const auto events =
        std::make_shared<event_stream>(api.limits.max_event_bytes, std::move(on_event), std::move(on_end));
    events->follow(std::make_shared<exchange>(
        api, http_request{.method = "GET", .target = std::move(target)},
        [events](const http_result& result) { events->finish(result); },
        [events](std::string_view bytes) { events->feed(bytes); }));
    return {events.get(), [events](event_stream*) { events->stop(); }};
}

}  // namespace sandboxclaim::kube
