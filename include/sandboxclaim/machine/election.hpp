#pragma once

#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/lease.hpp>

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>
#include <utility>

namespace sandboxclaim {

inline constexpr duration lease_renewal_interval = std::chrono::seconds(2);
/// A leader stops this long after it sent its last good renewal.
inline constexpr duration lease_renew_deadline = std::chrono::seconds(10);
/// Others wait this long after they saw it, whatever the Lease has been edited to say. The difference is for writes
/// that are on their way.
inline constexpr std::chrono::seconds lease_duration{15};

/// Wins, keeps and gives up one Lease. It measures only lengths of time, so the replicas' clocks need not agree.
class election_machine {
public:
    election_machine(object_key lease, std::string identity) : key_(std::move(lease)), identity_(std::move(identity)) {}

    const object_key& key() const { return key_; }
    instant leads_until() const { return leads_until_; }
    void resign() { resigning_ = true; }
    bool has_resigned() const { return resigning_ && !may_hold_; }

    /// One that is not `fit` neither renews nor stands, so that a replica in better shape takes over.
    plan step(const k8s::lease* seen, bool fit, instant now) {
        note(seen, now);
        if (resigning_) return may_hold_ ? write(seen, {.holder_identity = ""}, now) : plan{};
        if (!fit) return {};
        const instant due = now < leads_until_ ? sent_at_ + lease_renewal_interval : free_at_;
        if (now < due) return {.wake_at = due};
        return write(seen, claim_on(seen, now), now);
    }

    void record(const cluster_reply& reply) {
        if (reply.result != outcome::ok || resigning_) return;
        sent_at_ = attempted_at_;
        leads_until_ = sent_at_ + lease_renew_deadline;
        won_uid_ = decode<api_object>(reply.body).metadata.uid;
    }

private:
    void note(const k8s::lease* seen, instant now) {
        may_hold_ = seen && seen->holder() == identity_;
        if (!may_hold_ || resigning_ || seen->metadata.uid != won_uid_) leads_until_ = instant::min();
        const std::string version = seen ? seen->metadata.resource_version : "";
        if (std::exchange(version_, version) == version) return;
        // Whoever held a Lease that was deleted may not know yet.
        if (seen) rival_term_ = may_hold_ || seen->holder().empty() ? duration::zero() : lease_duration;
        free_at_ = now + rival_term_;
    }

    k8s::lease_spec claim_on(const k8s::lease* seen, instant now) const {
        k8s::lease_spec spec{identity_, lease_duration.count(), {}, format_rfc3339_micro(now)};
        if (may_hold_) return spec;
        spec.acquire_time = spec.renew_time;
        const std::int32_t before = seen ? seen->spec.lease_transitions.value_or(0) : -1;
        spec.lease_transitions = before == std::numeric_limits<std::int32_t>::max() ? 0 : before + 1;
        return spec;
    }

    plan write(const k8s::lease* seen, const k8s::lease_spec& spec, instant now) {
        attempted_at_ = now;
        may_hold_ = true;
        object_meta metadata{.name = key_.name, .namespace_ = key_.namespace_};
        if (seen) metadata.resource_version = seen->metadata.resource_version;
        return {.actions = {cluster_request{seen ? verb::patch : verb::create, key_,
                                            manifest(resource::lease, metadata, encode(spec))}},
                .wake_at = now + lease_renewal_interval / 2};
    }

    object_key key_;
    std::string identity_;
    /// The Lease as last seen, how long its holder has after each change, and when that ends.
    std::string version_;
    duration rival_term_{};
    instant free_at_ = instant::min();
    /// When our last write left, and the last one that succeeded.
    instant attempted_at_;
    instant sent_at_;
    instant leads_until_ = instant::min();
    std::string won_uid_;
    bool may_hold_ = true;
    bool resigning_ = false;
};

}  // namespace sandboxclaim
