#pragma once

#include <sandboxclaim/machine/held_sandbox.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

struct conversation_sandbox {
    /// As in `tool_endpoint`.
    std::string handle{};
    /// Acquired when the conversation opens, and not at its first tool call: the registry's `allocation: eager`.
    bool eager{};
    mount_declaration declaration{};
    /// Refuse to make one.
    bool must_exist{};
};

struct conversation_settings {
    std::string agent_runtime{};
    std::string session_id{};
    std::optional<requester> requested_by{};
    /// Only those that are eager or have a declaration need be listed.
    std::vector<conversation_sandbox> sandboxes{};
    duration persistence = client_request::usual_persistence;
    /// Every acquire names the user, as one has to whose sandbox has that user's browser session.
    bool names_user{};
};

/// The runtime's side of the Sandbox API, for one conversation. Tell it what happens, and after each event, and at
/// `wake_at`, call `step` and carry out what that returns.
class conversation {
public:
    explicit conversation(conversation_settings chosen) : chosen_(std::move(chosen)) {}

    /// This process has begun to handle the session, which another may have released.
    void open(instant now) {
        begin_own({.cancel = true}, now);
        for (const conversation_sandbox& one : chosen_.sandboxes) {
            if (one.eager) held(one.handle).start_early();
        }
    }

    /// Answered with `proceed`, or with an `answer` that refuses.
    void begin_call(client_ticket ticket, const tool_endpoint& tool) { held(tool.handle).begin_call(ticket, tool); }
    void end_call(const std::string& handle, bool succeeded) { held(handle).end_call(succeeded); }
    void sync(client_ticket ticket, const std::string& handle) { held(handle).sync(ticket); }

    /// The user has gone, and no turn is to begin. The release waits for the calls that are under way.
    void end() { ending_ = true; }
    bool is_over() const { return released_ && !own_; }

    void on_answer(const client_action::send& asked, const client_answer& answer, instant now) {
        if (!asked.handle.empty()) {
            held(asked.handle).on_answer(asked.call, answer, now, owed_);
        } else if (own_ && own_->ends_with(answer, now)) {
            own_.reset();
        }
    }

    void on_probe(const client_action::probe& asked, bool accepted, instant now) {
        held(asked.handle).on_probe(asked.address, accepted, now);
    }

    std::vector<conversation_action> step(instant now) {
        wake_at_ = never;
        for (auto& [handle, one] : held_) wake_at_ = std::min(wake_at_, one.step(now, owed_));
        if (ending_ && !released_ && !own_) release_if_idle(now);
        if (own_ && own_->take_turn(now)) owed_.emplace_back(client_action::send{"", own_->call(), own_->deadline()});
        if (own_) wake_at_ = std::min(wake_at_, own_->due());
        return std::exchange(owed_, {});
    }

    instant wake_at() const { return wake_at_; }

private:
    held_sandbox& held(const std::string& handle) {
        acquire_call wanted{chosen_.agent_runtime, chosen_.session_id, full_handle(handle), false,
                            chosen_.requested_by};
        for (const conversation_sandbox& one : chosen_.sandboxes) {
            if (full_handle(one.handle) != wanted.handle) continue;
            wanted.declaration = one.declaration;
            wanted.must_exist = one.must_exist;
        }
        return held_.try_emplace(wanted.handle, wanted, chosen_.persistence, chosen_.names_user).first->second;
    }

    void begin_own(release_call call, instant now) {
        call.agent_runtime = chosen_.agent_runtime;
        call.session_id = chosen_.session_id;
        own_.emplace(to_client_call(call), now, chosen_.persistence);
    }

    /// A touch that came after the release would undo it.
    void release_if_idle(instant now) {
        constexpr auto sandbox = &std::pair<const std::string, held_sandbox>::second;
        released_ = std::ranges::all_of(held_, &held_sandbox::is_idle, sandbox);
        if (released_ && std::ranges::any_of(held_, &held_sandbox::was_requested, sandbox)) begin_own({}, now);
    }

    conversation_settings chosen_;
    std::map<std::string, held_sandbox> held_;
    /// The call about the whole session that is under way.
    std::optional<client_request> own_;
    std::vector<conversation_action> owed_;
    instant wake_at_ = never;
    bool ending_ = false;
    bool released_ = false;
};

}  // namespace sandboxclaim
