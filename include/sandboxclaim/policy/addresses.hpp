#pragma once

#include <sandboxclaim/core/ip_address.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace sandboxclaim {

struct address_range {
    std::string_view cidr;
    std::string_view name;
};

/// What a proxy may not dial, and its NetworkPolicy leaves out.
inline constexpr auto special_ipv4_ranges = std::to_array<address_range>({
    {"0.0.0.0/8", "this network"},
    {"10.0.0.0/8", "private"},
    {"100.64.0.0/10", "shared address space"},
    {"127.0.0.0/8", "loopback"},
    // It looks public, but it is the virtual machine's own host.
    {"168.63.129.16/32", "Azure's host services"},
    {"169.254.0.0/16", "link-local"},
    {"172.16.0.0/12", "private"},
    {"192.0.0.0/24", "protocol assignments"},
    {"192.0.2.0/24", "documentation"},
    {"192.88.99.0/24", "6to4 relays"},
    {"192.168.0.0/16", "private"},
    {"198.18.0.0/15", "benchmarking"},
    {"198.51.100.0/24", "documentation"},
    {"203.0.113.0/24", "documentation"},
    {"224.0.0.0/4", "multicast"},
    {"240.0.0.0/4", "reserved"},
});

/// Loopback, link-local, unique local, multicast, IPv4-mapped and NAT64 addresses all lie outside it.
inline constexpr std::string_view global_ipv6_range = "2000::/3";

/// The exceptions inside `global_ipv6_range`.
inline constexpr auto special_ipv6_ranges = std::to_array<address_range>({
    {"2001::/23", "Teredo and protocol assignments"},
    {"2001:db8::/32", "documentation"},
    {"2002::/16", "6to4"},
    {"3ffe::/16", "reserved"},
    {"3fff::/20", "documentation"},
});

/// The name of the range that keeps `address` from being dialled. Nothing for a public address.
inline std::optional<std::string_view> special_range_of(const ip_address& address) {
    if (address.is_v6() && !address.is_in(global_ipv6_range)) return "not global unicast";
    using table = std::span<const address_range>;
    const table ranges = address.is_v6() ? table(special_ipv6_ranges) : table(special_ipv4_ranges);
    const auto found = std::ranges::find_if(ranges, [&](const auto& range) { return address.is_in(range.cidr); });
    return found == ranges.end() ? std::nullopt : std::optional(found->name);
}

}  // namespace sandboxclaim
