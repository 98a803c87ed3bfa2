#pragma once

#include <sandboxclaim/model/object.hpp>

#include <chrono>
#include <string>

namespace sandboxclaim {

inline constexpr duration version_request_lifetime = std::chrono::hours(6);

struct version_request_spec {
    std::string target_path{};
};
BOOST_DESCRIBE_STRUCT(version_request_spec, (), (target_path))

/// Proof that someone may work on a target's versions: the API server let them create it. Its name is the SHA-256 of
/// a secret that they show to the daemon, which so never sees their Kubernetes credentials.
struct version_request : api_object {
    version_request_spec spec{};

    instant expires_at() const { return metadata.creation_timestamp.value_or(instant()) + version_request_lifetime; }
};
BOOST_DESCRIBE_STRUCT(version_request, (api_object), (spec))

}  // namespace sandboxclaim
