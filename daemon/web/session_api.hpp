#pragma once

#include "web/site.hpp"

#include <sandboxclaim/ports/sessions.hpp>

#include <map>

namespace sandboxclaim::web {

struct session_api_options {
    /// `{workspace}` and `{namespace}` in it are filled in.
    std::string url{};
    std::string token_file{};
    bool allow_plain_http{};
};

/// The platform's session-api.
class session_api final : public session_port {
public:
    /// Throws `config_error`.
    session_api(net::event_loop& loop, session_api_options options, log_sink log);

    void is_gone(session_query query, std::function<void(bool)> on_reply) override;

private:
    kube::cluster_access access_for(const content_volume& volume) const;

    net::event_loop& loop_;
    session_api_options options_;
    log_sink log_;
    std::map<content_volume, site> sites_;
};

}  // namespace sandboxclaim::web
