#pragma once

#include <sandboxclaim/engine/lister.hpp>
#include <sandboxclaim/engine/mirror.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// Lists a collection, then watches it for ever. It lists again only when the server has lost our place.
class watcher {
public:
    watcher(environment& world, store& objects, object_key collection, std::function<void()> on_listed)
        : world_(world), mirror_(objects, std::move(collection)), on_listed_(std::move(on_listed)) {}

    void start() { list(); }

    bool listed() const { return listed_; }
    /// What went wrong last, until something goes right.
    const std::string& trouble() const { return trouble_; }
    mirror& cache() { return mirror_; }

private:
    /// Short, because it is how long a socket that died silently can go unnoticed.
    static constexpr std::chrono::seconds watch_timeout{60};
    static constexpr std::chrono::seconds silence_margin{5};

    std::string selector() const {
        const string_map labels = mirror_.required_labels();
        return labels.empty() ? "" : labels.begin()->first + "=" + labels.begin()->second;
    }

    /// Scratch sandboxes work on a cluster that lacks these kinds, or under a role that cannot read them.
    bool may_do_without(const cluster_reply& reply) const {
        const resource type = mirror_.collection().type;
        return (reply.result == outcome::not_found || reply.result == outcome::rejected) &&
               (type == resource::admission_policy || type == resource::policy_binding ||
                type == resource::version_request);
    }

    void list() {
        list_all(world_, {.action = verb::list, .key = mirror_.collection(), .label_selector = selector()},
                 [this](const cluster_reply& reply, const listing& found) {
                     if (may_do_without(reply)) {
                         retry(&watcher::list, {reply.result, {}, reply.message, std::chrono::minutes(1)});
                         if (!std::exchange(listed_, true)) on_listed_();
                         return;
                     }
                     if (reply.result != outcome::ok) {
                         retry(&watcher::list, reply);
                         return;
                     }
                     mirror_.replace(found.objects, found.version);
                     trouble_.clear();
                     watch();
                     if (!std::exchange(listed_, true)) on_listed_();
                 });
    }

    void watch() {
        // Spread out, so that the watches do not all reconnect together.
        const auto timeout = watch_timeout + std::chrono::seconds(static_cast<int>(mirror_.collection().type));
        opened_at_ = world_.now();
        stream_ = world_.cluster().watch(
            {mirror_.collection(), selector(), mirror_.version(), timeout},
            [this](const json::object& event) { on_event(event); }, [this](const cluster_reply& end) { on_end(end); });
        timer_ = world_.clock().call_at(opened_at_ + timeout + silence_margin, [this] {
            on_end({.result = outcome::unknown, .message = "the watch outlived its timeout"});
        });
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
        const object_ptr decoded = decode_object(mirror_.collection().type, object->get_object());
        if (decoded->metadata.resource_version.empty()) return;
        failures_ = 0;
        trouble_.clear();
        mirror_.on_event(type->get_string(), decoded);
    }

    void on_end(const cluster_reply& end) {
        stream_.reset();
        const bool lasted = world_.now() - opened_at_ >= std::chrono::seconds(1);
        if (lasted && end.result == outcome::ok) {
            failures_ = 0;
            watch();
        } else {
            retry(end.result == outcome::expired ? &watcher::list : &watcher::watch, end);
        }
    }

    void retry(void (watcher::*step)(), const cluster_reply& cause) {
        using namespace std::chrono_literals;
        if (cause.result != outcome::ok) {
            trouble_ = cause.message;
            world_.log({log_level::warning,
                        "list or watch failed",
                        {{"collection", to_string(mirror_.collection())}, {"cause", cause.message}}});
        }
        const duration wait = std::max(backoff(++failures_, 50ms, 5s), std::min<duration>(cause.retry_after, 60s));
        timer_ = world_.clock().call_at(world_.now() + wait, [this, step] { (this->*step)(); });
    }

    environment& world_;
    mirror mirror_;
    std::function<void()> on_listed_;
    subscription stream_;
    subscription timer_;
    instant opened_at_;
    std::string trouble_;
    int failures_ = 0;
    bool listed_ = false;
};

}  // namespace sandboxclaim
