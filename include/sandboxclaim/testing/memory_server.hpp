#pragma once

#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/testing/json_tools.hpp>
#include <sandboxclaim/testing/virtual_clock.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::testing {

/// Whom the server takes every client for.
inline constexpr const char* daemon_user = "system:serviceaccount:sandboxclaim-system:sandboxclaim";

/// One stored write. An empty object means that there was none, or that there is none now.
struct change {
    object_key key;
    std::uint64_t version{};
    json::object before;
    json::object after;
};

/// Whether an object is in a collection, under a selector of the form `key=value`.
inline bool is_selected(const object_key& key, const json::object& object, const object_key& collection,
                        std::string_view selector) {
    if (object.empty() || key.type != collection.type) return false;
    if (!collection.namespace_.empty() && key.namespace_ != collection.namespace_) return false;
    if (selector.empty()) return true;
    const std::size_t split = selector.find('=');
    const json::value* labels = object.at("metadata").get_object().if_contains("labels");
    const json::value* found = labels ? labels->get_object().if_contains(selector.substr(0, split)) : nullptr;
    return found && found->get_string() == selector.substr(split + 1);
}

/// The API server's storage rules: versions, preconditions, status, generations and finalizers. It checks no schema.
class memory_server {
public:
    explicit memory_server(const clock_port& clock) : clock_(clock) {}

    cluster_reply handle(const cluster_request& request) {
        if (request.action == verb::list) return list(request);
        if (request.key.type == resource::self_review)
            return {outcome::ok, encode(self_review{{{daemon_user}}}).as_object()};
        if (request.action == verb::create) {
            return request.key.type == resource::token_review ? review(request.body) : create(request);
        }
        const auto found = objects_.find(request.key);
        if (found == objects_.end()) return {outcome::not_found, {}, to_string(request.key) + " not found"};
        if (request.action == verb::get) return {outcome::ok, found->second};
        if (request.action == verb::patch) {
            json::object merged = found->second;
            merge_patch(merged, request.body);
            return update({verb::update, request.key, std::move(merged)}, found->second);
        }
        return request.action == verb::remove ? remove(request, found->second) : update(request, found->second);
    }

    /// Creates an object or merges into it, status included, as an administrator could.
    void apply(const json::object& patch) {
        const object_key key = key_of(patch);
        if (!objects_.contains(key)) create({verb::create, key, patch});
        json::object merged = objects_.at(key);
        merge_patch(merged, patch);
        if (handle({verb::update, key, merged}).result != outcome::ok || !objects_.contains(key)) return;
        object_in(merged, "metadata")["resourceVersion"] = value_in(objects_.at(key), "/metadata/resourceVersion");
        handle({verb::update_status, key, merged});
    }

    /// A token that reviews as this ServiceAccount's, for the Sandbox API.
    std::string issue_token(const service_account& account) {
        std::string token = fmt::format("token-of-{}-{}", account.namespace_, account.name);
        accounts_[token] = account;
        return token;
    }

    void revoke_token(const std::string& token) { accounts_.erase(token); }

    /// Called after each stored write. The listener must not write from inside the call.
    void on_change(std::function<void(const change&)> listener) { listeners_.push_back(std::move(listener)); }

    /// A watch from any version so far gets 410, and so does a list that is under way.
    void compact() {
        compacted_ = version_;
        history_.clear();
        later_pages_.clear();
    }

    bool remembers(std::uint64_t version) const { return version >= compacted_; }

    std::span<const change> changes_since(std::uint64_t version) const {
        return {std::ranges::upper_bound(history_, version, {}, &change::version), history_.end()};
    }

    const std::map<object_key, json::object>& objects() const { return objects_; }
    int incarnations_of(const object_key& key) const { return incarnations_.contains(key) ? incarnations_.at(key) : 0; }
    std::uint64_t version() const { return version_; }

    /// Every object of a kind, typed, in order of namespace and name.
    template <class T>
    std::vector<T> all(resource type) const {
        std::vector<T> found;
        for (auto at = objects_.lower_bound({type}); at != objects_.end() && at->first.type == type; ++at) {
            found.push_back(decode<T>(at->second));
        }
        return found;
    }

private:
    /// Every page is of the moment of the first.
    cluster_reply list(const cluster_request& request) {
        if (!request.continue_token.empty()) {
            const auto page = later_pages_.find(request.continue_token);
            if (page == later_pages_.end()) return {outcome::expired, {}, "the continue token is too old"};
            return {outcome::ok, page->second};
        }
        std::vector<json::array> pages(1);
        for (auto at = objects_.lower_bound(request.key); at != objects_.end() && at->first.type == request.key.type;
             ++at) {
            if (!is_selected(at->first, at->second, request.key, request.label_selector)) continue;
            if (std::ssize(pages.back()) == list_page_size) pages.emplace_back();
            pages.back().emplace_back(at->second);
        }
        std::string token;
        while (true) {
            json::object page{{"metadata", encode(page_metadata{std::to_string(version_), token})}};
            page["items"] = std::move(pages.back());
            pages.pop_back();
            if (pages.empty()) return {outcome::ok, std::move(page)};
            token = fmt::format("page-{}", ++pages_made_);
            later_pages_[token] = std::move(page);
        }
    }

