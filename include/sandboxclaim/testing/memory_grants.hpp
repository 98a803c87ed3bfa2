#pragma once

#include <sandboxclaim/model/codec.hpp>
#include <sandboxclaim/ports/grants.hpp>

#include <string>
#include <string_view>

namespace sandboxclaim::testing {

/// No cryptography at all: a grant is good if `sign` made it.
class memory_grants : public grant_port {
public:
    std::string sign(const json::object& payload) const override {
        std::string token = fmt::format("grant-{}", payloads_.size());
        payloads_[token] = payload;
        return token;
    }

    result<json::object> verify(std::string_view token) const override {
        if (const auto found = payloads_.find(token); found != payloads_.end()) return found->second;
        return refusal{reason::unauthenticated, "the grant is not one of this daemon's"};
    }

    std::string store_authority() const override { return {}; }

private:
    mutable map_of<json::object> payloads_;
};

}  // namespace sandboxclaim::testing
