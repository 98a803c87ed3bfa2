#pragma once

#include "net/stream.hpp"

#include <sandboxclaim/ports/log.hpp>

namespace sandboxclaim::net {

struct listener {
    /// With the port that the system chose, where 0 was asked for.
    endpoint address{};
    subscription accepting{};
};

/// Throws `std::runtime_error` if `address` cannot be bound.
listener listen(event_loop& loop, const endpoint& address, std::function<void(std::shared_ptr<stream>)> on_accept,
                log_sink log);

/// The same, for a caller that works on the socket itself, and closes it. `tune` is given the listening socket, whose
/// options the others inherit.
listener listen_for_sockets(event_loop& loop, const endpoint& address, const std::function<void(int socket)>& tune,
                            std::function<void(int socket, bool ipv6)> on_accept, log_sink log);

}  // namespace sandboxclaim::net
