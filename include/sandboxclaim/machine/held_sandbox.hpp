#pragma once

#include <sandboxclaim/machine/client_actions.hpp>

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// How long a sandbox that has just been bound gets to accept a connection. Its Service may not be routed yet.
inline constexpr duration longest_wait_for_port = std::chrono::seconds(30);

/// One handle of a conversation. It has one acquire or touch under way at a time, and one sync beside that.
class held_sandbox {
public:
    using actions = std::vector<conversation_action>;

    /// `wanted` has the declaration, if there is one.
    held_sandbox(acquire_call wanted, duration persistence, bool names_user = false)
        : wanted_(std::move(wanted)), persistence_(persistence), names_user_(names_user) {}

    bool was_requested() const { return requested_; }
    bool is_idle() const { return !request_ && running_ == 0 && calls_.empty() && syncs_.empty(); }

    void start_early() { eager_ = true; }
    void begin_call(client_ticket ticket, tool_endpoint tool) { calls_.push_back({ticket, std::move(tool)}); }
    void sync(client_ticket ticket) { syncs_.push_back(ticket); }

    void end_call(bool succeeded) {
        if (running_ == 0) return;
        --running_;
        touch_at_ = instant::min();
        // The pod may have gone, in which case only an acquire waits for the next.
        if (!succeeded) doubted_ = true;
    }

    void on_probe(const std::string& address, bool accepted, instant now) {
        probing_ = false;
        probe_at_ = accepted ? now : now + std::chrono::milliseconds(100);
        if (accepted) open_.insert(address);
    }

    void on_answer(const client_call& asked, const client_answer& answer, instant now, actions& out) {
        if (syncing_ && asked == syncing_->call()) {
            if (!syncing_->ends_with(answer, now)) return;
            syncing_.reset();
            if (!is_in_use() && touch_at_ > now) touch_at_ = never;
            out.emplace_back(client_action::answer{syncs_.front(), answer});
            syncs_.pop_front();
        } else if (request_ && request_->ends_with(answer, now)) {
            request_.reset();
            acquiring_ ? on_acquired(answer, now, out) : on_touched(answer, now);
        }
    }

    /// Returns when to be stepped again.
    instant step(instant now, actions& out) {
        instant due = let_calls_go(now, out);
        if (!request_) choose_request(now);
        if (!syncing_ && !(request_ && acquiring_)) begin_sync(now, out);
        for (std::optional<client_request>* slot : {&request_, &syncing_}) {
            std::optional<client_request>& one = *slot;
            if (!one) continue;
            if (one->take_turn(now))
                out.emplace_back(client_action::send{wanted_.handle, one->call(), one->deadline()});
            due = std::min(due, one->due());
        }
        return request_ ? due : std::min(due, touch_at_);
    }

private:
    struct waiting_call {
        client_ticket ticket;
        tool_endpoint tool;
        /// A request that will renew the claim has left since the call came, and has been answered.
        bool covered{};
        bool renewed{};
    };

    bool has_unrenewed() const { return !std::ranges::all_of(calls_, &waiting_call::renewed); }

    bool is_in_use() const { return running_ > 0 || syncing_; }

    void choose_request(instant now) {
        acquiring_ = std::exchange(eager_, false) || (has_unrenewed() && (!known_ || doubted_));
        if (acquiring_) {
            requested_ = true;
            client_call call = to_client_call(next_acquire());
            call.needs_user = call.needs_user || names_user_;
            request_.emplace(std::move(call), now, persistence_);
        } else if (known_ && (has_unrenewed() || now >= touch_at_)) {
            client_call call = to_client_call(touch_call{wanted_.agent_runtime, known_->name});
            // A sandbox works while its daemon is away, so a tool call does not wait long for this.
            call.patience = std::chrono::seconds(3);
            touch_at_ = never;
            request_.emplace(std::move(call), now, persistence_);
        }
        for (waiting_call& one : calls_) one.covered = true;
    }

    void begin_sync(instant now, actions& out) {
        if (known_ && !syncs_.empty()) {
            syncing_.emplace(to_client_call(sync_call{{wanted_.agent_runtime, known_->name}}), now, persistence_);
            touch_at_ = std::min(touch_at_, now + touch_interval());
            return;
        }
        const auto refused = client_answer::refused({reason::unknown_sandbox, wanted_.handle + " was never acquired"});
        for (const client_ticket ticket : std::exchange(syncs_, {}))
            out.emplace_back(client_action::answer{ticket, refused});
    }

