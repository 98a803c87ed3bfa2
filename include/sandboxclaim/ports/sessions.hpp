#pragma once

#include <sandboxclaim/ports/volume.hpp>

#include <functional>
#include <string>

namespace sandboxclaim {

struct session_query {
    content_volume volume{};
    std::string session{};

    bool operator==(const session_query&) const = default;
};

/// Whatever keeps the record of conversations.
class session_port {
public:
    virtual ~session_port() = default;

    /// Answers as `cluster_port` does: true only if told in so many words that the session does not exist.
    virtual void is_gone(session_query query, std::function<void(bool)> on_reply) = 0;
};

}  // namespace sandboxclaim
