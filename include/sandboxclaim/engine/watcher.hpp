#pragma once

#include <sandboxclaim/engine/lister.hpp>
#include <sandboxclaim/engine/mirror.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// Lists a collection, then watches it for ever. It is stale from any failure until the server shows that it is
/// following again: by a list, an event, or a short watch that runs to its end.
class watcher {
public:
    watcher(environment& world, store& objects, object_key collection, std::function<void()> on_news)
        : world_(world),
          mirror_(objects, std::move(collection)),
          on_news_(std::move(on_news)),
          heard_at_(world.now()) {}

    bool listed() const { return listed_; }
    bool stale() const { return !trouble_.empty(); }
    bool current() const { return listed_ && !listing_ && !stale(); }
    /// Why it is stale.
    const std::string& trouble() const { return trouble_; }

    /// When the server last showed that it was following.
    instant heard_at() const { return heard_at_; }

    /// Takes the place of whatever is under way.
    void list() {
        listing_ = true;
        send_list();
    }

    /// An object came back from a request, so the watch has to show it too.
    void on_reply(const object_ptr& object) {
        const bool ahead = mirror_.on_reply(object);
        // Its CRD has been installed since the last list.
        if (ahead && std::exchange(undefined_, false)) send_list();
        if (!ahead || overdue_ || !stream_) return;
        overdue_ = world_.clock().call_at(
            world_.now() + longest_lag, [this] { on_silence("the watch has not shown a change that the server has"); });
    }

    void on_gone(const object_key& key, const std::string& uid) { mirror_.on_gone(key, uid); }

private:
    /// Short, because it is how long a socket that died silently can go unnoticed.
    static constexpr std::chrono::seconds watch_timeout{20};
    static constexpr std::chrono::seconds trial_timeout{1};
    static constexpr std::chrono::seconds silence_margin{8};
    static constexpr std::chrono::seconds longest_lag{10};

    std::string selector() const {
        const string_map labels = mirror_.required_labels();
        return labels.empty() ? "" : labels.begin()->first + "=" + labels.begin()->second;
    }

    /// A caller seldom waits for the first two: a Service's only repeat our own replies, and a pod shows its readiness
    /// sooner than its Deployment. A pod's start takes far longer than its event is held.
    duration leeway() const {
        switch (mirror_.collection().type) {
            case resource::deployment:
            case resource::service: return std::chrono::milliseconds(250);
            case resource::pod: return std::chrono::milliseconds(50);
            default: return {};
        }
    }

    static bool is_refusal(const cluster_reply& reply) {
        return reply.result == outcome::not_found || reply.result == outcome::rejected;
    }

    /// Scratch sandboxes work on a cluster that lacks these kinds, or under a role that cannot read them.
    bool is_optional() const {
        const resource type = mirror_.collection().type;
        return type == resource::admission_policy || type == resource::policy_binding ||
               type == resource::version_request || type == resource::sandbox || type == resource::connection ||
               (type == resource::lease && !world_.install().replicated());
    }

    void send_list() {
        close();
        list_all(world_, {.action = verb::list, .key = mirror_.collection(), .label_selector = selector()},
                 mirror_.new_listing(),
                 [this, number = ++lists_sent_](const cluster_reply& reply, const listing& found) {
                     if (number == lists_sent_) on_listed(reply, found);
                 });
    }

    void on_listed(const cluster_reply& reply, const listing& found) {
        if (reply.result != outcome::ok && !(is_refusal(reply) && is_optional())) {
            retry(&watcher::send_list, reply);
            return;
        }
        trouble_.clear();
        heard_at_ = world_.now();
        undefined_ = reply.result == outcome::not_found;
        if (reply.result == outcome::ok) {
            mirror_.replace(found);
            watch();
        } else {
            mirror_.clear();
            try_later(&watcher::send_list, {reply.result, {}, reply.message, std::chrono::minutes(1)});
        }
        listed_ = true;
        listing_ = false;
        on_news_();
    }

    void watch() {
        // Spread out, so that the watches do not all reconnect together.
        const std::chrono::seconds spread(static_cast<int>(mirror_.collection().type) % 8);
        const auto timeout = stale() ? trial_timeout : watch_timeout + spread;
        opened_at_ = world_.now();
        stream_ = world_.cluster().watch(
            {mirror_.collection(), selector(), mirror_.version(), timeout, leeway()},
            [this](const json::object& event) { on_event(event); }, [this](const cluster_reply& end) { on_end(end); });
        timer_ = world_.clock().call_at(opened_at_ + timeout + silence_margin,
                                        [this] { on_silence("the watch outlived its timeout"); });
    }

    void close() {
        stream_.reset();
        timer_.reset();
        overdue_.reset();
    }

    void on_event(const json::object& event) {
        const json::value* type = event.if_contains("type");
        const json::value* object = event.if_contains("object");
        if (!type || !type->is_string() || !object || !object->is_object()) return;
        if (type->get_string() == "ERROR") {
            const json::value* code = object->get_object().if_contains("code");
            on_end({.result = code && *code == 429 ? outcome::throttled : outcome::expired,
                    .message = abridge(json::serialize(*object), 512)});
            return;
        }
        if (!mirror_.on_event(type->get_string(), object->get_object())) return;
        overdue_.reset();
        recover();
    }

    void recover() {
        failures_ = 0;
        heard_at_ = world_.now();
        if (!std::exchange(trouble_, {}).empty()) on_news_();
    }

    /// Where even a short watch stays silent, lists are the only way to learn anything.
    void on_silence(std::string cause) {
        on_end({.result = stale() ? outcome::expired : outcome::unknown, .message = std::move(cause)});
    }

    void on_end(const cluster_reply& end) {
        close();
        if (end.result != outcome::ok) {
            retry(end.result == outcome::expired || is_refusal(end) ? &watcher::send_list : &watcher::watch, end);
        } else if (world_.now() - opened_at_ < duration(trial_timeout) / 2) {
            retry(&watcher::watch, {.message = "the server ended the watch at once"});
        } else {
            recover();
            // The news may have set off a list.
            if (!listing_) watch();
        }
    }

    void retry(void (watcher::*step)(), const cluster_reply& cause) {
        try_later(step, cause);
        if (std::exchange(trouble_, cause.message.empty() ? "no cause was given" : cause.message).empty()) on_news_();
    }

    void try_later(void (watcher::*step)(), const cluster_reply& cause) {
        using namespace std::chrono_literals;
        // Most clusters have no agent-sandbox.
        const bool expected = mirror_.collection().type == resource::sandbox && cause.result == outcome::not_found;
        world_.log({expected ? log_level::debug : log_level::warning,
                    "list or watch failed",
                    {{"collection", to_string(mirror_.collection())}, {"cause", cause.message}}});
        const duration wait = std::max(backoff(++failures_, 50ms, 2s), std::min<duration>(cause.retry_after, 60s));
        timer_ = world_.clock().call_at(world_.now() + wait, [this, step] { (this->*step)(); });
    }

    environment& world_;
    mirror mirror_;
    std::function<void()> on_news_;
    instant heard_at_;
    subscription stream_;
    subscription timer_;
    subscription overdue_;
    instant opened_at_;
    std::string trouble_;
    int failures_ = 0;
    std::uint64_t lists_sent_ = 0;
    bool listed_ = false;
    /// The cluster has no such kind.
    bool undefined_ = false;
    /// A list was asked for, and has not succeeded yet.
    bool listing_ = false;
};

}  // namespace sandboxclaim
