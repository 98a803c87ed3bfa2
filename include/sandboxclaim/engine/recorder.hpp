#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/engine/recent.hpp>
#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/bearer.hpp>

#include <chrono>
#include <cstddef>
#include <deque>
#include <optional>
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
        world_.log({told.normal ? log_level::info : log_level::warning,
                    told.normal ? "event" : "warning event",
                    {{"kind", told.about.kind},
                     {"namespace", told.namespace_},
                     {"name", told.about.name},
                     {"reason", told.reason},
                     {"detail", told.message}}});
        if (queue_.size() >= longest_queue) return;
        queue_.push_back(told);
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
        event.insert({{"type", told.normal ? "Normal" : "Warning"},
                      {"reason", told.reason},
                      {"message", abridge(told.message, max_message_bytes)},
                      {"source", json::object{{"component", manager_name}}},
                      {"count", 1},
                      {"firstTimestamp", format_rfc3339(now)},
                      {"lastTimestamp", format_rfc3339(now)}});
        return event;
    }

    /// A namespace that is being deleted takes no Event, so the daemon's own gets it.
    std::optional<notice> redirected(const notice& told) const {
        const auto self = account_named(world_.install().user);
        if (!self || self->namespace_ == told.namespace_) return std::nullopt;
        return notice{{"v1", "ServiceAccount", self->name},
                      self->namespace_,
                      told.reason,
                      fmt::format("{} {}/{}: {}", told.about.kind, told.namespace_, told.about.name, told.message),
                      told.normal};
    }

    void send_first() {
        const notice& told = queue_.front();
        world_.send(create_request({resource::event, told.namespace_}, render_event(told, world_.now())),
                    [this](const cluster_reply& reply) {
                        const bool refused = reply.result == outcome::rejected || reply.result == outcome::not_found;
                        if (auto again = refused ? redirected(queue_.front()) : std::nullopt) {
                            queue_.push_back(std::move(*again));
                        } else if (reply.result != outcome::ok) {
                            world_.log({log_level::debug, "event not written", {{"cause", reply.message}}});
                        }
                        queue_.pop_front();
                        if (!queue_.empty()) send_first();
                    });
    }

    environment& world_;
    recent<bool> published_{4096};
    std::deque<notice> queue_;
};

}  // namespace sandboxclaim
