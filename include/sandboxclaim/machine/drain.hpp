#pragma once

#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/lease.hpp>

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

/// An uninstall removes the drain's Lease while the replicas still run, and they must start nothing in that time.
inline constexpr duration drain_afterlife = std::chrono::minutes(1);

inline bool is_cancelled(const api_object& drain) {
    return drain.metadata.annotations.contains(annotation::cancelled);
}

/// In turn, these end a drain at once.
inline std::array<cluster_request, 2> cancellation_of(const object_key& drain) {
    const object_meta mark{.annotations = {{annotation::cancelled, "true"}}};
    return {{{verb::patch, drain, {{"metadata", encode(mark)}}}, {verb::remove, drain}}};
}

/// The note, on the drain's Lease, of a claim that has settled with its work anywhere but at its target's HEAD.
inline std::optional<cluster_request> note_unpromoted(const object_key& drain, const sandbox_claim& settled) {
    const condition* how = find_condition(settled.status.conditions, condition_type::settled);
    const bool kept = settled.has(condition_type::settled, condition_reason::work_kept);
    if (!kept && settled.status.sync_error.empty()) return std::nullopt;
    const std::string claim = to_string(settled.key());
    const object_meta note{
        .annotations = {{fmt::format("{}{}", annotation::unpromoted, fingerprint(claim)),
                         abridge(claim + ": " + (kept ? how->message : settled.status.sync_error), 400)}}};
    return cluster_request{verb::patch, drain, {{"metadata", encode(note)}}};
}

inline std::vector<std::string> unpromoted_in(const api_object& drain) {
    std::vector<std::string> notes;
    for (const auto& [key, note] : drain.metadata.annotations) {
        if (key.starts_with(annotation::unpromoted)) notes.push_back(note);
    }
    return notes;
}

/// Tells from a series of looks at the cluster when a drain is over.
class drain_watch {
public:
    /// `workloads` are the daemon's Deployments and pods.
    bool is_over(std::size_t claims, std::size_t workloads, instant now) {
        no_claims_since_ = claims > 0 ? never : std::min(no_claims_since_, now);
        empty_since_ = claims + workloads > 0 ? never : std::min(empty_since_, now);
        return empty_since_ <= now - quiet || no_claims_since_ <= now - longest_tidying;
    }

private:
    /// A replica that has yet to see the drain may still create a claim.
    static constexpr duration quiet = std::chrono::seconds(3);
    /// Longer than a change of leader. With no daemon, what is left holds no work and must not hold up an uninstall.
    static constexpr duration longest_tidying = std::chrono::seconds(30);

    instant no_claims_since_ = never;
    instant empty_since_ = never;
};

}  // namespace sandboxclaim
