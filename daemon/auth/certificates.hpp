#pragma once

#include "net/tls.hpp"

#include <string>
#include <vector>

namespace sandboxclaim::auth {

/// X.509, by OpenSSL. Keys are P-256, and nothing expires: an authority is retired by being replaced.

net::key_pair make_authority();

/// Each is good for its one role. `names` are host names or addresses. Both throw `config_error` for an authority that
/// cannot be used.
net::key_pair issue_for_server(const net::key_pair& authority, const std::vector<std::string>& names);
net::key_pair issue_for_client(const net::key_pair& authority);

/// The certificates in PEM text, and nothing else that it holds.
std::string certificates_in(const std::string& pem);

}  // namespace sandboxclaim::auth
