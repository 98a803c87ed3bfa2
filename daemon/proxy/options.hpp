#pragma once

#include "net/endpoint.hpp"

#include <sandboxclaim/core/time.hpp>

#include <cstddef>

namespace sandboxclaim::proxy {

struct server_options {
    net::endpoint address{};
    std::size_t max_connections = 256;
    /// For the request's head, and again for a tunnel's ClientHello.
    duration request_timeout = std::chrono::seconds(10);
    duration idle_timeout = std::chrono::minutes(10);
};

}  // namespace sandboxclaim::proxy
