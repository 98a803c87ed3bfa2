#pragma once

#include <sandboxclaim/model/codec.hpp>

#include <string>

namespace sandboxclaim {

/// The certificates that the daemon vouches with. Tell the engine when they change.
class authority_port {
public:
    virtual ~authority_port() = default;

    /// What callers of the Sandbox API are to trust, in PEM. Empty if there is nothing to publish.
    virtual std::string api_authority() const = 0;
    /// What volume agents are to trust, in PEM.
    virtual std::string own_authority() const = 0;
    /// The files of a server that proves itself as `host`: `tls.crt`, `tls.key` and `ca.crt`.
    virtual string_map issue_for(const std::string& host) const = 0;
};

}  // namespace sandboxclaim
