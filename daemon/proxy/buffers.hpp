#pragma once

#include <cstddef>
#include <utility>

namespace sandboxclaim::proxy {

// The kernel's socket buffers count against a container's memory, and left alone each grows to megabytes.

/// What all connections together may hold or reserve, in the kernel and here.
inline constexpr std::size_t max_buffered_bytes = std::size_t{46} * 1024 * 1024;
/// What all receive buffers together may grow by. A fast, distant server needs a large one.
inline constexpr std::size_t max_window_growth = std::size_t{12} * 1024 * 1024;

/// Sends small writes at once, and queues little either way. Before connecting, it would cap the window for good.
void tune_server_socket(int socket);
/// The same for clients. They are near, so their buffers are smaller, which the handshake must already announce.
void tune_listener(int socket);

struct buffer_use {
    /// What waits to be read or sent.
    std::size_t queued = 0;
    /// With the empty part of receive buffers too, which can fill while this process is not running.
    std::size_t reserved = 0;
};

buffer_use buffer_use_of(int socket);

/// What the peer has yet to acknowledge, and still can.
std::size_t bytes_undelivered_by(int socket);

/// Doubles a busy socket's receive buffer while a shared allowance lasts. The kernel's own growth could not be taken
/// back without dropping packets.
class receive_window {
public:
    explicit receive_window(std::size_t& allowance) : allowance_(&allowance) {}

    void note_read(int socket, std::size_t bytes);
    /// For when the socket is closed.
    void give_back() { *allowance_ += std::exchange(drawn_, 0); }

private:
    std::size_t* allowance_;
    std::size_t drawn_ = 0;
    std::size_t read_ = 0;
    std::size_t next_look_ = std::size_t{32} * 1024;
};

}  // namespace sandboxclaim::proxy
