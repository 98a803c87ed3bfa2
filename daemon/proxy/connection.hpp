#pragma once

#include "proxy/buffers.hpp"
#include "proxy/flow.hpp"
#include "proxy/options.hpp"
#include "proxy/router.hpp"

#include <sandboxclaim/ports/log.hpp>
#include <sandboxclaim/ports/meter.hpp>

#include <boost/asio/ip/tcp.hpp>

namespace sandboxclaim::proxy {

class connection;

/// What the connections of one proxy share.
struct commons {
    net::event_loop& loop;
    server_options options;
    router routes;
    log_sink log;
    meter_sink meter;
    /// A peer is not taking what it is sent, so buffers are about to fill.
    std::function<void()> on_stall{};
    std::function<void(connection*)> on_closed{};
    kernel_pipe spare_pipe{};
    std::size_t window_allowance = max_window_growth;
};

/// One client's connection, and the one to its server: a tunnel, or a single plain HTTP request.
class connection : public std::enable_shared_from_this<connection> {
public:
    /// One that `is_surplus` is told that the proxy is full.
    connection(commons& shared, int socket, bool ipv6, bool is_surplus);

    void start();
    void check_deadline();
    /// Logs why, and resets both sides, which frees their buffers at once.
    void cut_off(const denial& denied);
    void close();

    bool is_surplus() const { return is_surplus_; }
    buffer_use buffers();

private:
    enum class phase : std::uint8_t { asking, looking_up, dialling, greeting, relaying, lingering, draining };
    /// Told whether the step worked; for a read, whether there was more.
    using sequel = std::function<void(bool)>;

    struct side {
        explicit side(commons& shared);

        /// Takes an errno, or 0. The kernel tells of a reset once, to a read or a write, and then shows a plain end.
        void note_error(int error);
        void reset_on_close();
        void close();
        /// Returns the bytes that keep it open.
        std::size_t close_if_drained();

        boost::asio::ip::tcp::socket socket;
        /// Read, and not yet dealt with.
        std::string inbox;
        /// Being written.
        std::string outbox;
        /// From this side to the other.
        flow onward;
        receive_window window;
        bool has_ended = false;
        /// What it sent may be cut short.
        bool has_failed = false;
    };

    void read_head();
    void find_route();
    void dial(route rest, const failed_dial& so_far);
    void on_connected();
    void read_hello();
    void forward_body();
    void ignore_client();
    void forward_response();
    void relay(side& from, side& to);
    void pump(side& from, side& to);
    void on_ended(side& from, side& to);

    void report(outcome what, const std::string& cause) const;
    void refuse(const denial& denied);
    void finish(std::string last_bytes);
    void linger();
    void drain();

    void enter(phase next, duration patience);
    void note_activity();
    duration closing_patience() const;
    void when_ready(side& at, boost::asio::socket_base::wait_type readiness, std::function<void()> then);
    void receive(side& from, sequel then);
    void send(side& to, std::string bytes, sequel then);

    commons& shared_;
    side client_;
    side server_;
    bool is_surplus_;
    phase phase_ = phase::asking;
    std::chrono::steady_clock::time_point deadline_;
    /// A step that began in an earlier one has no sequel.
    unsigned epoch_ = 0;
    client_request request_;
    std::string dialled_;
    /// What was left to drain at the last look.
    std::size_t undelivered_ = 0;
    /// Whether the client has had bytes of the server's, among which a refusal would be garbage.
    bool has_answer_ = false;
};

}  // namespace sandboxclaim::proxy
