#pragma once

#include <sandboxclaim/engine/watcher.hpp>

#include <array>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// One watcher for each kind, or for each kind in each watched namespace.
class watch_set {
public:
    watch_set(environment& world, store& objects, std::function<void()> on_ready) : on_ready_(std::move(on_ready)) {
        static constexpr auto watched = std::to_array<resource>(
            {resource::claim, resource::sandbox_class, resource::cluster_sandbox_class, resource::runtime,
             resource::registry, resource::workspace, resource::deployment, resource::pod, resource::service,
             resource::network_policy, resource::volume_claim, resource::ended_record, resource::admission_policy,
             resource::policy_binding, resource::version_request});
        const std::vector<std::string> everywhere{""};
        const std::vector<std::string>& chosen = world.install().chosen.watch_namespaces;
        for (const resource type : watched) {
            for (const std::string& namespace_ : info_of(type).namespaced && !chosen.empty() ? chosen : everywhere) {
                const object_key collection{type, namespace_};
                watchers_.try_emplace(collection, world, objects, collection, [this] {
                    if (++listed_ == watchers_.size()) on_ready_();
                });
            }
        }
    }

    void start() {
        for (auto& [collection, one] : watchers_) one.start();
    }

    /// Whether every first list has ended.
    bool ready() const { return listed_ == watchers_.size(); }

    /// What the first lists are waiting for.
    std::string holdup() const {
        for (const auto& [collection, one] : watchers_) {
            if (one.listed()) continue;
            return fmt::format("{} has not been listed yet{}{}", to_string(collection),
                               one.trouble().empty() ? "" : ": ", one.trouble());
        }
        return {};
    }

    /// Null for an object that is not watched.
    mirror* mirror_of(const object_key& key) {
        auto found = watchers_.find({key.type});
        if (found == watchers_.end()) found = watchers_.find({key.type, key.namespace_});
        return found == watchers_.end() ? nullptr : &found->second.cache();
    }

private:
    std::map<object_key, watcher> watchers_;
    std::size_t listed_ = 0;
    std::function<void()> on_ready_;
};

}  // namespace sandboxclaim
