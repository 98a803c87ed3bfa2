#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/engine/recent.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/bearer.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Asks the API server whose a token is. Calls with one token share a review, and reuse it briefly.
class authenticator {
public:
    using handler = std::function<void(const result<service_account>&)>;

    explicit authenticator(environment& world) : world_(world) {}

    /// May answer inside the call.
    void identify(const std::string& authorization, handler on_known) {
        const auto token = bearer_token(authorization);
        if (!token) {
            on_known(token.error());
        } else if (const service_account* known = accepted_.find(*token, world_.now())) {
            on_known(*known);
        } else if (reviews_.size() >= most_reviews && !reviews_.contains(*token)) {
            on_known(refusal{reason::too_many_requests, "too many tokens are waiting for review"});
        } else {
            auto& askers = reviews_[*token];
            askers.push_back(std::move(on_known));
            if (askers.size() == 1) review(*token);
        }
    }

private:
    /// How long a revoked token may go on working.
    static constexpr duration reuse_for = std::chrono::seconds(10);
    static constexpr std::size_t most_reviews = 512;

    void review(const std::string& token) {
        const json::object spec{{"token", token}, {"audiences", json::array{api_audience}}};
        const instant until = std::min(world_.now() + reuse_for, stated_expiry(token).value_or(never));
        world_.send(create_request({resource::token_review}, manifest(resource::token_review, {}, spec)),
                    [this, token, until](const cluster_reply& reply) {
                        const auto account = verdict_of(reply);
                        if (account) accepted_.put(token, *account, until, world_.now());
                        const auto askers = reviews_.extract(token);
                        for (const handler& asker : askers.mapped()) asker(account);
                    });
    }

    result<service_account> verdict_of(const cluster_reply& reply) const {
        if (reply.result == outcome::ok) return account_of(decode<token_review>(reply.body));
        world_.log({log_level::warning, "token review failed", {{"cause", reply.message}}});
        // Whoever asked is not authenticated yet, so the cause is for the log alone.
        return refusal{reason::unavailable,
                       "the API server could not review the token; the daemon's log has the cause"};
    }

    environment& world_;
    recent<service_account> accepted_{1024};
    std::map<std::string, std::vector<handler>> reviews_;
};

}  // namespace sandboxclaim
