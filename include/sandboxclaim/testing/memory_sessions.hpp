#pragma once

#include <sandboxclaim/ports/sessions.hpp>
#include <sandboxclaim/testing/virtual_clock.hpp>

#include <functional>
#include <set>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

class memory_sessions : public session_port {
public:
    explicit memory_sessions(virtual_clock& clock) : clock_(clock) {}

    std::set<std::string> gone;

    void is_gone(session_query query, std::function<void(bool)> on_reply) override {
        clock_.post({}, [answer = gone.contains(query.session), on_reply = std::move(on_reply)] { on_reply(answer); });
    }

private:
    virtual_clock& clock_;
};

}  // namespace sandboxclaim::testing
