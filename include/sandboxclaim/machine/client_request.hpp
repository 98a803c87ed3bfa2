#pragma once

#include <sandboxclaim/core/time.hpp>
#include <sandboxclaim/model/calls.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// One call of the Sandbox API, as a runtime makes it.
struct client_call {
    std::string path{};
    json::object body{};
    /// It is to carry a new delegation token for the conversation's user.
    bool needs_user{};
    /// How long all its tries together may take.
    duration patience{};

    bool operator==(const client_call&) const = default;
};

inline client_call to_client_call(const acquire_call& call) {
    json::object body = encode(call).as_object();
    if (call.declaration.mounts.empty()) body.erase("declaration");
    const auto is_users = [](const declared_mount& one) {
        return !one.role.empty() && one.role != scratch_role && one.role != session_role;
    };
    return {"/v1/sandboxes/acquire", std::move(body), std::ranges::any_of(call.declaration.mounts, is_users),
            std::chrono::minutes(3)};
}

inline client_call to_client_call(const touch_call& call) {
    return {"/v1/sandboxes/" + call.claim + "/touch", encode(call).as_object(), false, std::chrono::seconds(35)};
}

inline client_call to_client_call(const sync_call& call) {
    return {"/v1/sandboxes/" + call.claim + "/sync", encode(call).as_object(), false, std::chrono::minutes(11)};
}

inline client_call to_client_call(const release_call& call) {
    return {"/v1/sandboxes/release", encode(call).as_object(), false, std::chrono::seconds(35)};
}

/// What came of a call. A `status` of zero means that no reply came.
struct client_answer {
    int status{};
    json::object body{};

    bool operator==(const client_answer&) const = default;

    static client_answer refused(const refusal& cause) { return {http_status_of(cause.why), to_json(cause)}; }
    static client_answer unanswered(std::string cause) { return {0, to_json({reason::unavailable, std::move(cause)})}; }

    static client_answer of(const api_reply& reply) {
        boost::system::error_code error;
        json::value parsed = json::parse(reply.body, error);
        if (reply.status == 204) return {204};
        if (parsed.is_object() && (reply.status == 200 || parsed.get_object().contains("reason")))
            return {reply.status, std::move(parsed.get_object())};
        return unanswered(fmt::format("HTTP {} came from something other than the Sandbox API", reply.status));
    }

    bool ok() const { return status / 100 == 2; }
    bool is(reason why) const { return text("reason") == name_of(why); }

    std::string text(std::string_view field) const {
        const json::value* found = body.if_contains(field);
        return found && found->is_string() ? std::string(found->get_string()) : std::string();
    }
};

/// Sees one call through. Every call is safe to repeat, so it goes again while the daemon is out of reach or busy.
class client_request {
public:
    /// Long enough for a replica to be replaced.
    static constexpr duration usual_persistence = std::chrono::seconds(30);

    /// `persistence` is how long after its first failure it is still sent again.
    client_request(client_call call, instant now, duration persistence = usual_persistence)
        : call_(std::move(call)), persistence_(persistence), deadline_(now + call_.patience), due_(now) {}

    const client_call& call() const { return call_; }
    /// When a try that is under way is to be given up, and answered as `unanswered`.
    instant deadline() const { return deadline_; }
    /// `never` while a try is under way.
    instant due() const { return due_; }

    /// Whether to send it now.
    bool take_turn(instant now) {
        if (now < due_) return false;
        due_ = never;
        sent_at_ = now;
        return true;
    }

    /// Whether this answer is the last.
    bool ends_with(const client_answer& answer, instant now) {
        using namespace std::chrono_literals;
        if (!answer.is(reason::unavailable) && !answer.is(reason::too_many_requests) && !answer.is(reason::draining))
            return true;
        // A replica that held the call for a while was not away, so its going starts the count afresh.
        if (failing_since_ == never || now - sent_at_ > 8s) {
            failing_since_ = now;
            failures_ = 0;
        }
        due_ = now + backoff(++failures_, 100ms, 2s);
        return due_ >= std::min(deadline_, failing_since_ + persistence_);
    }

private:
    client_call call_;
    duration persistence_;
    instant deadline_;
    instant due_;
    instant sent_at_;
    instant failing_since_ = never;
    int failures_ = 0;
};

}  // namespace sandboxclaim
