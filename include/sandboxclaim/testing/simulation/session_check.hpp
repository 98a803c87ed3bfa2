#pragma once

#include <sandboxclaim/testing/simulation/scene.hpp>

#include <array>
#include <map>
#include <set>
#include <string>

namespace sandboxclaim::testing {

/// Who enrols, and whom agents act for.
inline constexpr auto sample_users = std::to_array<const char*>({"first-user", "second-user"});

/// A grant is honoured once, a user's session reaches nobody else, and an enrolment completes only if it stored one.
class session_check {
public:
    explicit session_check(scene& world) : world_(world) {
        world.observers.emplace_back(
            [this](const object_key& key, const api_object* /*before*/, const api_object* after) {
                const auto* claim = key.type == resource::claim ? as<sandbox_claim>(after) : nullptr;
                if (claim && claim->is(claim_phase::completed) && !honoured_.contains(claim->metadata.uid))
                    world_.violate(key.name + " completed, and stored no session");
            });
    }

    void on_honoured(const grant& used) {
        if (!honoured_.insert(used.jti).second) world_.violate("grant " + used.jti + " was honoured twice");
    }

    /// The claim's pod has been given the session that `owner` stored. A shared one has no owner.
    void on_fetched(const std::string& claim_uid, const std::string& owner) {
        if (!owner.empty()) note(claim_uid, owner, owners_);
    }

    void on_acquired(const std::string& claim_uid, const std::string& user) { note(claim_uid, user, holders_); }

private:
    using users_by_claim = std::map<std::string, std::set<std::string>>;

    void note(const std::string& uid, const std::string& user, users_by_claim& into) {
        into[uid].insert(user);
        if (owners_[uid].empty() || holders_[uid].empty() ||
            (owners_[uid].size() == 1 && owners_[uid] == holders_[uid]))
            return;
        world_.violate(fmt::format("{} has the session of {}, and was handed to {}", uid,
                                   fmt::join(owners_[uid], " and "), fmt::join(holders_[uid], " and ")));
    }

    scene& world_;
    std::set<std::string> honoured_;
    users_by_claim owners_;
    users_by_claim holders_;
};

}  // namespace sandboxclaim::testing
