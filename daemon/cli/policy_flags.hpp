#pragma once

#include "os/config_error.hpp"

#include <sandboxclaim/policy/mount_roles.hpp>

#include <boost/json/parse.hpp>

/// Values that `serve` and the offline commands read alike.
namespace sandboxclaim::cli {

struct role_list {
    std::vector<mount_role> roles{};
};
BOOST_DESCRIBE_STRUCT(role_list, (), (roles))

/// Reads `text` as the field `name` of a `T`.
template <class T>
T read_json_flag(const std::string& flag, const std::string& text, std::string_view name, std::string_view kind) {
    boost::system::error_code error;
    const json::value parsed = json::parse(text, error);
    if (error) throw config_error(fmt::format("{}: not a JSON {}: {}", flag, kind, error.message()));
    T holder;
    decoder reader(decoder::unknown_fields::refuse);
    reader.read_fields({{name, parsed}}, holder);
    if (!reader.fault().empty()) throw config_error(flag + ": " + reader.fault());
    return holder;
}

inline std::vector<mount_role> mount_roles_of(const std::string& text) {
    auto roles = read_json_flag<role_list>("--sandbox-mount-roles", text, "roles", "list").roles;
    if (const verdict refused = check_roles(roles)) throw config_error("--sandbox-mount-roles: " + refused->message);
    return roles;
}

}  // namespace sandboxclaim::cli
