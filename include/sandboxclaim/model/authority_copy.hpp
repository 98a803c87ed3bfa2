#pragma once

#include <sandboxclaim/model/object.hpp>

#include <string>

namespace sandboxclaim {

/// A ConfigMap that tells a namespace's agents which certificates to trust for the Sandbox API.
struct authority_copy : api_object {
    string_map data{};
};
BOOST_DESCRIBE_STRUCT(authority_copy, (api_object), (data))

inline constexpr const char* authority_file = "ca.crt";

inline object_key authority_copy_key(const std::string& namespace_) {
    return {resource::authority_copy, namespace_, "sandboxclaim-ca"};
}

}  // namespace sandboxclaim
