#include "proxy/flow.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace sandboxclaim::proxy {
namespace {

constexpr std::size_t splice_bytes = std::size_t{64} * 1024;
/// Then other connections have their turn.
constexpr std::size_t turn_bytes = 16 * splice_bytes;

ssize_t splice_some(int from, int to, std::size_t bytes) {
    return ::splice(from, nullptr, to, nullptr, bytes, SPLICE_F_NONBLOCK);
}

flow::progress stop_reading(int from, int error, std::size_t total) {
    // splice(2) never gets past urgent data, though the socket stays readable.
    if (error == EAGAIN && (total > 0 || ::sockatmark(from) != 1)) return {flow::need::input, total};
    return {.next = flow::need::nothing, .bytes_read = total, .read_error = error};
}

}  // namespace

flow::progress flow::pump(int from, int to) {
    if (!pipe_.input && !borrow_pipe()) return {.next = need::nothing, .read_error = errno};
    const progress made = move_bytes(from, to);
    if (held_ == 0) *spare_ = std::exchange(pipe_, {});
    return made;
}

bool flow::borrow_pipe() {
    std::swap(pipe_, *spare_);
    if (pipe_.input) return true;
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
    pipe_ = {os::descriptor(ends[0]), os::descriptor(ends[1])};
    return true;
}

flow::progress flow::move_bytes(int from, int to) {
    std::size_t total = 0;
    while (held_ > 0 || total < turn_bytes) {
        if (held_ > 0) {
            const ssize_t sent = splice_some(pipe_.output.get(), to, held_);
            if (sent < 0 && errno == EAGAIN) return {need::room, total};
            if (sent < 0) return {.next = need::nothing, .bytes_read = total, .write_error = errno};
            held_ -= static_cast<std::size_t>(sent);
            continue;
        }
        const ssize_t taken = splice_some(from, pipe_.input.get(), splice_bytes);
        if (taken <= 0) return stop_reading(from, taken < 0 ? errno : 0, total);
        held_ = static_cast<std::size_t>(taken);
        total += held_;
    }
    return {need::input, total};
}

}  // namespace sandboxclaim::proxy