    cluster_reply review(const json::object& request) const {
        const auto found = accounts_.find(std::string(value_in(request, "/spec/token").as_string()));
        token_review answer;
        if (found != accounts_.end() && value_in(request, "/spec/audiences") == json::array{api_audience}) {
            answer.status = {
                true,
                {std::string(api_audience)},
                {fmt::format("system:serviceaccount:{}:{}", found->second.namespace_, found->second.name)}};
        }
        return {outcome::ok, encode(answer).as_object()};
    }

    cluster_reply create(const cluster_request& request) {
        json::object object = request.body;
        object_meta meta = metadata_of(object);
        if (meta.name.empty()) meta.name = fmt::format("{}{:05}", meta.generate_name, ++names_made_[request.key.type]);
        const object_key key{request.key.type, request.key.namespace_, meta.name};
        if (objects_.contains(key)) return {outcome::already_exists, {}, to_string(key) + " already exists"};

        meta.uid = fmt::format("uid-{}-{}", meta.name, ++incarnations_[key]);
        if (key.type != resource::claim) meta.uid += fmt::format("-{}", info_of(key.type).plural);
        meta.generation = 1;
        meta.creation_timestamp = clock_.now();
        object["metadata"] = encode(meta);
        object.erase("status");
        if (key.type == resource::service && value_in(object, "/spec/clusterIP").is_null()) {
            ++addresses_made_;
            object_in(object, "spec")["clusterIP"] =
                fmt::format("10.96.{}.{}", addresses_made_ / 256, addresses_made_ % 256);
        }
        return store(key, std::move(object));
    }

    static bool outdated(const json::value& guard, const json::object& stored) {
        const auto differs = [&](std::string_view field) {
            const json::value* wanted = guard.is_object() ? guard.get_object().if_contains(field) : nullptr;
            return wanted && *wanted != stored.at("metadata").at(field);
        };
        return differs("uid") || differs("resourceVersion");
    }

    cluster_reply update(const cluster_request& request, const json::object& stored) {
        if (outdated(request.body.at("metadata"), stored))
            return {outcome::conflict, {}, "the object has been modified"};
        if (info_of(request.key.type).api_version == own_api_version &&
            !request.body.at("metadata").as_object().contains("resourceVersion")) {
            return {outcome::rejected, {}, "metadata.resourceVersion must be specified for an update"};
        }
        const bool status_only = request.action == verb::update_status;
        json::object next = status_only ? stored : request.body;
        next["status"] = value_in(status_only ? request.body : stored, "/status");
        if (next["status"].is_null()) next.erase("status");

        object_meta meta = metadata_of(stored);
        const object_meta asked = metadata_of(next);
        const auto is_new = [&](const std::string& finalizer) {
            return !std::ranges::contains(meta.finalizers, finalizer);
        };
        if (meta.deletion_timestamp && std::ranges::any_of(asked.finalizers, is_new)) {
            return {outcome::rejected, {}, "no new finalizers can be added if the object is being deleted"};
        }
        const bool rolls = request.key.type == resource::deployment && asked.annotations != meta.annotations;
        const json::value* spec = next.if_contains("spec");
        if (rolls || (spec && (!stored.contains("spec") || *spec != stored.at("spec"))))
            meta.generation = meta.generation.value_or(0) + 1;
        meta.labels = asked.labels;
        meta.annotations = asked.annotations;
        meta.finalizers = asked.finalizers;
        meta.owner_references = asked.owner_references;
        next["metadata"] = encode(meta);

        if (next == stored) return {outcome::ok, stored};
        if (meta.deletion_timestamp && meta.finalizers.empty()) return erase(request.key, std::move(next));
        return store(request.key, std::move(next));
    }

    cluster_reply remove(const cluster_request& request, const json::object& stored) {
        if (outdated(value_in(request.body, "/preconditions"), stored))
            return {outcome::conflict, {}, "precondition failed"};
        const object_meta meta = metadata_of(stored);
        if (meta.finalizers.empty()) return erase(request.key, stored);
        if (meta.deletion_timestamp) return {outcome::ok, stored};
        json::object next = stored;
        object_in(next, "metadata")["deletionTimestamp"] = encode(clock_.now());
        object_in(next, "metadata")["generation"] = meta.generation.value_or(0) + 1;
        return store(request.key, std::move(next));
    }

    cluster_reply store(const object_key& key, json::object next) {
        object_in(next, "metadata")["resourceVersion"] = std::to_string(++version_);
        announce({key, version_, std::exchange(objects_[key], next), next});
        return {outcome::ok, std::move(next)};
    }

    cluster_reply erase(const object_key& key, json::object last) {
        announce({key, ++version_, std::move(objects_.extract(key).mapped()), {}});
        return {outcome::ok, std::move(last)};
    }

    void announce(change made) {
        history_.push_back(std::move(made));
        for (const auto& listener : listeners_) listener(history_.back());
    }

    const clock_port& clock_;
    std::map<object_key, json::object> objects_;
    std::map<std::string, service_account> accounts_;
    std::vector<std::function<void(const change&)>> listeners_;
    std::map<resource, int> names_made_;
    std::map<object_key, int> incarnations_;
    std::vector<change> history_;
    /// By continue token.
    std::map<std::string, json::object> later_pages_;
    std::uint64_t version_ = 1;
    std::uint64_t compacted_ = 0;
    int pages_made_ = 0;
    int addresses_made_ = 0;
};

}  // namespace sandboxclaim::testing
