#pragma once

#include <sandboxclaim/ports/clock.hpp>

#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
class thread_pool;
}  // namespace boost::asio

namespace sandboxclaim::net {

/// The one thread on which every callback runs. It outlives whatever is given a reference to it.
class event_loop final : public clock_port {
public:
    event_loop();
    ~event_loop() override;

    instant now() const override;
    subscription call_at(instant when, std::function<void()> callback) override;

    /// For timeouts, which must not move when the wall clock is set.
    [[nodiscard]] subscription call_after(duration delay, std::function<void()> callback);

    /// Runs `callback` at the first SIGTERM or SIGINT.
    [[nodiscard]] subscription on_stop_signal(std::function<void()> callback);

    /// The only member that other threads may call.
    void post(std::function<void()> callback);

    void run_until(const std::function<bool()>& finished);

    boost::asio::io_context& context() { return *context_; }

private:
    std::unique_ptr<boost::asio::io_context> context_;
};

/// Threads for work that blocks. Jobs start in order; those not yet started are dropped with it.
class worker {
public:
    explicit worker(event_loop& loop, std::size_t threads = 1);
    ~worker();

    /// Runs `job` on one of the threads, then `on_done` with its result on the loop's.
    template <class Result>
    void run(std::function<Result()> job, std::function<void(const Result&)> on_done) {
        post([&loop = loop_, job = std::move(job), on_done = std::move(on_done)]() mutable {
            loop.post([result = job(), on_done = std::move(on_done)] { on_done(result); });
        });
    }

private:
    void post(std::function<void()> job);

    event_loop& loop_;
    std::unique_ptr<boost::asio::thread_pool> thread_;
};

}  // namespace sandboxclaim::net
