#pragma once

#include <sandboxclaim/core/suffixes.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::testing {

/// A short Public Suffix List: any single label, `co.uk`, `github.io` and `s3.amazonaws.com`.
class memory_suffixes : public suffix_port {
public:
    std::optional<std::string> registrable_domain(std::string_view host) const override {
        std::optional<std::string> one_label_more;
        while (!is_suffix(host)) {
            one_label_more = host;
            host.remove_prefix(host.find('.') + 1);
        }
        return one_label_more;
    }

private:
    static bool is_suffix(std::string_view name) {
        return !name.contains('.') || name == "co.uk" || name == "github.io" || name == "s3.amazonaws.com";
    }
};

}  // namespace sandboxclaim::testing
