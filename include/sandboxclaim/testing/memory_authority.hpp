#pragma once

#include <sandboxclaim/ports/authority.hpp>

#include <string>

namespace sandboxclaim::testing {

/// No cryptography at all: a certificate is a few words.
class memory_authority : public authority_port {
public:
    std::string certificate = "first authority";

    std::string api_authority() const override { return certificate; }
    std::string own_authority() const override { return certificate; }

    string_map issue_for(const std::string& host) const override {
        return {{"ca.crt", certificate}, {"tls.crt", host}, {"tls.key", "key of " + host}};
    }
};

}  // namespace sandboxclaim::testing
