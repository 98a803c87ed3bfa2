#pragma once

#include <sandboxclaim/model/resource.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace sandboxclaim {

enum class right_scope : std::uint8_t { served, home };

/// Something that the daemon's ServiceAccount must be allowed: in the namespaces that it serves, or in its own.
struct daemon_right {
    resource type;
    std::string_view subresource;
    /// With commas between them.
    std::string_view verbs;
    right_scope scope = right_scope::served;
};

inline constexpr auto daemon_rights = std::to_array<daemon_right>({
    {resource::claim, "", "get,list,watch,create,patch,delete"},
    {resource::claim, "status", "update"},
    {resource::claim, "finalizers", "update"},
    {resource::sandbox_class, "", "get,list,watch"},
    {resource::sandbox_class, "status", "update"},
    {resource::cluster_sandbox_class, "", "get,list,watch"},
    {resource::cluster_sandbox_class, "status", "update"},
    {resource::runtime, "", "get,list,watch"},
    {resource::runtime, "finalizers", "update"},
    {resource::registry, "", "get,list,watch"},
    {resource::registry, "status", "update"},
    {resource::workspace, "", "get,list,watch"},
    {resource::version_request, "", "get,list,watch,delete"},
    {resource::connection, "", "get,list,watch"},
    {resource::sandbox, "", "get,list,watch,create,patch,delete"},
    {resource::deployment, "", "get,list,watch,create,update,patch,delete"},
    {resource::pod, "", "get,list,watch,create,patch,delete"},
    {resource::service, "", "get,list,watch,create,update,delete"},
    {resource::network_policy, "", "get,list,watch,create,update,delete"},
    {resource::ended_record, "", "get,list,watch,create,update,delete"},
    {resource::volume_claim, "", "get,list,watch,create"},
    {resource::admission_policy, "", "get,list,watch"},
    {resource::policy_binding, "", "get,list,watch"},
    {resource::event, "", "create"},
    {resource::token_review, "", "create"},
    {resource::access_review, "", "create"},
    {resource::lease, "", "get"},
    {resource::lease, "", "get,list,watch,create,patch", right_scope::home},
});

inline constexpr daemon_right volume_agent_right{resource::secret, "", "create"};

/// What grants and the embedded session store need besides.
inline constexpr auto session_rights = std::to_array<daemon_right>({
    {resource::secret, "", "create,delete"},
    {resource::secret, "", "get,create,update,delete", right_scope::home},
    {resource::session_shelf, "", "get,list,watch,create,delete", right_scope::home},
    {resource::service, "", "get,list,watch", right_scope::home},
});

}  // namespace sandboxclaim
