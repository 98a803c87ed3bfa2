#pragma once

#include "os/file.hpp"

#include <cstddef>
#include <cstdint>

namespace sandboxclaim::proxy {

struct kernel_pipe {
    os::descriptor output{};
    os::descriptor input{};
};

/// Moves bytes from one non-blocking socket to another with splice(2), so that they are never copied.
class flow {
public:
    enum class need : std::uint8_t { input, room, nothing };

    struct progress {
        need next{};
        std::size_t bytes_read{};
        /// Why `from` was not read to its end, as an errno.
        int read_error{};
        int write_error{};
    };

    /// Flows share the pipe in `spare`. One keeps it only while its bytes cannot be sent.
    explicit flow(kernel_pipe& spare) : spare_(&spare) {}

    /// Moves a fair share. It needs `nothing` once `from` has ended or either socket has failed.
    progress pump(int from, int to);

    std::size_t held_bytes() const { return held_; }

private:
    bool borrow_pipe();
    progress move_bytes(int from, int to);

    kernel_pipe* spare_;
    kernel_pipe pipe_;
    std::size_t held_ = 0;
};

}  // namespace sandboxclaim::proxy
