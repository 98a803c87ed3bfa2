#pragma once

#include <sandboxclaim/engine/recent.hpp>
#include <sandboxclaim/engine/topics.hpp>
#include <sandboxclaim/policy/readiness.hpp>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The objects as last seen, by key and by group.
class store {
public:
    /// `before` is null for a new object and `after` for one that went.
    using listener = std::function<void(const object_key&, const api_object* before, const api_object* after)>;

    explicit store(listener on_change) : on_change_(std::move(on_change)) {}

    template <class T = api_object>
    const T* find(const object_key& key) const {
        const auto found = objects_.find(key);
        return found == objects_.end() ? nullptr : as<T>(found->second.get());
    }

    /// In order of name.
    template <class T>
    std::vector<const T*> group(const std::string& name) const {
        std::vector<const T*> members;
        if (const auto found = groups_.find(name); found != groups_.end()) {
            for (const api_object* member : found->second) members.push_back(as<T>(member));
        }
        return members;
    }

    std::size_t group_size(const std::string& name) const {
        const auto found = groups_.find(name);
        return found == groups_.end() ? 0 : found->second.size();
    }

    std::vector<object_key> keys_in(const object_key& collection) const {
        std::vector<object_key> keys;
        for (auto at = objects_.lower_bound(collection); at != objects_.end(); ++at) {
            const object_key& key = at->first;
            if (key.type != collection.type) break;
            if (!collection.namespace_.empty() && key.namespace_ != collection.namespace_) break;
            keys.push_back(key);
        }
        return keys;
    }

    bool has_any_in(const object_key& collection) const {
        const auto first = objects_.lower_bound(collection);
        return first != objects_.end() && first->first.type == collection.type &&
               first->first.namespace_ == collection.namespace_;
    }

    template <class Visitor>
    void for_each(Visitor visit) const {
        for (const auto& [key, object] : objects_) visit(key, *object);
    }

    /// What no object says: the UID of a claim that we created, or the name of a record that should have come. Only
    /// the latest marks are kept, so a lack of one must cost no more than a read.
    void mark(const std::string& name) { marks_.put(name, true, never, {}); }
    bool is_marked(const std::string& name) const { return marks_.find(name, {}) != nullptr; }

    void put(const object_key& key, const object_ptr& after) {
        changed(key, std::exchange(objects_[key], after).get(), after.get());
    }

    void erase(const object_key& key) {
        if (const auto removed = objects_.extract(key)) changed(removed.key(), removed.mapped().get(), nullptr);
    }

private:
    struct by_name {
        bool operator()(const api_object* a, const api_object* b) const { return a->metadata.name < b->metadata.name; }
    };

    void changed(const object_key& key, const api_object* before, const api_object* after) {
        for (const std::string& name : topic::groups_of(key.type, before)) {
            const auto members = groups_.find(name);
            members->second.erase(before);
            if (members->second.empty()) groups_.erase(members);
        }
        for (const std::string& name : topic::groups_of(key.type, after)) groups_[name].insert(after);
        on_change_(key, before, after);
    }

    std::map<object_key, object_ptr> objects_;
    std::unordered_map<std::string, std::set<const api_object*, by_name>> groups_;
    recent<bool> marks_{1024};
    listener on_change_;
};

/// `source` is a store, or a view of one.
template <class Source>
sandbox_objects find_sandbox(Source& source, const sandbox_claim& claim) {
    sandbox_objects found{source.template find<k8s::deployment>(claim.sandbox_key(resource::deployment)),
                          source.template find<k8s::service>(claim.sandbox_key(resource::service)),
                          source.template find<k8s::network_policy>(claim.sandbox_key(resource::network_policy)),
                          source.template group<k8s::pod>(topic::pods(claim.metadata.namespace_, claim.metadata.name))};
    const auto bare = std::ranges::find_if(
        found.pods, [](const k8s::pod* pod) { return claim_of_sandbox(pod->metadata.name).has_value(); });
    if (bare != found.pods.end()) found.pod = *bare;
    return found;
}

}  // namespace sandboxclaim
