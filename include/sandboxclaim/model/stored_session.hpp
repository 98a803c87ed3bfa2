#pragma once

#include <sandboxclaim/model/object.hpp>

#include <string>
#include <string_view>

namespace sandboxclaim {

/// What the embedded session store keeps in the daemon's namespace. `docs/formats.md` describes it.

inline constexpr std::string_view session_store_route = "/v1/session";
inline constexpr std::size_t max_session_bytes = std::size_t{512} * 1024;
inline constexpr const char* session_file = "session.json";

struct shelf_data {
    std::string namespace_{};
    std::string connection{};
    std::string connection_uid{};
};
BOOST_DESCRIBE_STRUCT(shelf_data, (), (namespace_, connection, connection_uid))

/// A ConfigMap that owns the Secrets of one Connection's sessions, so that they can be removed without being listed.
struct session_shelf : api_object {
    shelf_data data{};

    object_key connection_key() const { return {resource::connection, data.namespace_, data.connection}; }
};
BOOST_DESCRIBE_STRUCT(session_shelf, (api_object), (data))

inline object_key shelf_key(const std::string& home, const std::string& connection_uid) {
    return {resource::session_shelf, home, "sandboxclaim-sessions-" + connection_uid};
}

/// Its SHA-256 names the session. A Connection that is made again has another UID, and so none of the old sessions.
inline std::string session_identity(const std::string& connection_uid, const std::string& subject) {
    return connection_uid + "/" + subject;
}

inline object_key stored_session_key(const std::string& home, const std::string& identity_hash) {
    return {resource::secret, home, "sandboxclaim-session-" + identity_hash};
}

}  // namespace sandboxclaim
