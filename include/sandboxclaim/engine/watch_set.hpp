#pragma once

#include <sandboxclaim/engine/watcher.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The kinds that say who has a slot, and which spares are unused.
inline bool is_ledger(resource type) {
    return type == resource::claim || type == resource::network_policy;
}

/// One watcher for each kind, or for each kind in each watched namespace.
class watch_set {
public:
    /// `on_news` runs when `listed`, `in_step` or `current` may have changed.
    watch_set(environment& world, store& objects, std::function<void()> on_news)
        : world_(world), store_(objects), on_news_(std::move(on_news)) {
        std::vector<resource> watched{resource::claim,
                                      resource::sandbox_class,
                                      resource::cluster_sandbox_class,
                                      resource::runtime,
                                      resource::registry,
                                      resource::workspace,
                                      resource::deployment,
                                      resource::pod,
                                      resource::service,
                                      resource::network_policy,
                                      resource::volume_claim,
                                      resource::ended_record,
                                      resource::admission_policy,
                                      resource::policy_binding,
                                      resource::version_request,
                                      resource::sandbox};
        if (world.authority()) watched.push_back(resource::authority_copy);
        if (world.install().chosen.egress_proxy) watched.push_back(resource::connection);
        const std::vector<std::string> everywhere{""};
        const std::vector<std::string>& chosen = world.install().chosen.watch_namespaces;
        for (const resource type : watched) {
            for (const std::string& namespace_ : info_of(type).namespaced && !chosen.empty() ? chosen : everywhere) {
                make({type, namespace_});
            }
        }
        if (const session_store_settings* sessions = world.install().session_store()) {
            const std::string& home = sessions->service.namespace_;
            if (!world.install().chosen.watches(home)) make({resource::service, home});
            if (sessions->embedded) make({resource::session_shelf, home});
        }
    }

    /// With an election, the ledger waits for its first round: the winner would have to list it again.
    void start() {
        for (auto& [collection, one] : watchers_) {
            if (!is_ledger(collection.type)) one.list();
        }
        if (!world_.install().chosen.election) list_ledger();
    }

    void add(const object_key& collection) { make(collection).list(); }

    void start_ledger() {
        if (!ledger_started_) list_ledger();
    }

    /// `current` is false until it has been listed anew.
    void list_ledger() {
        ledger_started_ = true;
        for (auto& [collection, one] : watchers_) {
            if (is_ledger(collection.type)) one.list();
        }
    }

    /// Every first list has ended.
    bool listed() const { return std::ranges::all_of(watchers_, &watcher::listed, second); }
    /// No watch is known to be broken.
    bool in_step() const { return !stale_since_; }
    /// Both, and no list is under way.
    bool current() const { return std::ranges::all_of(watchers_, &watcher::current, second); }

    /// What the watches are waiting for.
    std::string holdup() const {
        for (const auto& [collection, one] : watchers_) {
            if (!one.stale()) continue;
            return fmt::format("{} {}: {}", to_string(collection),
                               one.listed() ? "is no longer being watched" : "has not been listed yet", one.trouble());
        }
        return "the first lists have not ended";
    }

    void report(const meter_sink& meter) const {
        std::map<std::string_view, duration> oldest;
        for (const auto& [collection, one] : watchers_) {
            duration& age = oldest[info_of(collection.type).kind];
            age = std::max(age, world_.now() - one.heard_at());
        }
        for (const auto& [kind, age] : oldest) meter({metric::watch_age, in_seconds(age), {{"kind", kind}}});
    }

    /// Null for an object that is not watched.
    watcher* watcher_of(const object_key& key) {
        auto found = watchers_.find({key.type});
        if (found == watchers_.end()) found = watchers_.find({key.type, key.namespace_});
        return found == watchers_.end() ? nullptr : &found->second;
    }

private:
    static constexpr auto second = &std::pair<const object_key, watcher>::second;
    /// A caller who retries gets over a shorter one.
    static constexpr duration shortest_outage = std::chrono::seconds(5);

    watcher& make(const object_key& collection) {
        return watchers_.try_emplace(collection, world_, store_, collection, [this] { take_stock(); }).first->second;
    }

    void take_stock() {
        const bool stale = std::ranges::any_of(watchers_, &watcher::stale, second);
        if (stale && !stale_since_) stale_since_ = world_.now();
        if (!stale && stale_since_) {
            if (world_.now() - *stale_since_ >= shortest_outage) world_.note_outage_ended();
            stale_since_.reset();
            world_.log({log_level::info, "in step with the cluster again"});
        }
        on_news_();
    }

    environment& world_;
    store& store_;
    std::map<object_key, watcher> watchers_;
    std::function<void()> on_news_;
    std::optional<instant> stale_since_;
    bool ledger_started_ = false;
};

}  // namespace sandboxclaim
