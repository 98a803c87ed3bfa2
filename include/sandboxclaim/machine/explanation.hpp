#pragma once

#include <sandboxclaim/policy/enrolment.hpp>
#include <sandboxclaim/policy/lifetime.hpp>
#include <sandboxclaim/policy/remedies.hpp>
#include <sandboxclaim/policy/runtime_checks.hpp>
#include <sandboxclaim/render/network.hpp>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace sandboxclaim {

/// Empty if some pod may call the runtime's sandboxes.
inline std::string lack_of_clients(const agent_runtime& runtime, std::span<const api_object> pods) {
    const label_selector clients = client_selector_of(runtime);
    if (std::ranges::any_of(pods, [&](const api_object& pod) { return clients.matches(pod.metadata.labels); }))
        return {};
    return fmt::format("no pod matches {}, so nothing can reach the sandboxes of {}",
                       json::serialize(encode(runtime.spec.sandbox.client_selector.value_or(clients))),
                       to_string(runtime.key()));
}

struct claim_surroundings {
    sandbox_claim claim{};
    std::optional<agent_runtime> runtime{};
    /// Those of its namespace, as far as they may be read.
    std::vector<sandbox_claim> claims{};
    std::optional<std::vector<api_object>> pods{};
};

struct explanation {
    std::string claim{};
    std::string phase{};
    std::string reason{};
    /// Whole sentences.
    std::vector<std::string> why{};
    std::vector<std::string> changes{};
};
BOOST_DESCRIBE_STRUCT(explanation, (), (claim, phase, reason, why, changes))

namespace detail {

class explainer {
public:
    explainer(const claim_surroundings& seen, instant now)
        : seen_(seen), claim_(seen.claim), limits_(settings_of(seen.runtime ? &*seen.runtime : nullptr)), now_(now) {}

    explanation explain() && {
        told_.claim = claim_.metadata.namespace_ + "/" + claim_.metadata.name;
        if (claim_.deleting()) {
            deleting();
        } else if (claim_.status.phase) {
            in_phase(*claim_.status.phase);
        } else {
            told_.phase = "New";
            told_.why.emplace_back("No daemon has looked at it yet.");
            told_.changes.emplace_back("If that lasts, see with `sandboxclaim doctor` that one serves this namespace.");
        }
        work();
        return std::move(told_);
    }

private:
    std::string when(instant time) const {
        const auto left = std::chrono::ceil<std::chrono::seconds>(time - now_);
        return time > now_ ? "in " + format_go_duration(left) : "now";
    }

    void deleting() {
        told_.phase = "Deleting";
        told_.why.emplace_back(claim_.settling() ? "It waits for its pod to stop and its work to be promoted."
                                                 : "Its objects are being removed.");
        told_.changes.push_back(
            fmt::format("It goes once its finalizers do: {}. Ours needs a running daemon, and a few minutes at most.",
                        fmt::join(claim_.metadata.finalizers, ", ")));
    }

    void in_phase(claim_phase phase) {
        const condition ready = claim_.ready();
        told_.phase = name_of(phase);
        told_.reason = ready.reason;
        if (const remedy* known = remedy_for(ready.reason)) {
            told_.why.emplace_back(known->meaning);
            told_.changes.emplace_back(known->change);
        }
        if (phase != claim_phase::bound) told_.why.push_back("The daemon says: " + ready.message + ".");
        if (ready.reason == name_of(reason::ceiling_reached)) queue();
        if (phase == claim_phase::bound) reach();
        connections();
        if (claim_.spec.enrolment) {
            enrolment();
            return;
        }
        if (!claim_.live()) told_.changes.emplace_back("This claim stays as it is: the next acquire replaces it.");
        deadline();
    }

    void connections() {
        for (const connection_binding& binding : claim_.spec.connections)
            told_.why.push_back(fmt::format("Role {} has Connection {}.", binding.role, binding.name));
        if (!claim_.status.proxy_ip.empty() && claim_.live())
            told_.why.push_back(fmt::format("It reaches their hosts through {}, whose log has each decision.",
                                            to_string(claim_.proxy_key(resource::deployment))));
        for (const std::string_view type : {condition_type::personal_session, condition_type::test_hosts}) {
            if (const condition* found = find_condition(claim_.status.conditions, type))
                told_.why.push_back("Note that " + found->message + ".");
        }
    }

    void enrolment() {
        if (!claim_.status.view_address.empty())
            told_.why.push_back("Its view is at " + claim_.status.view_address + ".");
        if (!claim_.live()) {
            told_.changes.emplace_back("It is removed two minutes after it ended, or when the person begins again.");
            return;
        }
        if (claim_.is(claim_phase::bound)) told_.changes.clear();
        const instant end = claim_.status.expires_at.value_or(enrolment_times(claim_).start_by());
        told_.changes.push_back("It completes when the person has signed in. Left alone, it fails " + when(end) + ".");
    }

    void queue() {
        const auto age = [](const sandbox_claim& one) {
            return std::tie(one.metadata.creation_timestamp, one.metadata.name);
        };
        std::vector<std::string> holders;
        int ahead = 0;
        for (const sandbox_claim& other : seen_.claims) {
            if (other.runtime_key() != claim_.runtime_key()) continue;
            if (other.holds_slot()) holders.push_back(other.metadata.name + " of session " + other.spec.session_id);
            if (other.waits_for_slot() && age(other) < age(claim_)) ++ahead;
        }
        told_.why.push_back(fmt::format("It is number {} in the queue.", ahead + 1));
        if (!holders.empty())
            told_.why.push_back(abridge(fmt::format("The slots are held by {}.", fmt::join(holders, ", ")), 400));
    }

    void reach() {
        for (const auto& [port, address] : claim_.status.addresses)
            told_.why.push_back(fmt::format("Port {} is at {}.", port, address));
        const std::string lack = seen_.runtime && seen_.pods ? lack_of_clients(*seen_.runtime, *seen_.pods) : "";
        if (lack.empty()) return;
        told_.why.push_back("But " + lack + ".");
        told_.changes.emplace_back("Give the agent's pod those labels, or set the runtime's sandbox.clientSelector.");
    }

    void deadline() {
        const instant stale = stale_at(claim_.status, limits_);
        if (const auto& released = claim_.status.release_at; released && *released < stale) {
            told_.changes.push_back("It has been released, and goes " + when(*released) + " unless it is used again.");
        } else if (seen_.runtime && stale != never) {
            const bool fails = claim_.live() && !claim_.is(claim_phase::bound);
            told_.changes.push_back(fmt::format("Left alone, it {} {}.", fails ? "fails" : "is removed", when(stale)));
        }
    }

    void work() {
        const claim_status& status = claim_.status;
        if (!status.sync_error.empty()) {
            told_.why.push_back("Its last sync did not move HEAD: " + status.sync_error + ".");
            told_.changes.push_back(fmt::format("`sandboxclaim versions list -n {} {}` shows where its work is.",
                                                claim_.metadata.namespace_, claim_.spec.target_path));
        } else if (!status.last_synced_version.empty()) {
            told_.why.push_back(fmt::format("Its work was last promoted to {} as version {}.", claim_.spec.target_path,
                                            status.last_synced_version));
        }
    }

    const claim_surroundings& seen_;
    const sandbox_claim& claim_;
    const sandbox_settings& limits_;
    instant now_;
    explanation told_;
};

}  // namespace detail

inline explanation explain(const claim_surroundings& seen, instant now) {
    return detail::explainer(seen, now).explain();
}

}  // namespace sandboxclaim
