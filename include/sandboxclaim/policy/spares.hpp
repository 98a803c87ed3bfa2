#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// A spare is the finished set of objects for a claim that does not exist yet. It has that claim's name and sandbox id,
/// and belongs to its runtime until the claim has been bound.
namespace sandboxclaim {

/// What each object of a spare says of it.
struct spare_mark {
    std::string sandbox_id{};
    /// Which class it was made from, and how that class was then.
    std::string revision{};

    bool operator==(const spare_mark&) const = default;
    std::string text() const { return sandbox_id + "/" + revision; }
};

inline std::string revision_of(const sandbox_class& offered) {
    return fmt::format("{}/{}/{}", info_of(offered.key().type).kind, offered.metadata.name, offered.spec_hash);
}

inline std::optional<class_reference> class_of_revision(std::string_view revision) {
    const auto parts = segments_of(revision);
    if (parts.size() != 3) return std::nullopt;
    const bool shared = parts[0] == info_of(resource::cluster_sandbox_class).kind;
    return class_reference{std::string(parts[1]),
                           shared ? class_kind::cluster_sandbox_class : class_kind::sandbox_class};
}

/// The runtime that owns an object, if that object is a spare's.
inline const owner_reference* spare_owner(const api_object& object) {
    const std::vector<owner_reference>& owners = object.metadata.owner_references;
    const bool marked = !value_at(object.metadata.annotations, annotation::spare).empty();
    return marked && owners.size() == 1 && owners[0].kind == info_of(resource::runtime).kind ? owners.data() : nullptr;
}

inline spare_mark mark_of(const api_object& object) {
    std::string_view text = value_at(object.metadata.annotations, annotation::spare);
    const std::string id(detail::take(text, text.find('/')));
    detail::take(text, 1);
    return {id, std::string(text)};
}

/// Another directory or a Connection would have to be in the pod from its start.
inline bool may_be_warm(const claim_spec& claim) {
    return !claim.shared_mount() && claim.connections.empty() && !claim.enrolment;
}

struct spare_identity {
    std::string name{};
    std::string sandbox_id{};
};

/// `unique` is any text that no other spare, before or since, is made from. The name is as the API server makes them.
inline spare_identity name_spare(std::string_view runtime, std::string_view unique) {
    constexpr std::string_view letters = "bcdfghjklmnpqrstvwxz2456789";
    const std::string first = fingerprint(unique);
    spare_identity made{claim_name_prefix(runtime), first + fingerprint(first + std::string(unique))};
    std::uint64_t bits = std::stoull(made.sandbox_id.substr(first.size()), nullptr, 16);
    for (int place = 0; place < 5; ++place, bits /= letters.size()) made.name += letters[bits % letters.size()];
    return made;
}

/// Shares `room` out between pools, evenly as far as each wants it.
inline std::vector<int> share_out(const std::vector<int>& wanted, int room) {
    std::vector<int> shares(wanted.size());
    for (bool gave = true; gave && room > 0;) {
        const auto hungry = std::ranges::count_if(
            wanted, [&](const int& most) { return shares[static_cast<std::size_t>(&most - wanted.data())] < most; });
        gave = hungry > 0;
        const int portion = std::max(1, room / std::max(static_cast<int>(hungry), 1));
        for (std::size_t at = 0; at < wanted.size(); ++at) {
            const int more = std::min({portion, room, wanted[at] - shares[at]});
            shares[at] += more;
            room -= more;
        }
    }
    return shares;
}

/// How many ready spares a pool gives up to pods that a ResourceQuota holds back: one for each at once, then twice as
/// many in each round that serves none of them, since a pod may need the room of several.
class quota_concession {
public:
    int due(int waiting, instant now) {
        const int newcomers = waiting - std::exchange(waiting_, waiting);
        if (newcomers < 0) last_round_ = 0;
        if (waiting == 0) next_round_ = instant::min();
        if (waiting == 0 || now < next_round_) return std::max(newcomers, 0);
        next_round_ = now + round;
        last_round_ = std::max(waiting, 2 * std::min(last_round_, std::numeric_limits<int>::max() / 2));
        return last_round_;
    }

    instant next_round() const { return waiting_ > 0 ? next_round_ : never; }

private:
    /// A pod has 10 seconds to stop, and a ReplicaSet that has been refused for that long tries again at 20.
    static constexpr std::chrono::seconds round{30};

    int waiting_ = 0;
    int last_round_ = 0;
    instant next_round_ = instant::min();
};

/// When work that no caller waits for may start: after a lull in the hand-overs, or once it has waited long enough. A
/// pool that is nearly empty waits far less.
inline instant turn_of_upkeep(instant last_hand_over, instant owed_since, bool running_out) {
    using namespace std::chrono_literals;
    return running_out ? std::min(last_hand_over + 50ms, owed_since + 2s)
                       : std::min(last_hand_over + 250ms, owed_since + 20s);
}

}  // namespace sandboxclaim
