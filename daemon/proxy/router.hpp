#pragma once

#include "net/event_loop.hpp"

#include <sandboxclaim/policy/proxy/gate.hpp>

namespace sandboxclaim::proxy {

/// Asks the gate, with the system's resolver on threads of its own.
class router {
public:
    router(net::event_loop& loop, gate rules) : gate_(std::move(rules)), threads_(loop, 4) {}

    /// `on_done` runs inside the call if no look-up is needed. Once `asker` has gone, it does not run.
    void find(const destination& to, const std::weak_ptr<void>& asker,
              const std::function<void(const decided<route>&)>& on_done);

    /// A look-up cannot be interrupted, and the destructor waits for it.
    bool is_looking_up() const { return unfinished_ > 0; }

private:
    gate gate_;
    std::size_t unfinished_ = 0;
    net::worker threads_;
};

}  // namespace sandboxclaim::proxy
