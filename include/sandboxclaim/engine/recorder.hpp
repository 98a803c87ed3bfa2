#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/engine/recent.hpp>
#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/plan.hpp>

#include <chrono>
#include <cstddef>
#include <deque>
#include <string>
#include <utility>

namespace sandboxclaim {

/// Turns notices into log lines and Kubernetes Events. Events go out one at a time, so they never crowd out work.
class recorder {
public:
    explicit recorder(environment& world) : world_(world) {}

    void publish(const notice& told) {
        const instant now = world_.now();
        const std::string key = told.about.uid + told.reason;
        if (published_.find(key, now)) return;
        published_.put(key, true, now + repeat_after, now);
        world_.log({log_level::warning,
                    "warning event",
                    {{"kind", told.about.kind},
                     {"namespace", told.namespace_},
                     {"name", told.about.name},
                     {"reason", told.reason},
                     {"detail", told.message}}});
        if (queue_.size() >= longest_queue) return;
        queue_.push_back(create_request({resource::event, told.namespace_}, render_event(told, now)));
        if (queue_.size() == 1) send_first();
    }

private:
    static constexpr duration repeat_after = std::chrono::minutes(5);
    static constexpr std::size_t longest_queue = 1024;

    static json::object render_event(const notice& told, instant now) {
        json::value subject = encode(told.about);
        subject.as_object()["namespace"] = told.namespace_;
        json::object event =
            manifest(resource::event, {.generate_name = told.about.name + "-", .namespace_ = told.namespace_},
                     std::move(subject), "involvedObject");
        event.insert({{"type", "Warning"},
                      {"reason", told.reason},
                      {"message", abridge(told.message, max_message_bytes)},
                      {"source", json::object{{"component", manager_name}}},
                      {"count", 1},
                      {"firstTimestamp", format_rfc3339(now)},
                      {"lastTimestamp", format_rfc3339(now)}});
        return event;
    }

    void send_first() {
        world_.send(queue_.front(), [this](const cluster_reply& reply) {
            if (reply.result != outcome::ok)
                world_.log({log_level::debug, "event not written", {{"cause", reply.message}}});
            queue_.pop_front();
            if (!queue_.empty()) send_first();
        });
    }

    environment& world_;
    recent<bool> published_{4096};
    std::deque<cluster_request> queue_;
};

}  // namespace sandboxclaim
