#pragma once

#include <sandboxclaim/engine/recent.hpp>
#include <sandboxclaim/engine/topics.hpp>
#include <sandboxclaim/model/packing.hpp>
#include <sandboxclaim/policy/readiness.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The objects as last seen, by key and by group. A pointer that it gives lasts until the object changes, or
/// `pack_away`.
class store {
public:
    /// `before` is null for a new object and `after` for one that went.
    using listener = std::function<void(const object_key&, const api_object* before, const api_object* after)>;

    explicit store(listener on_change) : on_change_(std::move(on_change)) {}
    store(const store&) = delete;
    store& operator=(const store&) = delete;

    template <class T = api_object>
    const T* find(const object_key& key) const {
        const entry* found = entry_of(key);
        return found ? as<T>(unpacked(*found).get()) : nullptr;
    }

    bool has(const object_key& key) const { return by_key_.contains(key); }

    /// For a look at many in turn: it leaves the object packed.
    object_ptr peek(const object_key& key) const {
        const entry* found = entry_of(key);
        return found ? peek(*found) : nullptr;
    }

    /// In order of name.
    template <class T>
    std::vector<const T*> group(const std::string& name) const {
        std::vector<const T*> members;
        if (const auto found = groups_.find(name); found != groups_.end()) {
            for (const entry* member : found->second) members.push_back(as<T>(unpacked(*member).get()));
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
        for (const entry& one : objects_) visit(one.first, *peek(one));
    }

    /// What no object says: the UID of a claim that a daemon created, or the name of a record that should have come.
    /// Only the latest marks are kept, so a lack of one must cost no more than a read.
    void mark(const std::string& name) { marks_.put(name, true, never, {}); }
    bool is_marked(const std::string& name) const { return marks_.find(name, {}) != nullptr; }

    void put(const object_key& key, const object_ptr& after) {
        entry* at = entry_of(key);
        const object_ptr before = at ? take_out(*at) : nullptr;
        if (!at) at = *by_key_.insert(&*objects_.try_emplace(key).first).first;
        hold(*at, after);
        for (const std::string& name : topic::groups_of(key.type, after.get())) groups_[name].insert(at);
        on_change_(key, before.get(), after.get());
    }

    void erase(const object_key& key) {
        const auto found = objects_.find(key);
        if (found == objects_.end()) return;
        const object_ptr before = take_out(*found);
        by_key_.erase(&*found);
        on_change_(objects_.extract(found).key(), before.get(), nullptr);
    }

    /// Packs the claims and their objects, but for the `kept` that were unpacked last.
    void pack_away(std::size_t kept) {
        for (; packable_.size() > kept; packable_.pop_front()) {
            const auto& [key, held] = *packable_.front().owner;
            if (held.packed.empty()) held.packed = packing_.pack(key.type, *packable_.front().object);
            held.unpacked.reset();
        }
    }

    packing& packer() { return packing_; }

private:
    struct holding;
    using entry = std::pair<const object_key, holding>;

    struct at_hand {
        object_ptr object;
        const entry* owner;
    };

    /// One of the two forms, or both.
    struct holding {
        mutable packed_object packed;
        mutable std::optional<std::list<at_hand>::iterator> unpacked;
    };

    struct by_name {
        bool operator()(const entry* a, const entry* b) const { return a->first.name < b->first.name; }
    };

    /// Both the hash and the equality of `by_key_`.
    struct keyed {
        using is_transparent = void;

        static const object_key* key_of(const object_key& key) { return &key; }
        static const object_key* key_of(const entry* one) { return &one->first; }
        std::size_t operator()(const auto& one) const { return hash_of(*key_of(one)); }
        bool operator()(const auto& a, const auto& b) const { return *key_of(a) == *key_of(b); }
    };

    entry* entry_of(const object_key& key) const {
        const auto found = by_key_.find(key);
        return found == by_key_.end() ? nullptr : *found;
    }

    std::list<at_hand>& list_for(const entry& one) const { return is_packable(one.first.type) ? packable_ : others_; }

    const object_ptr& hold(const entry& one, object_ptr object) const {
        std::list<at_hand>& list = list_for(one);
        return one.second.unpacked.emplace(list.insert(list.end(), {std::move(object), &one}))->object;
    }

    object_ptr peek(const entry& one) const {
        const auto& [packed, unpacked] = one.second;
        return unpacked ? (*unpacked)->object : packing_.unpack(one.first.type, packed);
    }

    const object_ptr& unpacked(const entry& one) const {
        const auto& found = one.second.unpacked;
        return found ? (*found)->object : hold(one, peek(one));
    }

    /// Leaves the entry empty, and in no group.
    object_ptr take_out(entry& one) {
        object_ptr object = peek(one);
        if (const auto held = std::exchange(one.second, {}).unpacked) list_for(one).erase(*held);
        for (const std::string& name : topic::groups_of(one.first.type, object.get())) {
            const auto members = groups_.find(name);
            members->second.erase(&one);
            if (members->second.empty()) groups_.erase(members);
        }
        return object;
    }

    std::map<object_key, holding> objects_;
    /// A search of the tree misses the processor's cache at every level.
    boost::unordered_flat_set<entry*, keyed, keyed> by_key_;
    std::unordered_map<std::string, std::set<const entry*, by_name>> groups_;
    mutable std::list<at_hand> packable_;
    mutable std::list<at_hand> others_;
    packing packing_;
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
        found.pods, [](const k8s::pod* pod) { return claim_of_sandbox(pod->metadata.name) && !pod->is_upstreams(); });
    if (bare != found.pods.end()) found.pod = *bare;
    found.upstream = source.template find<k8s::upstream_sandbox>(claim.sandbox_key(resource::sandbox));
    return found;
}

template <class Source>
sandbox_objects find_proxy(Source& source, const sandbox_claim& claim) {
    if (claim.spec.connections.empty()) return {};
    return {
        source.template find<k8s::deployment>(claim.proxy_key(resource::deployment)),
        source.template find<k8s::service>(claim.proxy_key(resource::service)),
        source.template find<k8s::network_policy>(claim.proxy_key(resource::network_policy)),
        source.template group<k8s::pod>(topic::pods(claim.metadata.namespace_, proxy_label_of(claim.metadata.name)))};
}

}  // namespace sandboxclaim
