#pragma once

#include <sandboxclaim/testing/simulation/checks.hpp>
#include <sandboxclaim/testing/simulation/replica.hpp>

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::testing {

/// The runtimes' conversations: they acquire, work, touch, sync, release and hang up, each time at any replica.
class agents {
public:
    /// One runtime, as it was first declared.
    struct caller {
        object_key runtime;
        std::string token;
        std::string workspace;
        std::vector<registry_sandbox> sandboxes;
    };

    struct conversation {
        const caller* owner;
        std::string session;
        std::string handle;
        acquired held{};
    };

    agents(scene& world, checks& promises, std::deque<replica>& replicas)
        : world_(world), checks_(promises), replicas_(replicas) {}

    /// Once the objects exist.
    void start() {
        for (const agent_runtime* runtime : world_.all<agent_runtime>(resource::runtime)) {
            const auto key = runtime->registry_key();
            const auto* registry = key ? world_.truth.find<tool_registry>(*key) : nullptr;
            if (!registry || registry->spec.sandboxes.empty() || check_runtime(runtime->key(), runtime)) continue;
            const std::string& namespace_ = runtime->metadata.namespace_;
            const team_workspace* workspace = world_.workspace_of(namespace_);
            callers_.push_back({runtime->key(),
                                world_.server.issue_token({namespace_, account_name_of(*runtime, workspace)}),
                                workspace ? workspace->metadata.name : "", registry->spec.sandboxes});
        }
        if (callers_.empty()) throw std::invalid_argument("no AgentRuntime has sandboxes enabled and declared");
    }

    const std::vector<caller>& callers() const { return callers_; }

    /// One that has begun lately, or a new one.
    conversation& any_conversation() {
        chance& luck = world_.luck;
        if (!conversations_.empty() && !luck.one_in(8)) {
            return conversations_[conversations_.size() - 1 -
                                  luck.below(std::min<std::size_t>(conversations_.size(), 6))];
        }
        // Some sessions want several sandboxes.
        if (conversations_.empty() || !luck.one_in(4)) return begin(luck.pick(callers_));
        return begin(*conversations_.back().owner, conversations_.back().session);
    }

    conversation& begin(const caller& owner, const std::string& session = {}) {
        const std::string& sandbox = world_.luck.pick(owner.sandboxes).name;
        return conversations_.emplace_back(
            conversation{&owner, session.empty() ? fmt::format("s{}", conversations_.size()) : session,
                         sandbox + (world_.luck.one_in(8) ? "/other" : "/default")});
    }

    void act() {
        chance& luck = world_.luck;
        conversation& one = any_conversation();
        const std::size_t roll = luck.below(one.held.uid.empty() ? 5 : 20);
        if (roll < 4) {
            acquire(one);
        } else if (roll == 4) {
            luck.one_in(2) ? hang_up() : release(one);
        } else if (roll < 8) {
            release(one);
            // As when a connection drops and comes back.
            if (luck.one_in(2))
                world_.clock.post(luck.any_scale_up_to(std::chrono::seconds(8)), [this, &one] { use(one, "touch"); });
        } else if (roll < 14) {
            use(one, roll < 12 ? "touch" : "sync");
        } else if (const auto pods = world_.all<k8s::pod>(resource::pod); !pods.empty()) {
            checks_.work.write(*luck.pick(pods));
        }
    }

    void acquire(conversation& one, bool plain = false) {
        chance& luck = world_.luck;
        acquire_call call{one.owner->runtime.name, one.session, one.handle, !plain && luck.one_in(12)};
        const std::vector<mount_role>& roles = world_.options.install.mount_roles;
        if (!plain && !roles.empty() && luck.one_in(10)) {
            const std::string& role = luck.pick(roles).name;
            call.declaration.mounts = {{role, fmt::format("d{}", luck.below(2))}};
        }
        std::string user = call.declaration.mounts.empty() ? "" : "user";
        // Now and then, someone else asks for the sandbox that a user is signed in to.
        if (!find_named(one.owner->sandboxes, sandbox_of_handle(one.handle))->connections.empty())
            user = luck.pick(sample_users);
        const auto on_reply = [this, &one, call, user](const api_reply& reply, instant asked_at) {
            if (reply.status != 200) return;
            one.held = decode<acquired>(json::parse(reply.body).as_object());
            checks_.isolation.on_acquired(one.owner->runtime, call, one.held);
            checks_.sessions.on_acquired(one.held.uid, user);
            checks_.lifetime.on_used(one.held.uid, asked_at);
            checks_.work.on_acquired(one.held.uid);
        };
        send(one, "acquire", encode(call), on_reply, user);
    }

    void hang_up_all() { open_.clear(); }

private:
    using handler = std::function<void(const api_reply&, instant asked_at)>;

    void hang_up() {
        if (open_.empty()) return;
        const auto chosen = world_.luck.pick(open_).first;
        world_.tell("call {} hangs up", chosen);
        open_.erase(chosen);
    }

    /// A hand-written claim's name can pass to another claim, so the answer counts only if it has not.
    void use(conversation& one, const std::string& route) {
        const acquired held = one.held;
        const object_key key{resource::claim, one.owner->runtime.namespace_, held.name};
        send(one, held.name + "/" + route, encode(touch_call{one.owner->runtime.name}),
             [this, held, key](const api_reply& reply, instant asked_at) {
                 const json::value body = reply.body.empty() ? json::object() : json::parse(reply.body);
                 const json::value* version = body.as_object().if_contains("version");
                 if ((reply.status != 204 && !version) || world_.server.incarnations_of(key) > 1) return;
                 checks_.lifetime.on_used(held.uid, asked_at);
                 if (version) checks_.work.on_synced(held.uid, asked_at, std::string(version->as_string()));
             });
    }

    void release(conversation& one) {
        release_call call{one.owner->runtime.name, one.session};
        if (world_.luck.one_in(2)) call.handle = one.handle;
        call.immediate = world_.luck.one_in(3);
        const std::size_t number = call.immediate ? checks_.lifetime.on_immediate_release(one.owner->runtime, call) : 0;
        send(one, "release", encode(call),
             [this, number, immediate = call.immediate](const api_reply& reply, instant /*asked_at*/) {
                 if (immediate) checks_.lifetime.on_released(number, reply.status == 204);
             });
    }

    std::string delegation_for(const conversation& one, const std::string& user) {
        return world_.crypto.sign(encode(delegation{.iss = world_.options.install.delegation_issuer,
                                                    .aud = json::string(delegation_audience),
                                                    .exp = std::int64_t{1} << 40,
                                                    .sub = user,
                                                    .sid = one.session,
                                                    .act = {one.owner->runtime.name},
                                                    .wid = one.owner->workspace,
                                                    .wrole = "owner",
                                                    .origin = std::string(verified_origin)})
                                      .as_object());
    }

    void send(const conversation& one, const std::string& route, const json::value& body, handler on_reply,
              const std::string& user = {}) {
        process* const server = any_process(replicas_, world_.luck);
        if (!server) return;
        api_request request{"POST", "/v1/sandboxes/" + route, "Bearer " + one.owner->token, json::serialize(body)};
        if (!user.empty()) request.delegation = delegation_for(one, user);
        const int number = ++calls_;
        world_.tell("call {} to {}: {} {}", number, server->identity(), route, request.body);
        open_[number] = server->call(
            request, [this, number, verb = route.substr(route.find('/') + 1), asked_at = world_.clock.now(),
                      on_reply = std::move(on_reply)](const api_reply& reply) {
                world_.tell("call {} gets {} {}", number, reply.status, reply.body);
                ++world_.report.replies[fmt::format("{} {}", verb, reply.status)];
                on_reply(reply, asked_at);
                world_.clock.post({}, [this, number] { open_.erase(number); });
            });
    }

    scene& world_;
    checks& checks_;
    std::deque<replica>& replicas_;
    std::vector<caller> callers_;
    std::deque<conversation> conversations_;
    std::map<int, subscription> open_;
    int calls_ = 0;
};

}  // namespace sandboxclaim::testing