    /// A handle that has a mount is never quietly given something else.
    acquire_call next_acquire() const {
        acquire_call call = wanted_;
        if (!known_) return call;
        call.declaration.replaces_session.clear();
        if (known_->mount && !has_ended_) {
            call.must_exist = true;
            call.declaration = {};
        }
        return call;
    }

    void renew_covered(instant now) {
        for (waiting_call& one : calls_) one.renewed = one.renewed || one.covered;
        if (is_in_use()) touch_at_ = std::min(touch_at_, now + touch_interval());
    }

    duration touch_interval() const {
        return std::chrono::seconds(
            std::clamp<std::int64_t>(known_.value_or(acquired{}).touch_every_seconds.value_or(30), 1, 3600));
    }

    void on_touched(const client_answer& answer, instant now) {
        if (answer.is(reason::unknown_sandbox) || answer.is(reason::sandbox_ended)) {
            doubted_ = true;
            return;
        }
        renew_covered(now);
        if (!answer.ok() && is_in_use()) touch_at_ = std::min(touch_at_, now + std::chrono::seconds(1));
    }

    void on_acquired(client_answer answer, instant now, actions& out) {
        // Declared again, or for a session workspace asked for plainly, at the next step.
        if (answer.is(reason::sandbox_ended) && known_ && known_->mount && !std::exchange(has_ended_, true)) return;
        has_ended_ = false;
        const auto got = decode<acquired>(answer.body);
        if (answer.ok() && known_ && role_of(got) != role_of(*known_)) {
            answer = client_answer::refused(
                {reason::declaration_mismatch, fmt::format("{} mounted role {}, and its new sandbox mounts role {}",
                                                           wanted_.handle, role_of(*known_), role_of(got))});
        }
        if (!answer.ok()) {
            for (const waiting_call& one : std::exchange(calls_, {}))
                out.emplace_back(client_action::answer{one.ticket, answer});
            return;
        }
        was_reset_ = was_reset_ || (known_ && known_->uid != got.uid && !got.mount);
        known_ = got;
        doubted_ = false;
        open_.clear();
        ports_due_ = now + longest_wait_for_port;
        for (waiting_call& one : calls_) one.covered = true;
        renew_covered(now);
    }

    static std::string role_of(const acquired& sandbox) {
        return sandbox.mount ? sandbox.mount->role : std::string(scratch_role);
    }

    /// Returns when a port is to be tried again.
    instant let_calls_go(instant now, actions& out) {
        for (; known_ && !calls_.empty() && calls_.front().renewed; calls_.pop_front()) {
            const auto& [ticket, tool, covered, renewed] = calls_.front();
            const std::string address(value_at(known_->addresses, tool.port));
            if (address.empty() && !tool.port.empty()) {
                out.emplace_back(client_action::answer{
                    ticket, client_answer::refused({reason::invalid_request,
                                                    fmt::format("{} has no port {}", wanted_.handle, tool.port)})});
                continue;
            }
            if (!address.empty() && !open_.contains(address) && now < ports_due_) return probe(address, now, out);
            ++running_;
            touch_at_ = std::min(touch_at_, now + touch_interval());
            out.emplace_back(client_action::proceed{ticket,
                                                    address.empty() ? "" : tool.scheme + "://" + address + tool.path,
                                                    *known_, std::exchange(was_reset_, false)});
        }
        return never;
    }

    instant probe(const std::string& address, instant now, actions& out) {
        if (!probing_ && now >= probe_at_) {
            probing_ = true;
            out.emplace_back(client_action::probe{wanted_.handle, address});
        }
        return probing_ ? ports_due_ : std::min(probe_at_, ports_due_);
    }

    acquire_call wanted_;
    duration persistence_;
    bool names_user_;
    std::optional<acquired> known_;
    std::optional<client_request> request_;
    std::optional<client_request> syncing_;
    std::deque<waiting_call> calls_;
    std::deque<client_ticket> syncs_;
    std::set<std::string> open_;
    instant ports_due_;
    instant probe_at_;
    instant touch_at_ = never;
    int running_ = 0;
    bool acquiring_ = false;
    bool requested_ = false;
    bool eager_ = false;
    bool doubted_ = false;
    bool has_ended_ = false;
    bool was_reset_ = false;
    bool probing_ = false;
};

}  // namespace sandboxclaim
