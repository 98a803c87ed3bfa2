#pragma once

#include <sandboxclaim/engine/authenticator.hpp>
#include <sandboxclaim/policy/step/credential.hpp>

#include <charconv>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::step {

inline constexpr std::string_view introspection_route = "/v1/steps/introspect";

/// The one `token` of a form such as `token=abc&token_type_hint=access_token`.
inline result<std::string> token_in_form(std::string_view form) {
    std::vector<std::string> tokens;
    while (!form.empty()) {
        std::string_view field = detail::take(form, form.find('&'));
        detail::take(form, 1);
        if (detail::take(field, 6) != "token=") continue;
        for (tokens.emplace_back(); !field.empty();) {
            auto byte = static_cast<unsigned char>(detail::take(field, 1).front());
            const std::string_view digits = detail::take(field, byte == '%' ? 2 : 0);
            std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
            tokens.back() += static_cast<char>(byte);
        }
    }
    if (tokens.size() == 1 && !tokens.front().empty()) return std::move(tokens.front());
    return refusal{reason::invalid_request, "the body must be a form with one token, as in token=VALUE"};
}

/// Tells a gateway whether a step's credential is live, as RFC 7662 has it. Each call reads the Lease, so a revocation
/// holds at once. The caller needs the right to post to this route, which is asked of the API server.
class introspection {
public:
    using reply_handler = std::function<void(api_reply)>;

    /// It needs the crypto port.
    introspection(ports given, settings chosen) : world_(std::move(given), std::move(chosen)), callers_(world_) {}

    /// Answers once, and never inside this call. Dropping the result means that the caller hung up.
    [[nodiscard]] subscription call(const api_request& request, reply_handler on_reply) {
        const auto open = std::make_shared<exchange>(world_.clock(), std::move(on_reply));
        open->answer_at(world_.now() + longest_call,
                        to_reply({reason::unavailable, "the API server did not answer in time"}));
        const reply_handler respond = [this, weak = std::weak_ptr(open)](api_reply reply) {
            if (const auto still_open = weak.lock()) still_open->answer_at(world_.now(), std::move(reply));
        };
        if (request.method != "POST") {
            respond(to_reply({reason::method_not_allowed, "this route takes only POST"}));
            return open;
        }
        callers_.identify(request.authorization, request.peer,
                          [this, respond, token = token_in_form(request.body)](const result<service_account>& caller) {
                              caller ? admit(*caller, token, respond) : respond(to_reply(caller.error()));
                          });
        return open;
    }

private:
    static constexpr duration longest_call = std::chrono::seconds(10);
    /// How long a right that was taken away may go on working, and one that was given may take to.
    static constexpr duration reuse_allowed = std::chrono::seconds(10);
    static constexpr duration reuse_denied = std::chrono::seconds(1);
    static constexpr int most_open_for_each = 64;

    class exchange {
    public:
        exchange(clock_port& clock, reply_handler on_reply) : clock_(clock), on_reply_(std::move(on_reply)) {}

        /// In place of any answer that is not yet due.
        void answer_at(instant when, api_reply reply) {
            if (!on_reply_) return;
            timer_ = clock_.call_at(when, [this, reply = std::move(reply)] {
                const reply_handler answer = std::exchange(on_reply_, nullptr);
                answer(reply);
            });
        }

    private:
        clock_port& clock_;
        reply_handler on_reply_;
        subscription timer_;
    };

    void admit(const service_account& caller, const result<std::string>& token, const reply_handler& respond) {
        const std::string user = fmt::format("system:serviceaccount:{}:{}", caller.namespace_, caller.name);
        if (open_[user] >= most_open_for_each) {
            respond(to_reply({reason::too_many_requests, fmt::format("over {} calls are open", most_open_for_each)}));
            return;
        }
        ++open_[user];
        const reply_handler finish = [this, user, respond](api_reply reply) {
            if (--open_[user] == 0) open_.erase(user);
            respond(std::move(reply));
        };
        const auto proceed = [this, user, token, finish](bool allowed) {
            if (!allowed) {
                finish(
                    to_reply({reason::wrong_caller, fmt::format("{} may not post to {}", user, introspection_route)}));
            } else {
                token ? look_up(*token, finish) : finish(to_reply(token.error()));
            }
        };
        if (const bool* allowed = rights_.find(user, world_.now())) {
            proceed(*allowed);
            return;
        }
        world_.send(access_review(user, caller.namespace_), [this, user, proceed, finish](const cluster_reply& reply) {
            if (reply.result != outcome::ok) {
                finish(failure("review the caller's rights", reply));
                return;
            }
            const json::value review(reply.body);
            const bool allowed = json_field(review)["status"]["allowed"].value() == true;
            rights_.put(user, allowed, world_.now() + (allowed ? reuse_allowed : reuse_denied), world_.now());
            proceed(allowed);
        });
    }

    static cluster_request access_review(const std::string& user, const std::string& namespace_) {
        json::object spec{{"user", user}};
        spec["groups"] = {"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace_};
        spec["nonResourceAttributes"] = {{"verb", "post"}, {"path", introspection_route}};
        return create_request({resource::access_review}, manifest(resource::access_review, {}, std::move(spec)));
    }

    void look_up(const std::string& token, const reply_handler& finish) {
        static const api_reply inactive{200, R"({"active":false})"};
        const std::optional<object_key> workspace = workspace_of(token);
        if (!workspace || !world_.install().chosen.watches(workspace->namespace_)) {
            finish(inactive);
            return;
        }
        world_.send(
            {verb::get, lease_key(workspace->namespace_, workspace->name)},
            [this, finish, key = *workspace, hash = world_.crypto()->sha256(token)](const cluster_reply& reply) {
                if (reply.result != outcome::ok && reply.result != outcome::not_found) {
                    finish(failure("give the Lease", reply));
                    return;
                }
                const auto granted = live_grant(decode<k8s::lease>(reply.body), hash, world_.now());
                finish(granted ? api_reply{200, json::serialize(introspection_of(key, *granted))} : inactive);
            });
    }

    api_reply failure(std::string_view wanted, const cluster_reply& reply) const {
        world_.log({log_level::warning, "introspection failed", {{"cause", reply.message}}});
        return to_reply(
            {reason::unavailable, fmt::format("the API server did not {}; the daemon's log has the cause", wanted)});
    }

    environment world_;
    authenticator callers_;
    recent<bool> rights_{1024};
    std::map<std::string, int> open_;
};

}  // namespace sandboxclaim::step
