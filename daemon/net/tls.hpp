#pragma once

#include <memory>
#include <string>

struct ssl_ctx_st;
struct ssl_session_st;

namespace sandboxclaim::net {

/// Null where a connection is plain.
using tls_context = std::shared_ptr<ssl_ctx_st>;

/// Lets another connection to the same server, with the same context, do without its certificate. May be null.
using tls_ticket = std::shared_ptr<ssl_session_st>;

/// A certificate chain and its private key, in PEM.
struct key_pair {
    std::string certificate{};
    std::string key{};

    bool operator==(const key_pair&) const = default;
};

struct client_tls_settings {
    /// PEM. Empty means the system's authorities.
    std::string authorities{};
    bool verify = true;
    key_pair identity{};

    bool operator==(const client_tls_settings&) const = default;
};

/// Both throw `config_error` for PEM that cannot be used.
tls_context client_tls(const client_tls_settings& settings);
/// With `client_authorities`, a caller has to show a client certificate from one of them.
tls_context server_tls(const key_pair& identity, const std::string& client_authorities = {});

}  // namespace sandboxclaim::net
