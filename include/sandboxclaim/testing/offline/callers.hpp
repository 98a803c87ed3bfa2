#pragma once

#include <sandboxclaim/testing/offline/timeline.hpp>

#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim::offline {

/// The agents of a scenario: their calls of the Sandbox API, and what each has come to.
class callers {
public:
    struct call {
        sandbox_choice subject{};
        std::string operation{};
        instant sent_at{};
        std::string state{call_state::waiting};
        std::optional<duration> took{};
        std::optional<bool> created{};
        std::shared_ptr<testing::open_call> line{};
    };

    callers(testing::test_bed& bed, timeline& told) : bed_(bed), told_(told) {}

    void acquire(const acquire_step& step) {
        acquire_call body{.session_id = step.session, .handle = step.handle, .must_exist = step.must_exist};
        if (step.mount) body.declaration.mounts = {*step.mount};
        send(step, "acquire", "acquire", encode(body).as_object(), step.user ? token_for(step, *step.user) : "");
    }

    void release(const release_step& step) {
        release_call body{.session_id = step.session, .cancel = step.cancel, .immediate = step.immediate};
        if (!step.whole_session) body.handle = step.handle;
        send(step, "release", "release", encode(body).as_object());
    }

    /// A touch or a sync.
    void use(const call_step& step, const std::string& operation, const sandbox_claim& claim) {
        send(step, operation, claim.metadata.name + "/" + operation, {});
    }

    /// Ends the calls that are waiting: one sandbox's, or all.
    void disconnect(const std::optional<sandbox_choice>& only = {}) {
        for (call& one : calls_) {
            if (one.took || (only && *only != one.subject)) continue;
            one.line.reset();
            finish(one, call_state::no_connection, "");
        }
    }

    /// Null if there has been none.
    const call* latest(const sandbox_choice& subject) const {
        const auto found = latest_.find(subject);
        return found == latest_.end() ? nullptr : found->second;
    }

    /// The oldest Workspace of the namespace, as the cluster is now.
    std::optional<team_workspace> workspace_of(const std::string& namespace_) const {
        std::optional<team_workspace> oldest;
        for (team_workspace& one : bed_.server.all<team_workspace>(resource::workspace)) {
            if (one.spec.namespace_.name != namespace_) continue;
            if (!oldest || one.metadata.creation_timestamp < oldest->metadata.creation_timestamp)
                oldest = std::move(one);
        }
        return oldest;
    }

private:
    std::string token_for(const acquire_step& step, const scenario_user& user) const {
        const object_key runtime = step.runtime_key();
        const auto expiry = std::chrono::floor<std::chrono::seconds>(bed_.clock.now() + std::chrono::hours(1));
        const delegation payload{.iss = bed_.install.delegation_issuer,
                                 .aud = json::string(delegation_audience),
                                 .exp = json::value(expiry.time_since_epoch().count()),
                                 .sub = user.name,
                                 .sid = step.session,
                                 .act = {runtime.name},
                                 .wid = workspace_of(runtime.namespace_).value_or(team_workspace()).metadata.name,
                                 .wrole = user.role,
                                 .origin = std::string(verified_origin)};
        return bed_.crypto.sign(encode(payload).as_object());
    }

    service_account account_for(const call_step& step) const {
        const object_key key = step.runtime_key();
        if (!step.service_account.empty()) return {key.namespace_, step.service_account};
        auto runtime = decode<agent_runtime>(bed_.server.handle({verb::get, key}).body);
        runtime.metadata.name = key.name;
        const auto workspace = workspace_of(key.namespace_);
        return {key.namespace_, account_name_of(runtime, workspace ? &*workspace : nullptr)};
    }

    void send(const call_step& step, const std::string& operation, const std::string& route, json::object body,
              const std::string& token = {}) {
        const sandbox_choice& subject = step;
        call& made = calls_.emplace_back(call{subject, operation, bed_.clock.now()});
        latest_[subject] = &made;
        if (!bed_.daemon) {
            finish(made, call_state::no_connection, "");
            return;
        }
        body["agentRuntime"] = step.runtime_key().name;
        made.line = bed_.call(account_for(step), route, body, token);
        made.line->on_reply = [this, &made](const api_reply& reply) { on_reply(made, reply); };
        bed_.clock.advance();
        const instant deadline = made.sent_at + longest_wait;
        while (!step.background && !made.took && bed_.clock.now() < deadline) bed_.clock.advance(tick);
    }

    void on_reply(call& made, const api_reply& reply) {
        const json::value body = reply.body.empty() ? json::value(json::object()) : json::parse(reply.body);
        if (reply.status >= 300) {
            finish(made, text_in(body, "reason"), fmt::format(" ({}): {}", reply.status, text_in(body, "message")));
            return;
        }
        const auto sandbox = decode<acquired>(body.as_object());
        made.created = sandbox.created;
        finish(made, call_state::ok,
               sandbox.created ? fmt::format(": {}, {}", sandbox.name, *sandbox.created ? "new" : "as it was") : "");
    }

    void finish(call& made, std::string_view state, const std::string& more) {
        made.state = state;
        made.took = bed_.clock.now() - made.sent_at;
        told_.tell(fmt::format("{}'s {} gets {}{}", made.subject.session, made.operation, state, more));
    }

    static constexpr duration tick = std::chrono::milliseconds(100);
    /// Longer than the daemon keeps any caller waiting.
    static constexpr duration longest_wait = std::chrono::minutes(15);

    testing::test_bed& bed_;
    timeline& told_;
    std::list<call> calls_;
    std::map<sandbox_choice, const call*> latest_;
};

}  // namespace sandboxclaim::offline
