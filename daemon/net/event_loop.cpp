#include "net/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include <csignal>

namespace sandboxclaim::net {
namespace {

namespace asio = boost::asio;

/// Cancelling cannot recall a completion that is already queued, so the handler checks for itself.
template <class Source>
subscription wait_for(std::shared_ptr<Source> source, std::function<void()> callback) {
    source->async_wait([alive = std::weak_ptr(source), callback = std::move(callback)](auto error, auto...) {
        if (!error && !alive.expired()) callback();
    });
    return source;
}

}  // namespace

event_loop::event_loop() : context_(std::make_unique<asio::io_context>(1)) {
    // OpenSSL writes to sockets without MSG_NOSIGNAL.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

event_loop::~event_loop() = default;

instant event_loop::now() const {
    return std::chrono::floor<duration>(std::chrono::system_clock::now());
}

subscription event_loop::call_at(instant when, std::function<void()> callback) {
    // A timer that is due would still cost two trips through the kernel.
    if (when <= now()) {
        auto wanted = std::make_shared<bool>();
        asio::post(*context_, [alive = std::weak_ptr(wanted), callback = std::move(callback)] {
            if (!alive.expired()) callback();
        });
        return wanted;
    }
    // The system clock counts nanoseconds, so it spans fewer years than an instant.
    constexpr auto latest = std::chrono::floor<duration>(std::chrono::system_clock::time_point::max());
    return wait_for(std::make_shared<asio::system_timer>(*context_, std::min(when, latest)), std::move(callback));
}

subscription event_loop::call_after(duration delay, std::function<void()> callback) {
    return wait_for(std::make_shared<asio::steady_timer>(*context_, delay), std::move(callback));
}

subscription event_loop::on_stop_signal(std::function<void()> callback) {
    return wait_for(std::make_shared<asio::signal_set>(*context_, SIGTERM, SIGINT), std::move(callback));
}

void event_loop::post(std::function<void()> callback) {
    asio::post(*context_, std::move(callback));
}

void event_loop::run_until(const std::function<bool()>& finished) {
    context_->restart();
    // A job on a worker is no work as far as Asio knows.
    const auto busy = asio::make_work_guard(*context_);
    while (!finished()) context_->run_one();
}

worker::worker(event_loop& loop, std::size_t threads)
    : loop_(loop), thread_(std::make_unique<asio::thread_pool>(threads)) {}

worker::~worker() = default;

void worker::post(std::function<void()> job) {
    asio::post(*thread_, std::move(job));
}

}  // namespace sandboxclaim::net
