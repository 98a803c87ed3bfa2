#pragma once

#include "net/event_loop.hpp"
#include "net/tls.hpp"

#include <sandboxclaim/ports/authority.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/log.hpp>

#include <functional>
#include <string>

namespace sandboxclaim::auth {

/// An empty name or path means that its flag was not given.
struct authority_options {
    /// Holds the daemon's own authority.
    object_key secret{resource::secret};
    /// The Sandbox API's certificate, where it is not the daemon's own, and the authority behind it.
    std::string certificate_file{};
    std::string authority_file{};
    /// Whether the API's certificate is from the daemon's own authority.
    bool serves_api{};
    duration reload_interval = std::chrono::minutes(1);
};

/// The authority that all replicas share through a Secret. The first to start makes it.
class authority final : public authority_port {
public:
    authority(net::event_loop& loop, cluster_port& cluster, authority_options options, log_sink log);

    /// Keeps trying until it has one, and then follows the Secret and the files.
    void start(std::function<void()> on_change);
    bool is_loaded() const { return options_.secret.name.empty() || !own_.key.empty(); }
    /// Why it is not.
    const std::string& holdup() const { return holdup_; }
    const net::key_pair& own() const { return own_; }

    std::string api_authority() const override { return options_.serves_api ? own_.certificate : from_files_; }
    std::string own_authority() const override { return own_.certificate; }
    string_map issue_for(const std::string& host) const override;

private:
    void refresh();
    void read_files();
    void on_read(const cluster_reply& reply);
    void on_secret(const cluster_reply& reply);

    net::event_loop& loop_;
    cluster_port& cluster_;
    authority_options options_;
    log_sink log_;
    std::function<void()> on_change_;
    net::key_pair own_;
    std::string from_files_;
    std::string holdup_ = "the certificate authority has not been read yet";
    subscription timer_;
};

}  // namespace sandboxclaim::auth
