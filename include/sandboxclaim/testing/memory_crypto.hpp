#pragma once

#include <sandboxclaim/model/codec.hpp>
#include <sandboxclaim/ports/crypto.hpp>
#include <sandboxclaim/testing/virtual_clock.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim::testing {

/// No cryptography at all: a token is good if `sign` made it.
class memory_crypto : public crypto_port {
public:
    explicit memory_crypto(virtual_clock& clock) : clock_(clock) {}

    std::string sign(json::object payload) {
        std::string token = fmt::format("signed-{}", payloads_.size());
        payloads_[token] = std::move(payload);
        return token;
    }

    void verify(std::string token, payload_handler on_verified) override {
        clock_.post({}, [this, token = std::move(token), on_verified = std::move(on_verified)] {
            if (const auto found = payloads_.find(token); found != payloads_.end()) {
                on_verified(found->second);
            } else {
                on_verified(refusal{reason::invalid_delegation, "no known key signed the delegation token"});
            }
        });
    }

    std::string sha256(std::string_view text) const override { return fmt::format("hash-of-{}", text); }

private:
    virtual_clock& clock_;
    map_of<json::object> payloads_;
};

}  // namespace sandboxclaim::testing
