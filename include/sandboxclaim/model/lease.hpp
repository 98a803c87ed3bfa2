#pragma once

#include <sandboxclaim/model/object.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace sandboxclaim::k8s {

struct lease_spec {
    /// Empty for a Lease that was released.
    std::optional<std::string> holder_identity{};
    std::optional<std::int32_t> lease_duration_seconds{};
    /// For people only: another machine's clock says nothing about ours.
    std::string acquire_time{};
    std::string renew_time{};
    std::optional<std::int32_t> lease_transitions{};
};
BOOST_DESCRIBE_STRUCT(lease_spec, (),
                      (holder_identity, lease_duration_seconds, acquire_time, renew_time, lease_transitions))

struct lease : api_object {
    lease_spec spec{};

    std::string holder() const { return spec.holder_identity.value_or(""); }
};
BOOST_DESCRIBE_STRUCT(lease, (api_object), (spec))

}  // namespace sandboxclaim::k8s
