#include "proxy/buffers.hpp"

#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace sandboxclaim::proxy {
namespace {

constexpr int max_unsent_bytes = 64 * 1024;
constexpr std::size_t near_window_bytes = std::size_t{32} * 1024;
constexpr std::size_t far_window_bytes = std::size_t{64} * 1024;
constexpr std::size_t near_send_buffer_bytes = std::size_t{256} * 1024;

void set_socket_option(int socket, int level, int name, int value) {
    ::setsockopt(socket, level, name, &value, sizeof value);
}

/// The kernel doubles the size that it is given, and no longer grows the buffer itself.
void set_buffer_size(int socket, int name, std::size_t bytes) {
    set_socket_option(socket, SOL_SOCKET, name, static_cast<int>(bytes / 2));
}

/// All zero for a socket that is not open.
std::array<std::uint32_t, SK_MEMINFO_VARS> memory_of(int socket) {
    std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
    socklen_t size = sizeof figures;
    ::getsockopt(socket, SOL_SOCKET, SO_MEMINFO, figures.data(), &size);
    return figures;
}

void tune_socket(int socket, std::size_t window_bytes) {
    set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_socket_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, max_unsent_bytes);
    set_buffer_size(socket, SO_RCVBUF, window_bytes);
}

}  // namespace

void tune_server_socket(int socket) {
    tune_socket(socket, far_window_bytes);
}

void tune_listener(int socket) {
    tune_socket(socket, near_window_bytes);
    set_buffer_size(socket, SO_SNDBUF, near_send_buffer_bytes);
}

buffer_use buffer_use_of(int socket) {
    const auto figures = memory_of(socket);
    const std::size_t unread = figures[SK_MEMINFO_RMEM_ALLOC];
    const std::size_t unsent = figures[SK_MEMINFO_WMEM_QUEUED];
    return {.queued = unread + unsent, .reserved = std::max<std::size_t>(unread, figures[SK_MEMINFO_RCVBUF]) + unsent};
}

std::size_t bytes_undelivered_by(int socket) {
    int count = 0;
    ::ioctl(socket, SIOCOUTQ, &count);
    // A FIN counts as one, and is not worth a wait. A reset empties the queue but leaves the count.
    return count > 1 && memory_of(socket)[SK_MEMINFO_WMEM_QUEUED] > 0 ? static_cast<std::size_t>(count) : 0;
}

void receive_window::note_read(int socket, std::size_t bytes) {
    read_ += bytes;
    if (read_ < next_look_) return;
    const std::size_t size = memory_of(socket)[SK_MEMINFO_RCVBUF];
    next_look_ = read_ + 2 * size;
    // The first downloads leave some for later ones.
    if (size > *allowance_ / 16) return;
    set_buffer_size(socket, SO_RCVBUF, 2 * size);
    // net.core.rmem_max may have cut it.
    const std::size_t granted = std::max<std::size_t>(memory_of(socket)[SK_MEMINFO_RCVBUF], size);
    set_socket_option(socket, IPPROTO_TCP, TCP_WINDOW_CLAMP, static_cast<int>(granted));
    *allowance_ -= granted - size;
    drawn_ += granted - size;
}

}  // namespace sandboxclaim::proxy
