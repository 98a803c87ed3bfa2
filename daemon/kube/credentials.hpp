#pragma once

#include "kube/access.hpp"
#include "net/event_loop.hpp"
#include "net/tls.hpp"

#include <sandboxclaim/ports/log.hpp>

#include <vector>

namespace sandboxclaim::kube {

struct credentials {
    std::string token{};
    net::client_tls_settings tls_settings{};
    /// The same object for as long as the settings stay the same, so that open connections stay usable.
    net::tls_context tls{};
    instant reload_at{};
};

/// Keeps credentials fresh. Files are read and plugins run on a thread of their own.
class credential_source {
public:
    using shared = std::shared_ptr<const credentials>;
    using handler = std::function<void(const shared&)>;

    /// Loads once, so that a wrong setting stops the daemon as it starts. Throws `config_error`.
    credential_source(net::event_loop& loop, cluster_access access, duration reload_interval, log_sink log);

    /// May answer inside the call. If loading fails, the answer is the last credentials that loaded.
    void get(handler on_ready);

    /// The server refused `used`, so the next request loads again first.
    void refused(const shared& used);

private:
    struct reloaded {
        shared fresh;
        std::string failure;
    };

    void reload();
    void on_reloaded(const reloaded& result);

    net::event_loop& loop_;
    cluster_access access_;
    duration reload_interval_;
    log_sink log_;
    shared current_;
    instant reload_at_;
    std::vector<handler> waiting_;
    /// Made at the first reload. Last, so that its thread ends before what it reads is destroyed.
    std::unique_ptr<net::worker> worker_;
};

}  // namespace sandboxclaim::kube
