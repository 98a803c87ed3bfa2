#pragma once

#include <sandboxclaim/policy/addresses.hpp>
#include <sandboxclaim/policy/hosts.hpp>
#include <sandboxclaim/policy/proxy/request.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace sandboxclaim::proxy {

inline constexpr std::size_t max_dial_attempts = 4;

/// Addresses to dial, in order.
using route = std::vector<ip_address>;
/// Gives a name's addresses, the preferred first.
using resolver = std::function<decided<route>(const std::string& host)>;

/// The public ones of a host's addresses. The families take turns, since a pod may have no way out in one of them.
inline decided<route> choose_addresses(const std::string& host, const route& found) {
    if (found.empty()) return denial{outcome::look_up_failed, host + " has no address"};
    route usable;
    for (const ip_address& address : found) {
        if (!special_range_of(address) && !std::ranges::contains(usable, address)) usable.push_back(address);
    }
    if (usable.empty()) {
        return denial{outcome::address_refused, fmt::format("the address of {} is not public: {}", host,
                                                            special_range_of(found.front()).value_or(""))};
    }
    route chosen;
    for (bool wants_v6 = usable.front().is_v6(); !usable.empty() && chosen.size() < max_dial_attempts;
         wants_v6 = !wants_v6) {
        const auto next = std::ranges::find(usable, wants_v6, &ip_address::is_v6);
        if (next == usable.end()) continue;
        chosen.push_back(*next);
        usable.erase(next);
    }
    return chosen;
}

struct failed_dial {
    std::string address{};
    /// None until a dial has failed.
    std::error_code error{};

    /// All that a pod learns of an address in a family that it lacks.
    bool was_unreachable() const {
        return error == std::errc::network_unreachable || error == std::errc::host_unreachable ||
               error == std::errc::address_not_available || error == std::errc::address_family_not_supported;
    }
};

/// The first that says something of the server, or else the first.
inline failed_dial worth_reporting(const failed_dial& earlier, const failed_dial& later) {
    return !earlier.error || (earlier.was_unreachable() && !later.was_unreachable()) ? later : earlier;
}

/// Where the proxy may go. It does not change, so any thread may ask it.
class gate {
public:
    /// A listed host among `test_hosts` is dialled at the given address, unchecked. Being there lists nothing.
    gate(std::vector<host_rule> rules, std::map<std::string, ip_address> test_hosts, const suffix_port& suffixes)
        : rules_(std::move(rules)), test_hosts_(std::move(test_hosts)), suffixes_(&suffixes) {}

    /// Nothing if the answer takes a look-up.
    std::optional<decided<route>> route_at_once(const destination& to) const {
        const auto opens = [&](const host_rule& rule) { return rule.opens(to.host, to.port, *suffixes_); };
        if (std::ranges::none_of(rules_, opens)) return why_closed(to);
        const auto fixed = test_hosts_.find(to.host);
        if (fixed == test_hosts_.end()) return std::nullopt;
        return route{fixed->second};
    }

    /// Asks `look_up` once at most, and only about a destination that is listed.
    decided<route> route_to(const destination& to, const resolver& look_up) const {
        if (const auto known = route_at_once(to)) return *known;
        const auto found = look_up(to.host);
        return found ? choose_addresses(to.host, *found) : found;
    }

private:
    denial why_closed(const destination& to) const {
        if (looks_like_address(to.host)) {
            return {outcome::host_not_listed, to.host + " is an IP address; only listed host names can be reached"};
        }
        if (std::ranges::any_of(rules_, [&](const host_rule& rule) { return rule.covers(to.host, *suffixes_); })) {
            return {outcome::port_not_listed, fmt::format("{} is listed, but not with port {}", to.host, to.port)};
        }
        return {outcome::host_not_listed, to.host + " is not among the hosts that this sandbox may reach"};
    }

    std::vector<host_rule> rules_;
    std::map<std::string, ip_address> test_hosts_;
    const suffix_port* suffixes_;
};

}  // namespace sandboxclaim::proxy
