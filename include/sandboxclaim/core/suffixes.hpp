#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// The Public Suffix List.
class suffix_port {
public:
    virtual ~suffix_port() = default;

    /// The public suffix of a lower-case host name, with one more label. Nothing for a public suffix itself.
    virtual std::optional<std::string> registrable_domain(std::string_view host) const = 0;
};

}  // namespace sandboxclaim
