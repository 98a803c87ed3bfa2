#pragma once

#include "net/event_loop.hpp"

#include <sandboxclaim/policy/proxy/look_ups.hpp>

namespace sandboxclaim::proxy {

/// Asks the gate, with the system's resolver on threads of its own.
class router {
public:
    router(net::event_loop& loop, gate rules);

    /// `on_done` runs inside the call if no look-up is needed. Once `asker` has gone, it does not run.
    void find(const destination& to, const std::weak_ptr<void>& asker, const look_up_queue::listener& on_done);

    /// A look-up cannot be interrupted, and the destructor waits for it.
    bool is_looking_up() const { return look_ups_.is_busy(); }

private:
    void start_look_up(const destination& to);

    gate gate_;
    look_up_queue look_ups_;
    net::worker threads_;
};

}  // namespace sandboxclaim::proxy
