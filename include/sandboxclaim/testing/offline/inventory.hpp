#pragma once

#include <sandboxclaim/testing/offline/admission.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

struct given_object {
    object_key key{};
    /// As the API server would store it, without the metadata that ties it to one cluster.
    json::object stored{};
    object_ptr decoded{};
    /// Null for one that stands in for an object that was not given.
    const document* source{};
    /// The API server would take it.
    bool admitted = true;

    template <class T>
    const T& as() const {
        return static_cast<const T&>(*decoded);
    }

    finding at(field_fault fault) const {
        const std::string named = to_string(key.name.empty() ? object_key{key.type} : key);
        return place(*source, printable(abridge(named, 2 * max_name_length)), std::move(fault));
    }
};

using given_ptr = std::shared_ptr<const given_object>;

inline given_ptr make_given(const object_key& key, json::object object, const document* source = nullptr,
                            bool admitted = true) {
    const object_meta written = testing::metadata_of(object);
    object["metadata"] = encode(object_meta{
        .name = key.name, .namespace_ = key.namespace_, .labels = written.labels, .annotations = written.annotations});
    object_ptr decoded = decode_object(key.type, object);
    return std::make_shared<given_object>(given_object{key, std::move(object), std::move(decoded), source, admitted});
}

/// The objects of some files, indexed, with what the API server would say of each.
class inventory {
public:
    /// `default_namespace` is for objects that name none.
    inventory(schema_source schemas, std::string default_namespace)
        : schemas_(std::move(schemas)), default_namespace_(std::move(default_namespace)) {}

    void add(document read) {
        if (read.content.is_null() || add_items(read)) return;
        if (const auto type = kind_of(read.content)) {
            add_object(*type, documents_.emplace_back(std::move(read)));
        } else if (auto fault = kind_fault(read.content)) {
            findings_.push_back(place(read, {}, std::move(*fault)));
        } else {
            ++others_;
        }
    }

    /// In the order given.
    const std::vector<given_ptr>& all() const { return in_order_; }
    const std::vector<finding>& findings() const { return findings_; }
    const schema_source& schemas() const { return schemas_; }
    const std::string& default_namespace() const { return default_namespace_; }
    std::size_t own_count() const { return own_; }
    std::size_t other_count() const { return others_; }

    given_ptr find(const object_key& key) const {
        const auto found = by_key_.find(key);
        return found == by_key_.end() ? nullptr : found->second;
    }

    /// The first `most` of a kind, in one namespace or, with none, in all.
    std::vector<given_ptr> of_kind(resource type, const std::string& namespace_ = {},
                                   std::size_t most = std::numeric_limits<std::size_t>::max()) const {
        std::vector<given_ptr> found;
        for (auto at = by_key_.lower_bound({type, namespace_}); at != by_key_.end() && found.size() < most; ++at) {
            if (at->first.type != type || (!namespace_.empty() && at->first.namespace_ != namespace_)) break;
            found.push_back(at->second);
        }
        return found;
    }

    bool has_any(resource type) const { return !of_kind(type, {}, 1).empty(); }

    /// The first Workspace that names the namespace, or null.
    given_ptr owner_of(const std::string& namespace_) const {
        const auto found = owners_.find(namespace_);
        return found == owners_.end() ? nullptr : found->second;
    }

    /// Other people's NetworkPolicies that select a pod.
    std::vector<given_ptr> policies_on(const std::string& namespace_, string_map labels) const {
        std::vector<given_ptr> found;
        labels.try_emplace("");
        for (const auto& [name, value] : labels) {
            for (auto [at, end] = policies_.equal_range({namespace_, name, value}); at != end; ++at) {
                if (at->second->as<k8s::network_policy>().spec.pod_selector.matches(labels))
                    found.push_back(at->second);
            }
        }
        return found;
    }

private:
    /// Whether it is a list. As in kubectl, its `items` make it one, whatever its kind.
    bool add_items(document& list) {
        if (!list.content.is_object()) return false;
        const auto [items, position] = part_of(list.content, "items");
        if (!items || !items->is_array()) {
            if (text_in(list.content, "kind") != "List") return false;
            if (!items || !items->is_null()) findings_.push_back(place(list, {}, {{"items"}, "must be a list"}));
            return true;
        }
        json::array& contents = list.content.get_object().at("items").get_array();
        list.lines.parts.resize(list.content.get_object().size());
        std::vector<outline>& lines = list.lines.parts[position].parts;
        lines.resize(contents.size());
        for (std::size_t at = 0; at < contents.size(); ++at)
            add({list.file, std::move(contents[at]), std::move(lines[at])});
        return true;
    }

    void add_object(resource type, const document& source) {
        json::value object = source.content;
        const object_key key = settle_key(type, object.get_object(), default_namespace_, documents_.size());
        std::vector<field_fault> faults = admit(type, object, schemas_);
        const bool admitted = !std::ranges::contains(faults, objector::api_server, &field_fault::by);
        const given_ptr made = make_given(key, std::move(object.get_object()), &source, admitted);
        if (!is_ours(type)) {
            ++others_;
            // What the daemon makes, it makes again.
            if (admitted && !is_managed(*made->decoded) && !find(key)) index(made);
            return;
        }
        ++own_;
        for (field_fault& fault : repeated_keys(source)) faults.push_back(std::move(fault));
        if (const given_ptr earlier = key.name.empty() ? nullptr : find(key)) {
            const finding first = earlier->at({{"metadata", "name"}});
            faults.push_back(
                {{"metadata", "name"},
                 fmt::format("is also given at {}:{}, and one would replace the other", first.file, first.line),
                 objector::spelling});
        } else {
            index(made);
        }
        for (field_fault& fault : faults) findings_.push_back(made->at(std::move(fault)));
    }

    void index(const given_ptr& made) {
        by_key_.emplace(made->key, made);
        in_order_.push_back(made);
        if (made->key.type == resource::workspace)
            owners_.emplace(made->as<team_workspace>().spec.namespace_.name, made);
        if (made->key.type != resource::network_policy) return;
        // Any one of the labels that it asks for will do to find it by.
        const string_map& wanted = made->as<k8s::network_policy>().spec.pod_selector.match_labels;
        const auto [name, value] = wanted.empty() ? string_map::value_type() : *wanted.begin();
        policies_.emplace(std::tuple(made->key.namespace_, name, value), made);
    }

    schema_source schemas_;
    std::string default_namespace_;
    std::deque<document> documents_;
    std::vector<given_ptr> in_order_;
    std::map<object_key, given_ptr> by_key_;
    map_of<given_ptr> owners_;
    std::multimap<std::tuple<std::string, std::string, std::string>, given_ptr> policies_;
    std::vector<finding> findings_;
    std::size_t own_ = 0;
    std::size_t others_ = 0;
};

}  // namespace sandboxclaim::offline
