#pragma once

#include <sandboxclaim/engine/lister.hpp>
#include <sandboxclaim/engine/store.hpp>

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Keeps one watched collection of the store true. It has two sources, which overtake each other: the watch, and
/// replies to our own requests. Neither ever moves an object back in time.
class mirror {
public:
    mirror(store& objects, object_key collection) : store_(objects), collection_(std::move(collection)) {}

    const object_key& collection() const { return collection_; }

    /// Workloads and ConfigMaps are watched by label, so that the rest of a cluster's cost nothing.
    string_map required_labels() const {
        const resource type = collection_.type;
        if (type == resource::deployment || type == resource::pod || type == resource::sandbox)
            return {{label::managed_by, manager_name}};
        if (type == resource::session_shelf) return {{label::browser_sessions, "true"}};
        if (type == resource::authority_copy) return {{label::authority, "true"}};
        return type == resource::ended_record ? string_map{{label::ended, "true"}} : string_map();
    }

    /// Where the watch has got to; empty before the first list.
    const std::string& version() const { return version_; }

    std::shared_ptr<listing> new_listing() const {
        return std::make_shared<listing>(collection_.type, store_.packer());
    }

    /// Swaps in a whole list, keeping what our own writes have shown since it was taken.
    void replace(const listing& listed) {
        // Each pass unpacks the whole list.
        if (!removed_uids_.empty() || !store_.keys_in(collection_).empty()) drop_unlisted(listed);
        listed.for_each([this](const object_ptr& object) { put_if_newer(object); });
        version_ = listed.version;
    }

    /// False for an object with no version, which shows nothing.
    bool on_event(std::string_view type, const json::object& object) {
        const auto [name, namespace_, uid, version] = decode<versioned_object>(object).metadata;
        if (version.empty()) return false;
        version_ = version;
        const object_key key{collection_.type, namespace_, name};
        if (type == "DELETED") {
            removed_uids_.erase(uid);
            if (!is_older(version, version_of(key))) store_.erase(key);
        } else if ((type == "ADDED" || type == "MODIFIED") && is_news(key, uid, version)) {
            // Half of all events only repeat the reply to a write of ours, and are not worth reading whole.
            store_.put(key, decode_object(key.type, object));
        }
        return true;
    }

    /// Returns whether the watch has yet to show this version. Otherwise the store has it, or knows better.
    bool on_reply(const object_ptr& object) {
        const bool ahead = is_older(version_, object->metadata.resource_version) &&
                           contains_all(object->metadata.labels, required_labels());
        if (ahead) put_if_newer(object);
        return ahead;
    }

    /// For a collection that can no longer be read.
    void clear() {
        for (const object_key& key : store_.keys_in(collection_)) store_.erase(key);
    }

    /// The server has said that the object with this UID no longer exists.
    void on_gone(const object_key& key, const std::string& uid) {
        const api_object* held = store_.find(key);
        if (!held || held->metadata.uid != uid) return;
        removed_uids_.insert(uid);
        store_.erase(key);
    }

private:
    object_key key_of(const api_object& object) const { return object.key_as(collection_.type); }

    void drop_unlisted(const listing& listed) {
        std::set<object_key> keys;
        std::set<std::string> still_listed;
        listed.for_each([&](const object_ptr& object) {
            if (store_.has(key_of(*object))) keys.insert(key_of(*object));
            if (removed_uids_.contains(object->metadata.uid)) still_listed.insert(object->metadata.uid);
        });
        removed_uids_ = std::move(still_listed);
        for (const object_key& key : store_.keys_in(collection_)) {
            if (!keys.contains(key) && !is_older(listed.version, version_of(key))) store_.erase(key);
        }
    }

    std::string version_of(const object_key& key) const {
        const object_ptr held = store_.peek(key);
        return held ? held->metadata.resource_version : std::string();
    }

    bool is_news(const object_key& key, const std::string& uid, const std::string& version) const {
        return !removed_uids_.contains(uid) && is_older(version_of(key), version);
    }

    void put_if_newer(const object_ptr& object) {
        const object_key key = key_of(*object);
        if (is_news(key, object->metadata.uid, object->metadata.resource_version)) store_.put(key, object);
    }

    store& store_;
    object_key collection_;
    std::string version_;
    /// Objects that we know to be gone, while the watch has older events for them still to deliver.
    std::set<std::string> removed_uids_;
};

}  // namespace sandboxclaim
