#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace sandboxclaim {

/// One namespace's content volume. An adapter on a shared export finds it at `<workspace>/<namespace>`
/// under its root; one that works from inside the namespace mounts `volume_claim`.
struct content_volume {
    std::string workspace{};
    std::string namespace_{};
    std::string volume_claim{};

    bool operator==(const content_volume&) const = default;
};

/// Makes `sandboxes/<claim>` exist, writable by the sandbox's user. A directory of that name that was
/// made for another sandbox id is set aside first, so that a reused name never inherits files.
struct prepare_scratch {
    content_volume volume{};
    std::string claim{};
    std::string sandbox_id{};

    bool operator==(const prepare_scratch&) const = default;
};

enum class volume_outcome : std::uint8_t {
    ok,
    /// The path runs through a symbolic link or something else that is no directory.
    unsafe_path,
    /// Worth another try: the volume is full, read-only or out of reach.
    unavailable,
};

struct volume_reply {
    volume_outcome result{};
    std::string message{};
};

/// File work on content volumes. Each operation is a whole job and safe to repeat, so that an adapter
/// can hand it to another thread or another pod. Callbacks run as those of `cluster_port` do.
class volume_port {
public:
    using reply_handler = std::function<void(const volume_reply&)>;

    virtual ~volume_port() = default;

    virtual void prepare(prepare_scratch request, reply_handler on_reply) = 0;
};

}  // namespace sandboxclaim
