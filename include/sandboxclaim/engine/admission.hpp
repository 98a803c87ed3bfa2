#pragma once

#include <sandboxclaim/engine/store.hpp>
#include <sandboxclaim/policy/limits.hpp>
#include <sandboxclaim/policy/runtime_checks.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Hands out each runtime's slots, oldest waiter first. A slot counts from the moment it is granted, so
/// admissions that the API server has not seen yet cannot overfill the ceiling.
class admission {
public:
    explicit admission(const store& objects) : store_(objects) {}

    void on_change(const sandbox_claim* before, const sandbox_claim* after) {
        std::optional<ticket> kept;
        bool granted = false;
        if (before && before->live()) {
            const bool same = after && after->metadata.uid == before->metadata.uid;
            granted = same && has_slot(*before);
            if (same) kept = tickets_.at(before->metadata.uid);
            leave(*before);
        }
        if (!after || !after->live()) return;
        const ticket& place = tickets_[after->metadata.uid] = kept.value_or(ticket_of(*after));
        line& queue = lines_[after->runtime_key()];
        (granted || after->holds_slot() ? queue.holders : queue.waiters).insert(place);
    }

    bool has_slot(const sandbox_claim& claim) const {
        return claim.live() && lines_.at(claim.runtime_key()).holders.contains(tickets_.at(claim.metadata.uid));
    }

    int holders(const object_key& runtime) const {
        const auto found = lines_.find(runtime);
        return found == lines_.end() ? 0 : static_cast<int>(found->second.holders.size());
    }

    std::optional<object_key> first_waiter(const object_key& runtime) const {
        const auto found = lines_.find(runtime);
        if (found == lines_.end() || found->second.waiters.empty()) return std::nullopt;
        return object_key{resource::claim, runtime.namespace_, found->second.waiters.begin()->name};
    }

    /// Keeps the live claims of a session, in order of precedence: those with a slot, then oldest first.
    std::vector<const sandbox_claim*> by_precedence(std::vector<const sandbox_claim*> session) const {
        std::erase_if(session, [](const sandbox_claim* claim) { return !claim->live(); });
        std::ranges::sort(session, {}, [this](const sandbox_claim* claim) {
            return std::tuple<bool, bool, const ticket&>(!claim->ever_bound(), !has_slot(*claim),
                                                         tickets_.at(claim->metadata.uid));
        });
        return session;
    }

    /// Fills the runtime's free slots, and returns the claims that got one. A waiter that its own session
    /// holds back does not block those behind it.
    std::vector<object_key> grant(const object_key& runtime_key) {
        const auto* runtime = store_.find<agent_runtime>(runtime_key);
        const auto found = lines_.find(runtime_key);
        if (found == lines_.end() || check_runtime(runtime_key, runtime)) return {};

        const sandbox_settings& limits = runtime->spec.sandbox;
        line& queue = found->second;
        std::vector<object_key> granted;
        std::set<std::string_view> weighed;
        std::set<const sandbox_claim*> eligible;
        for (auto at = queue.waiters.begin();
             at != queue.waiters.end() && std::ssize(queue.holders) < limits.max_concurrent;) {
            const auto& claim = *store_.find<sandbox_claim>({resource::claim, runtime_key.namespace_, at->name});
            // A grant changes the standing of nobody behind it, so each session is weighed once.
            if (weighed.insert(claim.spec.session_id).second) add_eligible(claim, limits, eligible);
            const auto waiter = at++;
            if (!eligible.contains(&claim)) continue;
            queue.holders.insert(queue.waiters.extract(waiter));
            granted.push_back(claim.key());
        }
        return granted;
    }

    /// Takes over the slots of the last leader's silent starts. The store must have been listed since it led.
    void count_silent_starts() {
        for (auto& [runtime, queue] : lines_) {
            for (auto at = queue.waiters.begin(); at != queue.waiters.end();) {
                const auto waiter = at++;
                const auto& claim = *store_.find<sandbox_claim>({resource::claim, runtime.namespace_, waiter->name});
                if (has_begun(claim, find_sandbox(store_, claim))) queue.holders.insert(queue.waiters.extract(waiter));
            }
        }
    }

    /// Forgets the slots that no claim's phase shows. They are the next leader's to count or give.
    void revoke_grants() {
        for (auto& [runtime, queue] : lines_) {
            for (auto at = queue.holders.begin(); at != queue.holders.end();) {
                const auto holder = at++;
                const object_ptr claim = store_.peek({resource::claim, runtime.namespace_, holder->name});
                if (as<sandbox_claim>(claim.get())->holds_slot()) continue;
                queue.waiters.insert(queue.holders.extract(holder));
            }
        }
    }

private:
    /// Creation times are whole seconds, so the resource version at first sight breaks ties.
    struct ticket {
        instant created;
        std::size_t version_digits{};
        std::string version;
        std::string name;

        auto operator<=>(const ticket&) const = default;
    };

    struct line {
        std::set<ticket> holders;
        std::set<ticket> waiters;
    };

    void add_eligible(const sandbox_claim& member, const sandbox_settings& limits,
                      std::set<const sandbox_claim*>& into) const {
        const auto session =
            by_precedence(store_.group<sandbox_claim>(topic::session(member.runtime_key(), member.spec.session_id)));
        const std::vector<session_standing> standings = standings_in(session, limits);
        for (std::size_t at = 0; at < session.size(); ++at) {
            if (standings[at].eligible()) into.insert(session[at]);
        }
    }

    static ticket ticket_of(const sandbox_claim& claim) {
        const object_meta& meta = claim.metadata;
        return {meta.creation_timestamp.value_or(instant()), meta.resource_version.size(), meta.resource_version,
                meta.name};
    }

    void leave(const sandbox_claim& claim) {
        const auto held = tickets_.extract(claim.metadata.uid);
        const auto queue = lines_.find(claim.runtime_key());
        queue->second.holders.erase(held.mapped());
        queue->second.waiters.erase(held.mapped());
        if (queue->second.holders.empty() && queue->second.waiters.empty()) lines_.erase(queue);
    }

    const store& store_;
    std::map<object_key, line> lines_;
    /// By UID, for every live claim.
    std::map<std::string, ticket> tickets_;
};

}  // namespace sandboxclaim
