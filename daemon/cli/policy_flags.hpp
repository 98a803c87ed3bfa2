#pragma once

#include "os/config_error.hpp"

#include <sandboxclaim/policy/mount_roles.hpp>

#include <boost/json/parse.hpp>

/// Values that `serve` and the offline commands read alike.
namespace sandboxclaim::cli {

inline std::string namespace_problem(const std::string& name) {
    return is_dns_label(name) ? "" : "\"" + name + "\" is not the name of a namespace";
}

struct role_list {
    std::vector<mount_role> roles{};
};
BOOST_DESCRIBE_STRUCT(role_list, (), (roles))

inline std::vector<mount_role> mount_roles_of(const std::string& text) {
    const auto invalid = [](const std::string& problem) { return config_error("--sandbox-mount-roles: " + problem); };
    boost::system::error_code error;
    const json::value parsed = json::parse(text, error);
    if (error) throw invalid("not a JSON list: " + error.message());
    role_list list;
    decoder reader(decoder::unknown_fields::refuse);
    reader.read_fields({{"roles", parsed}}, list);
    if (!reader.fault().empty()) throw invalid(reader.fault());
    if (const verdict refused = check_roles(list.roles)) throw invalid(refused->message);
    return list.roles;
}

}  // namespace sandboxclaim::cli
