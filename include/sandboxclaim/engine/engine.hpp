#pragma once

#include <sandboxclaim/engine/caretaker.hpp>
#include <sandboxclaim/engine/controller.hpp>
#include <sandboxclaim/engine/identity.hpp>
#include <sandboxclaim/engine/sandbox_api.hpp>

#include <utility>

namespace sandboxclaim {

/// The controller and the Sandbox API over one cache. It does no I/O of its own and runs on one thread: that of
/// its ports' callbacks.
class engine {
public:
    engine(ports given, settings chosen)
        : world_(std::move(given), std::move(chosen)),
          store_([this](const auto& key, const auto* before, const auto* after) { on_change(key, before, after); }),
          watches_(world_, store_, [this] { on_ready(); }),
          scheduler_(world_, store_, watches_),
          slots_(store_),
          controller_(world_, scheduler_, slots_),
          caretaker_(world_, scheduler_),
          api_(world_, scheduler_, slots_, watches_) {}

    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;

    void start() {
        watches_.start();
        learn_identity(world_, [this] {
            knows_itself_ = true;
            on_ready();
        });
    }

    /// True from the end of the first lists until `shut_down`. Calls that come earlier wait.
    bool ready() const { return watches_.ready() && knows_itself_ && !stopped_; }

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
        if (!ready()) return;
        world_.log({log_level::info, "ready"});
        scheduler_.resume();
    }

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        if (key.type == resource::claim) {
            slots_.on_change(as<sandbox_claim>(before), as<sandbox_claim>(after));
            controller_.on_change(key, as<sandbox_claim>(before), as<sandbox_claim>(after));
        }
        caretaker_.on_change(key, before, after);
        scheduler_.wake_readers(topic::of_object(key));
        for (const api_object* version : {before, after}) {
            for (const std::string& group : topic::groups_of(key.type, version)) scheduler_.wake_readers(group);
        }
    }

    environment world_;
    store store_;
    watch_set watches_;
    scheduler scheduler_;
    admission slots_;
    controller controller_;
    caretaker caretaker_;
    sandbox_api api_;
    bool knows_itself_ = false;
    bool stopped_ = false;
};

}  // namespace sandboxclaim
