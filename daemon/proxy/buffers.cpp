#include "proxy/buffers.hpp"

#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>

namespace sandboxclaim::proxy {
namespace {

constexpr int max_unsent_bytes = 64 * 1024;
/// Any receive buffer may be this large.
constexpr std::size_t free_window_bytes = std::size_t{256} * 1024;

void set_socket_option(int socket, int level, int name, int value) {
    ::setsockopt(socket, level, name, &value, sizeof value);
}

/// All zero for a socket that is not open.
std::array<std::uint32_t, SK_MEMINFO_VARS> memory_of(int socket) {
    std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
    socklen_t size = sizeof figures;
    ::getsockopt(socket, SOL_SOCKET, SO_MEMINFO, figures.data(), &size);
    return figures;
}

}  // namespace

void tune_socket(int socket) {
    set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_socket_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, max_unsent_bytes);
}

std::size_t bytes_queued_in(int socket) {
    const auto figures = memory_of(socket);
    return std::size_t{figures[SK_MEMINFO_RMEM_ALLOC]} + figures[SK_MEMINFO_WMEM_QUEUED];
}

void receive_window::note_read(int socket, std::size_t bytes) {
    unchecked_ += bytes;
    if (is_fixed_ || unchecked_ < free_window_bytes / 2) return;
    unchecked_ = 0;
    const std::size_t paid_for = free_window_bytes + drawn_;
    const std::size_t size = memory_of(socket)[SK_MEMINFO_RCVBUF];
    if (size <= paid_for) return;
    if (size - paid_for <= *allowance_) {
        *allowance_ -= size - paid_for;
        drawn_ += size - paid_for;
        return;
    }
    // The kernel doubles a size that it is given, and then leaves it alone.
    set_socket_option(socket, SOL_SOCKET, SO_RCVBUF, static_cast<int>(paid_for / 2));
    is_fixed_ = true;
}

}  // namespace sandboxclaim::proxy
