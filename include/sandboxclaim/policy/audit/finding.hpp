#pragma once

#include <sandboxclaim/model/json_field.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

enum class audit_code : std::uint8_t {
    missing,
    not_running,
    not_owned,
    /// The pod is not what its Sandbox's template now says.
    drift,
    not_hardened,
    extra_container,
    forbidden_volume,
    environment,
    /// The policies together let something in, or more than the gateway and DNS out.
    open_policy,
    gateway_unreachable,
};
BOOST_DESCRIBE_ENUM(audit_code, missing, not_running, not_owned, drift, not_hardened, extra_container, forbidden_volume,
                    environment, open_policy, gateway_unreachable)

struct audit_finding {
    audit_code code{};
    /// As in `Pod team/coder`.
    std::string object{};
    std::string field{};
    /// It never quotes a variable's value or a command, which may hold secrets.
    std::string problem{};
    std::string fix{};

    bool operator==(const audit_finding&) const = default;
};
BOOST_DESCRIBE_STRUCT(audit_finding, (), (code, object, field, problem, fix))

using audit_findings = std::vector<audit_finding>;

/// Without its fix.
inline std::string to_string(const audit_finding& found) {
    return fmt::format("{}: {}{}{}", found.object, found.field, found.field.empty() ? "" : ": ", found.problem);
}

}  // namespace sandboxclaim
