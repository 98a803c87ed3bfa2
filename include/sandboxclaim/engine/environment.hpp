#pragma once

#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/ports/clock.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/log.hpp>
#include <sandboxclaim/ports/volume.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim {

/// The ports and settings that the engine's parts share. Once it is destroyed, no callback given to it runs.
class environment {
public:
    environment(cluster_port& cluster, volume_port* volume, clock_port& clock, settings install, log_sink log)
        : cluster_(cluster), volume_(volume), clock_(clock), install_(std::move(install)), log_(std::move(log)) {}

    const settings& install() const { return install_; }
    cluster_port& cluster() const { return cluster_; }
    volume_port* volume() const { return volume_; }
    clock_port& clock() const { return clock_; }
    instant now() const { return clock_.now(); }

    void log(const log_record& record) const {
        if (log_) log_(record);
    }

    /// Wraps a port's callback, which may come after the engine has gone.
    template <class Callback>
    auto guarded(Callback callback) const {
        return [alive = std::weak_ptr(alive_), callback = std::move(callback)](const auto& reply) mutable {
            if (!alive.expired()) callback(reply);
        };
    }

    void after(duration delay, std::function<void()> callback) {
        const std::uint64_t id = ++last_timer_;
        timers_[id] = clock_.call_at(now() + delay, [this, id, callback = std::move(callback)] {
            const auto timer = timers_.extract(id);
            callback();
        });
    }

    /// Sends a request, and sends it again whenever the server asks for that, up to ten times.
    void send(const cluster_request& request, cluster_port::reply_handler on_reply, int retries_left = 10) {
        cluster_.send(request, guarded([=, this, on_reply = std::move(on_reply)](const cluster_reply& reply) {
                          using namespace std::chrono_literals;
                          if (reply.result != outcome::throttled || retries_left == 0) {
                              on_reply(reply);
                              return;
                          }
                          after(std::clamp<duration>(reply.retry_after, 100ms, 60s),
                                [=, this] { send(request, on_reply, retries_left - 1); });
                      }));
    }

private:
    cluster_port& cluster_;
    volume_port* volume_;
    clock_port& clock_;
    settings install_;
    log_sink log_;
    std::map<std::uint64_t, subscription> timers_;
    std::uint64_t last_timer_ = 0;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace sandboxclaim
