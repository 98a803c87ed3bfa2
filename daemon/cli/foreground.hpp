#pragma once

#include "net/event_loop.hpp"
#include "net/stream.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>

namespace sandboxclaim::cli {

/// No `std::runtime_error`, so that it passes whatever handles a failed step.
struct interruption : std::exception {
    const char* what() const noexcept override { return "interrupted"; }
};

/// An event loop for a command that does one thing at a time, and that Ctrl-C ends with an exception.
class foreground {
public:
    foreground() { listen(); }

    net::event_loop& loop() { return loop_; }
    instant now() const { return loop_.now(); }

    void await(const std::function<bool()>& finished) {
        loop_.run_until([&] { return interrupted_ || finished(); });
        if (finished()) return;
        // What tidies up on the way out may wait again, until a second signal.
        interrupted_ = false;
        listen();
        throw interruption();
    }

    /// `start` takes a callback, whose argument is returned.
    template <class T, class Start>
    T result_of(Start start) {
        const auto result = std::make_shared<std::pair<bool, T>>();
        start([result](const T& value) { *result = {true, value}; });
        await([&] { return result->first; });
        return std::move(result->second);
    }

    void pause(duration length) {
        bool over = false;
        const auto timer = loop_.call_after(length, [&] { over = true; });
        await([&] { return over; });
    }

    /// Whether a TCP connection is accepted within a second.
    bool connects_to(const net::endpoint& address) {
        const auto stream = net::make_stream(loop_);
        subscription timer;
        const bool accepted = result_of<bool>([&](const auto& done) {
            timer = loop_.call_after(std::chrono::seconds(1), [done] { done(false); });
            stream->connect(address, [done](const std::string& failure) { done(failure.empty()); });
        });
        stream->close();
        return accepted;
    }

private:
    void listen() {
        signals_ = loop_.on_stop_signal([this] { interrupted_ = true; });
    }

    net::event_loop loop_;
    bool interrupted_ = false;
    subscription signals_;
};

}  // namespace sandboxclaim::cli
