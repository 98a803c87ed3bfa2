#pragma once

#include <sandboxclaim/core/result.hpp>

#include <boost/json.hpp>

#include <string>
#include <string_view>

namespace sandboxclaim {

/// The key that signs grants, which is the same in every replica.
class grant_port {
public:
    virtual ~grant_port() = default;

    /// A JWT.
    virtual std::string sign(const boost::json::object& payload) const = 0;
    /// The payload of one that `sign` made.
    virtual result<boost::json::object> verify(std::string_view token) const = 0;
    /// What pods are to trust for the session store, in PEM. Empty means their image's own authorities.
    virtual std::string store_authority() const = 0;
};

}  // namespace sandboxclaim
