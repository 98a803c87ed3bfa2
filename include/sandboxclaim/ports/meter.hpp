#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

enum class metric : std::uint8_t {
    acquire_time,
    queue_wait,
    calls,
    syncs,
    cluster_requests,
    volume_used,
    volume_capacity,
    outdated_definition,
    /// These come from `engine::report`.
    claims,
    queue_depth,
    spares,
    watch_age,
    leader,
    draining,
    /// These come from the egress proxy.
    proxy_decisions,
    proxy_connections,
    proxy_buffered,
};

enum class metric_type : std::uint8_t { histogram, counter, gauge, snapshot };

struct metric_info {
    metric_type type;
    std::string_view name;
    std::string_view help;
};

/// In the order of `metric`.
inline constexpr auto metric_table = std::to_array<metric_info>({
    {metric_type::histogram, "acquire_seconds", "From an acquire's arrival to its sandbox."},
    {metric_type::histogram, "queue_wait_seconds", "From a queued claim's creation to its slot."},
    {metric_type::counter, "calls_total", "Calls of the Sandbox API that were answered."},
    {metric_type::counter, "syncs_total", "Promotions, asked for or not."},
    {metric_type::counter, "cluster_requests_total", "Requests to the API server, watches apart."},
    {metric_type::gauge, "volume_used_bytes", "Of a content volume's file system, at its last promotion or sweep."},
    {metric_type::gauge, "volume_capacity_bytes", "What is used and what is left, together."},
    {metric_type::gauge, "crd_outdated", "1 if a CRD lacked fields that the daemon uses when it was last read."},
    {metric_type::snapshot, "claims", "Claims, as the leader sees them."},
    {metric_type::snapshot, "queue_depth", "Claims that wait for a slot, as the leader sees them."},
    {metric_type::snapshot, "spares", "Unclaimed spares, as the leader sees them."},
    {metric_type::snapshot, "watch_age_seconds", "Since the API server last showed that a watch was alive."},
    {metric_type::snapshot, "leader", "1 on the replica that admits."},
    {metric_type::snapshot, "draining", "1 during a drain."},
    {metric_type::counter, "proxy_decisions_total", "What the egress proxy allowed, refused or cut off."},
    {metric_type::snapshot, "proxy_connections", "Clients of the egress proxy."},
    {metric_type::snapshot, "proxy_buffered_bytes", "Held or reserved for those clients, in the kernel too."},
});

/// It borrows its labels for the length of the call.
struct measurement {
    metric what{};
    double value{};
    std::vector<std::pair<std::string_view, std::string_view>> labels{};
};

using meter_sink = std::function<void(const measurement&)>;

}  // namespace sandboxclaim
