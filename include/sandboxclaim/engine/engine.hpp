#pragma once

#include <sandboxclaim/engine/controller.hpp>
#include <sandboxclaim/engine/sandbox_api.hpp>

#include <utility>

namespace sandboxclaim {

/// The controller and the Sandbox API over one cache. It does no I/O of its own and runs on one thread: that of
/// its ports' callbacks. The ports must outlive it; `volume` may be null.
class engine {
public:
    engine(cluster_port& cluster, volume_port* volume, clock_port& clock, settings install, log_sink log)
        : world_(cluster, volume, clock, std::move(install), std::move(log)),
          store_([this](const auto& key, const auto* before, const auto* after) { on_change(key, before, after); }),
          watches_(world_, store_, [this] { on_ready(); }),
          scheduler_(world_, store_, watches_),
          slots_(store_),
          controller_(world_, scheduler_, slots_),
          api_(world_, scheduler_, slots_, watches_) {}

    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;

    void start() { watches_.start(); }

    /// True from the end of the first lists until `shut_down`. Calls that come earlier wait.
    bool ready() const { return watches_.ready() && !stopped_; }

    /// Answers once, and never inside this call. Dropping the result means that the caller hung up.
    [[nodiscard]] subscription call(const api_request& request, sandbox_api::reply_handler on_reply) {
        return api_.call(request, std::move(on_reply));
    }

    /// Starts nothing new, and answers waiting and later calls with 503.
    void shut_down() {
        stopped_ = true;
        scheduler_.pause();
        api_.shut_down();
    }

private:
    void on_ready() {
        if (stopped_) return;
        world_.log({log_level::info, "ready"});
        scheduler_.resume();
    }

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        if (key.type == resource::claim) {
            const auto* old_claim = static_cast<const sandbox_claim*>(before);
            const auto* new_claim = static_cast<const sandbox_claim*>(after);
            slots_.on_change(old_claim, new_claim);
            controller_.on_change(key, old_claim, new_claim);
        }
        scheduler_.wake_readers(topic::of_object(key));
        for (const api_object* version : {before, after}) {
            if (const auto group = version ? topic::group_of(key.type, *version) : std::nullopt) {
                scheduler_.wake_readers(*group);
            }
        }
    }

    environment world_;
    store store_;
    watch_set watches_;
    scheduler scheduler_;
    admission slots_;
    controller controller_;
    sandbox_api api_;
    bool stopped_ = false;
};

}  // namespace sandboxclaim
