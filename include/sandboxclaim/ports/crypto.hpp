#pragma once

#include <sandboxclaim/core/result.hpp>

#include <boost/json/value.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace sandboxclaim {

class crypto_port {
public:
    using payload_handler = std::function<void(const result<boost::json::object>&)>;

    virtual ~crypto_port() = default;

    /// Answers, as `cluster_port` does, with the payload of a JWT that a delegation key has signed. What the payload
    /// says is for the library to judge.
    virtual void verify(std::string token, payload_handler on_verified) = 0;

    /// In lower-case hex.
    virtual std::string sha256(std::string_view text) const = 0;
};

}  // namespace sandboxclaim
