#pragma once

#include <sandboxclaim/model/object.hpp>

#include <string>
#include <string_view>

namespace sandboxclaim {

struct ended_mount {
    std::string format_version = "1";
    std::string agent_runtime{};
    std::string session_id{};
    std::string handle{};
    std::string role{};
};
BOOST_DESCRIBE_STRUCT(ended_mount, (), (format_version, agent_runtime, session_id, handle, role))

/// A ConfigMap that remembers what a handle mounted, so that it is not given empty scratch in its place.
struct ended_record : api_object {
    ended_mount data{};
};
BOOST_DESCRIBE_STRUCT(ended_record, (api_object), (data))

inline object_key ended_record_key(const object_key& runtime, std::string_view session, std::string_view handle) {
    return {resource::ended_record, runtime.namespace_,
            "sandbox-ended-" + fingerprint(fmt::format("{}/{}/{}", runtime.name, session, handle))};
}

}  // namespace sandboxclaim
