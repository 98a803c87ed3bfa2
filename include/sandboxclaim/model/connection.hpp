#pragma once

#include <sandboxclaim/model/claim.hpp>

#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

/// One key of a Secret beside the Connection, as a variable or as a file. The kubelet reads it, and the daemon never
/// does.
struct connection_secret {
    std::string name{};
    std::string key{};
    std::string variable{};
    /// Absolute, or below `~/`.
    std::string file{};
};
BOOST_DESCRIBE_STRUCT(connection_secret, (), (name, key, variable, file))

struct browser_session {
    std::optional<bool> per_user{};
    std::string sign_in_URL{};
    /// A page under one of these shows that the session has ended.
    std::vector<std::string> signed_out_URLs{};
    std::optional<class_reference> enrolment_class{};

    bool is_personal() const { return per_user.value_or(true); }
    std::string start_url() const {
        return sign_in_URL.empty() && !signed_out_URLs.empty() ? signed_out_URLs.front() : sign_in_URL;
    }
    class_reference class_to_enrol_in() const {
        return enrolment_class.value_or(class_reference{"browser-enrol", class_kind::cluster_sandbox_class});
    }
};
BOOST_DESCRIBE_STRUCT(browser_session, (), (per_user, sign_in_URL, signed_out_URLs, enrolment_class))

struct connection_spec {
    std::vector<std::string> hosts{};
    std::optional<connection_secret> secret{};
    std::optional<sandboxclaim::browser_session> browser_session{};
};
BOOST_DESCRIBE_STRUCT(connection_spec, (), (hosts, secret, browser_session))

/// A Connection: the hosts that a sandbox may reach through its proxy, and at most one credential for them.
struct sandbox_connection : api_object {
    connection_spec spec{};

    object_key key() const { return key_as(resource::connection); }
};
BOOST_DESCRIBE_STRUCT(sandbox_connection, (api_object), (spec))

/// By name, as far as they exist.
using connection_map = map_of<const sandbox_connection*>;

}  // namespace sandboxclaim
