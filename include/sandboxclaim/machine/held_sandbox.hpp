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

/// One handle of a conversation. It has one call of the Sandbox API under way at a time.
class held_sandbox {
public:
    using actions = std::vector<conversation_action>;

    /// `wanted` has the declaration, if there is one.
    held_sandbox(acquire_call wanted, duration persistence) : wanted_(std::move(wanted)), persistence_(persistence) {}

    bool was_requested() const { return requested_; }
    bool is_idle() const { return !request_ && running_ == 0 && calls_.empty() && syncs_.empty(); }

    void start_early() { eager_ = true; }
    void begin_call(client_ticket ticket, tool_endpoint tool) { calls_.push_back({ticket, std::move(tool)}); }
    void sync(client_ticket ticket) { syncs_.push_back(ticket); }

    void end_call(bool succeeded) {
        running_ = std::max(running_ - 1, 0);
        touch_at_ = instant::min();
        // The pod may have gone, in which case only an acquire waits for the next.
        if (!succeeded) doubted_ = true;
    }

    void on_probe(const std::string& address, bool accepted, instant now) {
        probing_ = false;
        probe_at_ = accepted ? now : now + std::chrono::milliseconds(100);
        if (accepted) open_.insert(address);
    }

    void on_answer(const client_answer& answer, instant now, actions& out) {
        if (!request_ || !request_->ends_with(answer, now)) return;
        request_.reset();
        if (purpose_ == purpose::acquire) on_acquired(answer, now, out);
        if (purpose_ == purpose::touch) on_touched(answer, now);
        if (purpose_ != purpose::sync) return;
        out.emplace_back(client_action::answer{syncs_.front(), answer});
        syncs_.pop_front();
    }

    /// Returns when to be stepped again.
    instant step(instant now, actions& out) {
        const instant probe_due = let_calls_go(now, out);
        for (; !known_ && !request_ && calls_.empty() && !syncs_.empty(); syncs_.pop_front()) {
            out.emplace_back(client_action::answer{
                syncs_.front(),
                client_answer::refused({reason::unknown_sandbox, wanted_.handle + " was never acquired"})});
        }
        if (!request_) choose_request(now);
        if (request_ && request_->take_turn(now))
            out.emplace_back(client_action::send{wanted_.handle, request_->call(), request_->deadline()});
        return std::min(probe_due, request_ ? request_->due() : touch_at_);
    }

private:
    enum class purpose : std::uint8_t { acquire, touch, sync };

    struct waiting_call {
        client_ticket ticket;
        tool_endpoint tool;
        /// A request that will renew the claim has left since the call came, and has been answered.
        bool covered{};
        bool renewed{};
    };

    bool has_unrenewed() const { return !std::ranges::all_of(calls_, &waiting_call::renewed); }

    void choose_request(instant now) {
        const auto begin = [&](purpose why, client_call call) {
            purpose_ = why;
            request_.emplace(std::move(call), now, persistence_);
            for (waiting_call& one : calls_) one.covered = why != purpose::sync;
        };
        if (std::exchange(eager_, false) || (has_unrenewed() && (!known_ || doubted_))) {
            requested_ = true;
            begin(purpose::acquire, to_client_call(next_acquire()));
        } else if (known_ && (has_unrenewed() || now >= touch_at_)) {
            client_call call = to_client_call(touch_call{wanted_.agent_runtime, known_->name});
            // A sandbox works while its daemon is away, so a tool call does not wait long for this.
            call.patience = std::chrono::seconds(3);
            touch_at_ = never;
            begin(purpose::touch, std::move(call));
        } else if (known_ && !syncs_.empty()) {
            begin(purpose::sync, to_client_call(sync_call{{wanted_.agent_runtime, known_->name}}));
        }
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
        if (running_ > 0) touch_at_ = std::min(touch_at_, now + touch_interval());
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
        if (!answer.ok() && running_ > 0) touch_at_ = std::min(touch_at_, now + std::chrono::seconds(1));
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
    std::optional<acquired> known_;
    std::optional<client_request> request_;
    purpose purpose_{};
    std::deque<waiting_call> calls_;
    std::deque<client_ticket> syncs_;
    std::set<std::string> open_;
    instant ports_due_;
    instant probe_at_;
    instant touch_at_ = never;
    int running_ = 0;
    bool requested_ = false;
    bool eager_ = false;
    bool doubted_ = false;
    bool has_ended_ = false;
    bool was_reset_ = false;
    bool probing_ = false;
};

}  // namespace sandboxclaim
