#pragma once

#include <sandboxclaim/machine/client_request.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

namespace sandboxclaim {

/// Where a tool runs: one port of one handle.
struct tool_endpoint {
    /// `<sandbox>/<instance>`, or a sandbox alone for its instance `default`.
    std::string handle{};
    /// Empty for a caller that wants no address, only the sandbox.
    std::string port{};
    std::string scheme = "http";
    std::string path{};
};

inline std::string full_handle(const std::string& handle) {
    return handle.contains('/') ? handle : handle + "/default";
}

/// The runtime's own number for a tool call or a sync.
using client_ticket = std::uint64_t;

/// What a `conversation` asks of the runtime.
namespace client_action {

/// POST this, and give `on_answer` what comes of it by the deadline. `handle` is empty for the session's own calls.
struct send {
    std::string handle{};
    client_call call{};
    instant deadline{};

    bool operator==(const send&) const = default;
};

/// Open a TCP connection to `address`, close it, and tell `on_probe` within a second or so.
struct probe {
    std::string handle{};
    std::string address{};

    bool operator==(const probe&) const = default;
};

/// Make the tool call, once, and then tell `end_call`.
struct proceed {
    client_ticket ticket{};
    std::string url{};
    acquired sandbox{};
    /// This is not the sandbox of the handle's last call, and its scratch files are not there.
    bool was_reset{};
};

/// A sync is over, or a tool call cannot be made and needs no `end_call`.
struct answer {
    client_ticket ticket{};
    client_answer result{};
};

}  // namespace client_action

using conversation_action =
    std::variant<client_action::send, client_action::probe, client_action::proceed, client_action::answer>;

}  // namespace sandboxclaim
