#pragma once

#include <sandboxclaim/engine/store.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/policy/spares.hpp>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace sandboxclaim {

enum class spare_state : std::uint8_t {
    /// These have no claim, and count against the ceiling.
    unbuilt,
    starting,
    ready,
    /// An acquire of this process is creating its claim.
    reserved,
    retiring,
    /// These have one. Once it is bound, the objects wait their turn to become its own.
    taken,
    bound,
    adopting,
};

/// Every sandbox that a runtime owns some part of, by the key of the claim that it is for.
class spare_index {
public:
    struct spare {
        object_key runtime{};
        std::string runtime_uid{};
        spare_mark mark{};
        spare_state state{};
        /// The UID of the first claim that had its name. No other may ever have it.
        std::string taken_by{};
        /// Decided on, and its policy has not been seen yet.
        bool planned{};
        bool retiring{};
        bool reserved{};
        bool may_adopt{};
    };

    /// Told of each spare whose state has changed, and of its runtime.
    using listener = std::function<void(const object_key& claim, const object_key& runtime)>;

    spare_index(const store& objects, listener on_change) : store_(objects), on_change_(std::move(on_change)) {}

    void on_change(const object_key& key, const api_object* before, const api_object* after) {
        const auto claim = claim_concerned(key, after ? *after : *before);
        if (!claim) return;
        if (const owner_reference* owner = after && key.type != resource::claim ? spare_owner(*after) : nullptr) {
            add(*claim, {{resource::runtime, key.namespace_, owner->name}, owner->uid, mark_of(*after)});
        }
        update(*claim, [](spare& /*as_it_is*/) {});
    }

    const spare* find(const object_key& claim) const {
        const auto found = spares_.find(claim);
        return found == spares_.end() ? nullptr : &found->second;
    }

    /// The names of a runtime's spares, by state and revision.
    using shelves = std::map<std::pair<spare_state, std::string>, std::set<std::string>>;

    const shelves& shelves_of(const object_key& runtime) const {
        static const shelves none;
        const auto found = stocks_.find(runtime);
        return found == stocks_.end() ? none : found->second;
    }

    /// How many are in a state from `first` to `last`: of one revision, or with none, of all.
    int count(const object_key& runtime, spare_state first, spare_state last, std::string_view revision = {}) const {
        std::size_t total = 0;
        for (const auto& [shelf, names] : shelves_of(runtime)) {
            if (shelf.first >= first && shelf.first <= last && (revision.empty() || shelf.second == revision))
                total += names.size();
        }
        return static_cast<int>(total);
    }

    int unclaimed(const object_key& runtime) const {
        return count(runtime, spare_state::unbuilt, spare_state::retiring);
    }

    /// The first from `from` on, going round.
    std::optional<object_key> any(const object_key& runtime, spare_state state, const std::string& revision,
                                  const std::string& from = {}) const {
        const shelves& stock = shelves_of(runtime);
        const auto shelf = stock.find({state, revision});
        if (shelf == stock.end()) return std::nullopt;
        const auto name = shelf->second.lower_bound(from);
        return object_key{resource::claim, runtime.namespace_,
                          name == shelf->second.end() ? *shelf->second.begin() : *name};
    }

    void plan(const object_key& claim, spare planned) {
        planned.planned = true;
        add(claim, planned);
    }

    /// Changes a spare's flags, if it exists, and works its state out again.
    template <class Change>
    void update(const object_key& claim, Change change) {
        const auto found = spares_.find(claim);
        if (found == spares_.end()) return;
        spare& one = found->second;
        change(one);
        const auto state = state_of(claim, one);
        if (state == one.state) return;
        const object_key runtime = one.runtime;
        unshelve(claim, one);
        if (state) {
            one.state = *state;
            shelve(claim, one);
        } else {
            spares_.erase(found);
        }
        on_change_(claim, runtime);
    }

    std::vector<object_key> runtimes() const {
        std::vector<object_key> found;
        found.reserve(stocks_.size());
        for (const auto& [runtime, stock] : stocks_) found.push_back(runtime);
        return found;
    }

    std::vector<object_key> keys() const {
        std::vector<object_key> found;
        found.reserve(spares_.size());
        for (const auto& [claim, one] : spares_) found.push_back(claim);
        return found;
    }

private:
    static std::optional<object_key> claim_concerned(const object_key& key, const api_object& object) {
        if (key.type == resource::claim) return key;
        const bool is_part = key.type == resource::pod || key.type == resource::deployment ||
                             key.type == resource::sandbox || key.type == resource::service ||
                             key.type == resource::network_policy;
        if (!is_part) return std::nullopt;
        const std::string_view name =
            claim_of_sandbox(key.name).value_or(value_at(object.metadata.labels, label::claim));
        return name.empty() ? std::nullopt
                            : std::optional(object_key{resource::claim, key.namespace_, std::string(name)});
    }

    void add(const object_key& claim, const spare& made) {
        const auto [at, added] = spares_.try_emplace(claim, made);
        if (!added) return;
        shelve(claim, at->second);
        on_change_(claim, object_key(at->second.runtime));
    }

    void shelve(const object_key& claim, const spare& one) {
        stocks_[one.runtime][{one.state, one.mark.revision}].insert(claim.name);
    }

    void unshelve(const object_key& claim, const spare& one) {
        const auto stock = stocks_.find(one.runtime);
        const auto shelf = stock->second.find({one.state, one.mark.revision});
        shelf->second.erase(claim.name);
        if (shelf->second.empty()) stock->second.erase(shelf);
        if (stock->second.empty()) stocks_.erase(stock);
    }

    /// Nothing once the runtime owns no part of it.
    std::optional<spare_state> state_of(const object_key& key, spare& one) const {
        sandbox_claim named;
        named.metadata = {.name = key.name, .namespace_ = key.namespace_};
        named.spec.sandbox_id = one.mark.sandbox_id;
        const sandbox_objects objects = find_sandbox(store_, named);
        const auto is_owned = [](const api_object* object) {
            return object && !object->deleting() && spare_owner(*object);
        };
        const bool has_policy = is_owned(objects.policy) && mark_of(*objects.policy) == one.mark;
        one.planned = one.planned && !has_policy && !one.retiring;
        if (!one.planned && std::ranges::none_of(objects.named(), is_owned, &sandbox_objects::part::second))
            return std::nullopt;

        const auto* claim = store_.find<sandbox_claim>(key);
        if (claim && one.taken_by.empty()) one.taken_by = claim->metadata.uid;
        if (claim && claim->sandbox_id() == one.mark.sandbox_id && claim->metadata.uid == one.taken_by) {
            if (!claim->live() || !claim->ever_bound()) return spare_state::taken;
            return one.may_adopt ? spare_state::adopting : spare_state::bound;
        }
        if (one.retiring || !one.taken_by.empty() || !(has_policy || one.planned)) return spare_state::retiring;
        if (!objects.workload().second || !objects.service) return spare_state::unbuilt;
        if (!is_serving(named, objects)) return spare_state::starting;
        return one.reserved ? spare_state::reserved : spare_state::ready;
    }

    const store& store_;
    listener on_change_;
    std::map<object_key, spare> spares_;
    std::map<object_key, shelves> stocks_;
};

}  // namespace sandboxclaim
