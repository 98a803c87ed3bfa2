#pragma once

#include <sandboxclaim/core/time.hpp>
#include <sandboxclaim/model/resource.hpp>
#include <sandboxclaim/ports/subscription.hpp>

#include <boost/json/value.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace sandboxclaim {

enum class verb : std::uint8_t { get, list, create, update, update_status, patch, remove };

inline constexpr auto verb_names =
    std::to_array<std::string_view>({"get", "list", "create", "update", "status", "patch", "delete"});

inline constexpr int list_page_size = 500;

struct cluster_request {
    verb action{};
    /// A create posts to the key's collection; its name is empty when the server picks one.
    object_key key{};
    /// The object to write, a JSON merge patch or, for `remove`, the DeleteOptions.
    boost::json::object body{};
    /// For `list`, which asks for `list_page_size` objects at a time.
    std::string label_selector{};
    std::string continue_token{};
    /// From then on it must not leave, and is `unavailable`: its sender may no longer lead.
    instant not_after = never;

    bool operator==(const cluster_request&) const = default;
};

enum class outcome : std::uint8_t {
    ok,
    not_found,
    already_exists,
    /// A UID or resourceVersion precondition did not hold.
    conflict,
    /// A watch's version or a list's continue token is too old.
    expired,
    /// The server asked for the same request again after `retry_after`.
    throttled,
    /// Invalid or forbidden: the same request would be refused again.
    rejected,
    /// Not applied, and worth another try: no connection, or our credentials were refused.
    unavailable,
    /// The request may or may not have been applied.
    unknown,
};

inline constexpr auto outcome_names = std::to_array<std::string_view>(
    {"ok", "not-found", "exists", "conflict", "expired", "throttled", "rejected", "unavailable", "unknown"});

struct cluster_reply {
    outcome result{};
    /// With `ok`, what the server sent back.
    boost::json::object body{};
    /// Otherwise the cause, in the server's words where it gave any.
    std::string message{};
    duration retry_after{};
};

struct watch_request {
    object_key collection{};
    std::string label_selector{};
    std::string resource_version{};
    /// When the server is to end the watch. Bookmarks are always asked for.
    std::chrono::seconds timeout{};
    /// Events may be held back this long, to be passed on together.
    duration leeway{};

    bool operator==(const watch_request&) const = default;
};

/// The Kubernetes API. Callbacks run on the engine's thread, and never inside the call that took them.
class cluster_port {
public:
    using reply_handler = std::function<void(const cluster_reply&)>;
    /// Takes `{type, object}` as the server sent it, `BOOKMARK` and `ERROR` included.
    using event_handler = std::function<void(const boost::json::object&)>;

    virtual ~cluster_port() = default;

    /// Sends the request once and answers once, in bounded time. Retries are the caller's decision.
    virtual void send(const cluster_request& request, reply_handler on_reply) = 0;

    /// `on_end` runs once, last; its outcome is `ok` when the server ended the stream in good order.
    [[nodiscard]] virtual subscription watch(watch_request request, event_handler on_event, reply_handler on_end) = 0;
};

}  // namespace sandboxclaim
