#pragma once

#include <sandboxclaim/testing/simulation/scene.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace sandboxclaim::testing {

/// A sole leader never admits past the ceiling that it has seen, out of turn, or twice for one handle.
class admission_check {
public:
    explicit admission_check(scene& world) : world_(world) {
        world.observers.emplace_back([this](const object_key& key, const api_object* before, const api_object* after) {
            if (key.type == resource::lease) on_lease(as<k8s::lease>(after));
            if (key.type == resource::claim && after) on_claim(as<sandbox_claim>(before), *as<sandbox_claim>(after));
            if (after && !before && key.type != resource::claim) on_new_object(key);
        });
    }

    void on_shown(const std::string& replica, resource type, const json::object& object) {
        knowledge& known = known_[replica];
        const json::object& metadata = object.at("metadata").get_object();
        if (type == resource::claim) {
            const std::string uid(metadata.at("uid").get_string());
            known.claims.try_emplace(uid, ++known.sightings);
            const json::value phase = value_in(object, "/status/phase");
            if (phase == "Pending" || phase == "Bound") known.holders.try_emplace(uid, known.sightings);
            return;
        }
        const auto runtime = decode<agent_runtime>(object);
        auto& ceilings = known.ceilings[runtime.key()];
        if (!ceilings.empty() && !is_older(ceilings.back().version, runtime.metadata.resource_version)) return;
        ceilings.push_back({++known.sightings, runtime.metadata.resource_version, runtime.spec.sandbox.max_concurrent});
    }

private:
    struct seen_ceiling {
        int sighting;
        std::string version;
        int slots;
    };

    /// What one process has been shown, numbered in order.
    struct knowledge {
        int sightings = 0;
        std::map<std::string, int> claims;
        std::map<std::string, int> holders;
        std::map<object_key, std::vector<seen_ceiling>> ceilings;
    };

    void on_lease(const k8s::lease* lease) {
        holder_ = lease ? lease->holder() : "";
        if (world_.writer.replica.empty()) contested_until_ = world_.clock.now() + lease_duration;
    }

    void on_claim(const sandbox_claim* before, const sandbox_claim& claim) {
        if (!before) ++claims_of_session_[session_of(claim)];
        if (!before || claim.spec.enrolment) return;
        if (!before->holds_slot() && claim.holds_slot() && !begun_.contains(claim.metadata.uid)) on_admitted(claim);
        if (before->status.phase != claim.status.phase) check_queued_has_no_pod(claim);
    }

    void on_new_object(const object_key& key) {
        const auto name = claim_of_sandbox(key.name);
        const auto* claim =
            name ? world_.truth.find<sandbox_claim>({resource::claim, key.namespace_, std::string(*name)}) : nullptr;
        if (!claim || claim->spec.enrolment || !claim->waits_for_slot()) return;
        if (has_begun(*claim, find_sandbox(world_.truth, *claim)) && begun_.insert(claim->metadata.uid).second)
            on_admitted(*claim);
        check_queued_has_no_pod(*claim);
    }

    bool is_sole_leaders_write() const { return world_.writer.in_term && world_.clock.now() >= contested_until_; }

    void check_queued_has_no_pod(const sandbox_claim& claim) {
        if (claim.is(claim_phase::queued) && is_sole_leaders_write() &&
            !admitted_in_contest_.contains(claim.metadata.uid) && has_begun(claim, find_sandbox(world_.truth, claim)))
            world_.violate(fmt::format("{} is Queued, and has a pod", claim.metadata.name));
    }

    bool has_slot(const sandbox_claim& claim) const {
        return claim.holds_slot() || (claim.live() && !claim.status.phase && begun_.contains(claim.metadata.uid));
    }

    void on_admitted(const sandbox_claim& claim) {
        const author& writer = world_.writer;
        if (!is_sole_leaders_write()) {
            admitted_in_contest_.insert(claim.metadata.uid);
        } else if (writer.replica != holder_) {
            world_.violate(
                fmt::format("{} took itself for the leader, and the Lease is {}'s", writer.replica, holder_));
        } else {
            judge(claim, known_[writer.replica]);
        }
    }

    static std::string session_of(const sandbox_claim& claim) {
        return topic::session(claim.runtime_key(), claim.spec.session_id);
    }

    /// The highest that it has seen while the claim waited.
    static int ceiling_for(const sandbox_claim& claim, knowledge& known) {
        int highest = 0;
        for (const seen_ceiling& one : known.ceilings[claim.runtime_key()]) {
            highest = one.sighting < known.claims[claim.metadata.uid] ? one.slots : std::max(highest, one.slots);
        }
        return highest;
    }

    /// Admissions are written side by side, so one that was decided first may be still to come.
    bool is_ahead(const sandbox_claim& other, const sandbox_claim& claim, const knowledge& known) const {
        const auto seen = known.claims.find(other.metadata.uid);
        return other.live() && !has_slot(other) &&
               other.metadata.creation_timestamp < claim.metadata.creation_timestamp &&
               claims_of_session_.at(session_of(other)) == 1 && seen != known.claims.end() &&
               seen->second < known.claims.at(claim.metadata.uid);
    }

    /// What another leader admitted counts from when this one has seen it.
    bool is_unknown_to(const knowledge& known, const sandbox_claim& other, const sandbox_claim& claim) const {
        const auto seen = known.holders.find(other.metadata.uid);
        return admitted_in_contest_.contains(other.metadata.uid) &&
               (seen == known.holders.end() || seen->second >= known.claims.at(claim.metadata.uid));
    }

    void judge(const sandbox_claim& claim, knowledge& known) {
        const int ceiling = ceiling_for(claim, known);
        int holders = 0;
        std::vector<std::string> ahead;
        for (const sandbox_claim* other : world_.all<sandbox_claim>(resource::claim)) {
            if (other->runtime_key() != claim.runtime_key() || is_unknown_to(known, *other, claim)) continue;
            if (is_ahead(*other, claim, known)) ahead.push_back(other->metadata.name);
            if (!has_slot(*other)) continue;
            ++holders;
            if (other != &claim && session_of(*other) == session_of(claim) && other->spec.handle == claim.spec.handle) {
                world_.violate(
                    fmt::format("{} was admitted for the handle of {}", claim.metadata.name, other->metadata.name));
            }
        }
        if (holders > ceiling) {
            world_.violate(fmt::format("{} was admitted past a ceiling of {}", claim.metadata.name, ceiling));
        } else if (holders + std::ssize(ahead) > ceiling) {
            world_.violate(fmt::format("{} took a slot that was due to {}", claim.metadata.name, ahead.front()));
        }
    }

    scene& world_;
    std::map<std::string, knowledge> known_;
    std::map<std::string, int> claims_of_session_;
    /// Claims whose objects showed a slot before their phase did.
    std::set<std::string> begun_;
    std::set<std::string> admitted_in_contest_;
    std::string holder_;
    /// Whoever edits the Lease can make two leaders.
    instant contested_until_;
};

}  // namespace sandboxclaim::testing
