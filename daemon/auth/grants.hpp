#pragma once

#include "auth/authority.hpp"

#include <sandboxclaim/ports/grants.hpp>

#include <string>
#include <string_view>

namespace sandboxclaim::auth {

/// An empty path means that its flag was not given.
struct grant_options {
    /// As `token keygen` writes it.
    std::string key_file{};
    /// The authority behind an outside store.
    std::string store_authority_file{};
};

/// The grant port. With no key of its own it signs with that of the authority, which all replicas share.
class grants final : public grant_port {
public:
    /// With `serves_tls`, the store is this daemon, under the Sandbox API's certificate. Throws `config_error`.
    grants(const grant_options& options, const authority& own, bool serves_tls);

    /// Once the authority is loaded, and whenever it changes. Throws `config_error` if its key cannot sign.
    void reload();

    std::string sign(const boost::json::object& payload) const override;
    result<boost::json::object> verify(std::string_view token) const override;
    std::string store_authority() const override { return serves_tls_ ? own_.api_authority() : outside_authority_; }

private:
    void use(boost::json::object key);

    const authority& own_;
    bool serves_tls_;
    bool has_own_key_;
    std::string outside_authority_;
    boost::json::object key_;
    boost::json::array public_keys_;
};

}  // namespace sandboxclaim::auth
