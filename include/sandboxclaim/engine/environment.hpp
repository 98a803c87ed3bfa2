#pragma once

#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/ports/authority.hpp>
#include <sandboxclaim/ports/clock.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/crypto.hpp>
#include <sandboxclaim/ports/grants.hpp>
#include <sandboxclaim/ports/log.hpp>
#include <sandboxclaim/ports/meter.hpp>
#include <sandboxclaim/ports/sessions.hpp>
#include <sandboxclaim/ports/volume.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

namespace sandboxclaim {

/// The engine's ways to the world. They must outlive it, and those that are pointers may be null.
struct ports {
    cluster_port& cluster;
    clock_port& clock;
    /// Without it there is only scratch, which the kubelet makes.
    volume_port* volume{};
    /// Without it no mount can be declared, and no version reached.
    crypto_port* crypto{};
    session_port* sessions{};
    log_sink log{};
    /// Without it no authority is published, and there are no volume agents.
    authority_port* authority{};
    meter_sink meter{};
    /// Without it no browser session is stored or fetched.
    grant_port* grants{};
};

/// The ports and settings that the engine's parts share. Once it is destroyed, no callback given to it runs.
class environment {
public:
    environment(ports given, settings chosen)
        : ports_(std::move(given)),
          install_{std::move(chosen), ports_.volume != nullptr, ports_.sessions != nullptr, ports_.grants != nullptr} {}

    const installation& install() const { return install_; }
    void set_user(std::string user) { install_.user = std::move(user); }

    /// A leader's requests that wait to be sent again end with its term.
    void set_leads(bool leads) {
        install_.leads = leads;
        if (leads) return;
        for (auto& [id, give_up] : std::exchange(leaders_retries_, {})) after({}, std::move(give_up));
    }

    void set_lease_uid(std::string uid) { install_.lease_uid = std::move(uid); }
    void set_draining(bool draining) { install_.draining = draining; }
    /// Puts another port in front of the one that was given.
    void route_volume(volume_port& router) { ports_.volume = &router; }
    void note_hand_over() { install_.last_hand_over = now(); }
    void note_outage_ended() { install_.outage_ended_at = now(); }
    cluster_port& cluster() const { return ports_.cluster; }
    clock_port& clock() const { return ports_.clock; }
    volume_port* volume() const { return ports_.volume; }
    crypto_port* crypto() const { return ports_.crypto; }
    session_port* sessions() const { return ports_.sessions; }
    authority_port* authority() const { return ports_.authority; }
    grant_port* grants() const { return ports_.grants; }
    /// Empty unless someone listens.
    const meter_sink& meter() const { return ports_.meter; }
    instant now() const { return clock().now(); }

    /// Once the engine knows who it is.
    object_key drain_key() const {
        const std::string otherwise = install_.chosen.election.value_or(election_settings{}).fallback_namespace;
        return {resource::lease, home_of(install_.user, otherwise), install_.chosen.drain_lease};
    }

    void log(const log_record& record) const {
        if (ports_.log) ports_.log(record);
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
        timers_[id] = clock().call_at(now() + delay, [this, id, callback = std::move(callback)] {
            const auto timer = timers_.extract(id);
            callback();
        });
    }

    /// Sends a request, and sends it again whenever the server asks for that or denies it, up to ten times.
    void send(cluster_request request, cluster_port::reply_handler on_reply, int retries_left = 10) {
        const auto kept = std::make_shared<const cluster_request>(std::move(request));
        cluster().send(*kept,
                       guarded([this, kept, on_reply = std::move(on_reply), retries_left](const cluster_reply& reply) {
                           count(*kept, reply);
                           const bool deposed = kept->not_after != never && !install_.leads;
                           if (!is_worth_repeating(reply) || retries_left == 0 || deposed) {
                               on_reply(reply);
                           } else {
                               retry(*kept, reply, on_reply, retries_left - 1);
                           }
                       }));
    }

private:
    void count(const cluster_request& request, const cluster_reply& reply) const {
        if (!meter()) return;
        meter()({metric::cluster_requests,
                 1,
                 {{"verb", verb_names.at(static_cast<std::size_t>(request.action))},
                  {"kind", info_of(request.key.type).kind},
                  {"outcome", outcome_names.at(static_cast<std::size_t>(reply.result))}}});
    }

    /// An API server that has just started denies every right, until it has read the roles.
    static bool is_worth_repeating(const cluster_reply& reply) {
        return reply.result == outcome::throttled ||
               (reply.result == outcome::rejected && reply.message.contains("forbidden: User "));
    }

    void retry(const cluster_request& request, const cluster_reply& throttled,
               const cluster_port::reply_handler& on_reply, int retries_left) {
        using namespace std::chrono_literals;
        const std::uint64_t id = ++last_timer_;
        if (request.not_after != never) leaders_retries_[id] = [on_reply, throttled] { on_reply(throttled); };
        const duration wait = throttled.result == outcome::throttled ? throttled.retry_after : 300ms;
        after(std::clamp<duration>(wait, 100ms, 60s), [=, this] {
            if (request.not_after == never || leaders_retries_.erase(id) > 0) send(request, on_reply, retries_left);
        });
    }

    ports ports_;
    installation install_;
    std::map<std::uint64_t, subscription> timers_;
    std::map<std::uint64_t, std::function<void()>> leaders_retries_;
    std::uint64_t last_timer_ = 0;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace sandboxclaim
