#pragma once

#include "kube/exchange.hpp"

namespace sandboxclaim::web {

/// How to reach the server of an http:// or https:// URL, whose path becomes the prefix. Throws `config_error`, calling
/// the URL `role`, if it is neither, or is plain HTTP to another machine and that is not allowed.
kube::cluster_access access_to(std::string_view role, const std::string& url, bool allow_plain_http);

/// Any one HTTP server, reached as the API server is. The loop must not run again once it is destroyed.
class site {
public:
    site(net::event_loop& loop, std::string name, const kube::cluster_access& access, const kube::client_limits& limits,
         log_sink log = {});

    /// The request's target follows the prefix.
    void send(kube::http_request request, kube::exchange::result_handler on_result);

private:
    kube::channel channel_;
    std::string prefix_;
};

}  // namespace sandboxclaim::web
