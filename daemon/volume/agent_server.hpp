#pragma once

#include "http/server.hpp"
#include "volume/shared_export.hpp"

#include <filesystem>

namespace sandboxclaim::volume {

struct agent_options {
    net::endpoint listen{};
    /// Has `tls.crt`, `tls.key` and `ca.crt`.
    std::filesystem::path credentials{};
    std::filesystem::path root{};
    tree_limits tree{};
};

/// A volume agent: does the jobs of whoever shows a client certificate from the daemon's authority.
class agent_server {
public:
    agent_server(net::event_loop& loop, const agent_options& options, const log_sink& log);

    http::server& listener() { return server_; }

private:
    subscription take(const api_request& request, std::function<void(api_reply)> answer);

    net::event_loop& loop_;
    shared_export content_;
    http::server server_;
};

}  // namespace sandboxclaim::volume
