#pragma once

#include <sandboxclaim/core/pace.hpp>
#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/engine/fair_queue.hpp>
#include <sandboxclaim/engine/recent.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/policy/bearer.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Asks the API server whose a token is. Calls with one token share a review, and reuse it briefly. Reviews that fail
/// are rationed, and a token that has passed before never waits behind them.
class authenticator {
public:
    using handler = std::function<void(const result<service_account>&)>;

    explicit authenticator(environment& world) : world_(world) {}

    /// May answer inside the call.
    void identify(const std::string& authorization, const std::string& peer, handler on_known) {
        const auto token = bearer_token(authorization);
        if (!token) {
            on_known(token.error());
        } else if (const pass* known = accepted_.find(*token, world_.now());
                   known && world_.now() < known->good_until) {
            const service_account account = known->account;
            // Ahead of time, so that a busy caller never waits for a review.
            if (world_.now() >= known->good_until - reuse_for / 4 && !reviews_.contains(*token)) {
                review_again(*token, [](const auto& /*for_later_calls*/) {});
            }
            on_known(account);
        } else if (const refusal* refused = refused_.find(*token, world_.now())) {
            on_known(*refused);
        } else if (const auto open = reviews_.find(*token); open != reviews_.end()) {
            sharers_ < most_sharers ? share(open->second, std::move(on_known)) : on_known(too_many());
        } else if (known) {
            review_again(*token, std::move(on_known));
        } else {
            // Noise from an address does not use up the ration of what looks like a ServiceAccount's token.
            enqueue({*token, (claims_our_audience(*token) ? "+" : "-") + peer}, std::move(on_known));
        }
    }

private:
    /// How long a revoked token may go on working.
    static constexpr duration reuse_for = std::chrono::seconds(10);
    static constexpr std::size_t most_reviews = 512;
    static constexpr std::size_t most_sharers = 8192;
    static constexpr int most_new_reviews_at_once = 8;
    static constexpr pace failures_of_one_source{std::chrono::milliseconds(100), 100};

    struct pass {
        service_account account;
        instant good_until;
    };

    struct candidate {
        std::string token{};
        /// Empty for a token that has passed before.
        std::string source{};
    };

    static refusal too_many() {
        return {reason::too_many_requests, "too many tokens have failed their review, or are waiting for one"};
    }

    pace ration_of(const std::string& source) const {
        const pace* found = rations_.find(source, world_.now());
        return found ? *found : failures_of_one_source;
    }

    /// A source with no failure of late is not held to those of the others.
    bool is_spent(const std::string& source) const {
        const pace* found = rations_.find(source, world_.now());
        return found && std::max(found->next_turn(), all_failures_.next_turn()) > world_.now();
    }

    void share(std::vector<handler>& askers, handler on_known) {
        askers.push_back(std::move(on_known));
        ++sharers_;
    }

    void enqueue(candidate next, handler on_known) {
        if (is_spent(next.source) || reviews_.size() >= most_reviews) {
            on_known(too_many());
            return;
        }
        reviews_[next.token].push_back(std::move(on_known));
        const lane_id lane = std::hash<std::string>()(next.source);
        queue_.push(lane, std::move(next));
        drain();
    }

    void drain() {
        while (!queue_.empty() && new_reviews_ < most_new_reviews_at_once) {
            const candidate next = queue_.pop();
            if (is_spent(next.source)) {
                answer(next.token, too_many());
                continue;
            }
            ++new_reviews_;
            review(next);
        }
    }

    void review_again(const std::string& token, handler on_known) {
        reviews_[token].push_back(std::move(on_known));
        review({token});
    }

    void review(const candidate& asked) {
        const json::object spec{{"token", asked.token}, {"audiences", json::array{api_audience}}};
        world_.send(create_request({resource::token_review}, manifest(resource::token_review, {}, spec)),
                    [this, asked, sent_at = world_.now()](const cluster_reply& reply) {
                        const auto account = verdict_of(reply);
                        if (reply.result == outcome::ok) remember(asked, account, sent_at);
                        if (!asked.source.empty()) --new_reviews_;
                        answer(asked.token, account);
                        drain();
                    });
    }

    void remember(const candidate& asked, const result<service_account>& account, instant sent_at) {
        const instant now = world_.now();
        if (account) {
            const instant expiry = std::min(stated_expiry(asked.token).value_or(never), now + std::chrono::hours(1));
            accepted_.put(asked.token, {*account, sent_at + reuse_for}, expiry, now);
            return;
        }
        if (asked.source.empty()) accepted_.put(asked.token, {}, now, now);
        refused_.put(asked.token, account.error(), now + std::chrono::seconds(1), now);
        pace ration = ration_of(asked.source);
        ration.take(now);
        rations_.put(asked.source, ration, ration.paid_at + std::chrono::seconds(10), now);
        if (all_failures_.next_turn() <= now) all_failures_.take(now);
    }

    void answer(const std::string& token, const result<service_account>& account) {
        const auto askers = reviews_.extract(token);
        sharers_ -= askers.mapped().size() - 1;
        for (const handler& asker : askers.mapped()) asker(account);
    }

    result<service_account> verdict_of(const cluster_reply& reply) const {
        if (reply.result == outcome::ok) return account_of(decode<token_review>(reply.body));
        world_.log({log_level::warning, "token review failed", {{"cause", reply.message}}});
        // Whoever asked is not authenticated yet, so the cause is for the log alone.
        return refusal{reason::unavailable,
                       "the API server could not review the token; the daemon's log has the cause"};
    }

    environment& world_;
    recent<pass> accepted_{4096};
    recent<refusal> refused_{128};
    recent<pace> rations_{1024};
    pace all_failures_{std::chrono::milliseconds(20), 500};
    /// Those who wait for each token that is queued or under review.
    std::map<std::string, std::vector<handler>> reviews_;
    fair_queue<candidate> queue_;
    /// Those of them who did not cause the review.
    std::size_t sharers_ = 0;
    int new_reviews_ = 0;
};

}  // namespace sandboxclaim
