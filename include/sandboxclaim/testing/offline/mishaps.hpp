#pragma once

#include <sandboxclaim/testing/names.hpp>
#include <sandboxclaim/testing/offline/timeline.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

/// The faults of a scenario. One that lasts ends by itself, while later steps go on.
class mishaps {
public:
    mishaps(testing::test_bed& bed, timeline& told) : bed_(bed), told_(told) {
        bed.cluster.intercept = [this](const cluster_request& request) { return next_failure(request); };
    }

    mishaps(const mishaps&) = delete;
    mishaps& operator=(const mishaps&) = delete;

    void crash(duration length) {
        bed_.daemon.reset();
        end_after(crashes_, length, "the daemon starts again", [this] { bed_.start(); });
    }

    void outage(duration length) {
        bed_.cluster.reachable = false;
        bed_.cluster.drop_watches();
        end_after(outages_, length, "the API server is back", [this] { bed_.cluster.reachable = true; });
    }

    void fill_volume(duration length) {
        bed_.volume.failure = {volume_outcome::unavailable, "no space left on the volume"};
        end_after(fillings_, length, "the volume has room again", [this] { bed_.volume.failure.reset(); });
    }

    void fail(failing_requests planned) { planned_.push_back(std::move(planned)); }

    /// Whether there was one.
    bool kill_pod(const sandbox_claim& claim) {
        bool found = false;
        for (const api_object& pod : bed_.server.all<api_object>(resource::pod)) {
            if (value_at(pod.metadata.labels, label::sandbox_id) != claim.sandbox_id()) continue;
            bed_.server.handle({verb::remove, pod.key_as(resource::pod)});
            found = true;
        }
        return found;
    }

private:
    /// Of several that overlap, the last to end is the one that does.
    void end_after(int& under_way, duration length, const char* news, std::function<void()> end) {
        ++under_way;
        bed_.clock.post(length, [this, &under_way, news, end = std::move(end)] {
            if (--under_way > 0) return;
            told_.tell(news);
            end();
        });
    }

    static outcome outcome_of(request_error error) {
        switch (error) {
            case request_error::conflict: return outcome::conflict;
            case request_error::throttled: return outcome::throttled;
            case request_error::rejected: return outcome::rejected;
            case request_error::lost_reply: return outcome::unknown;
            default: return outcome::unavailable;
        }
    }

    std::optional<testing::fault> next_failure(const cluster_request& request) {
        const std::string_view action = testing::verb_names.at(static_cast<std::size_t>(request.action));
        const std::string_view kind = info_of(request.key.type).kind;
        const auto due = std::ranges::find_if(planned_, [&](const failing_requests& one) {
            return one.times > 0 && (one.verb.empty() || one.verb == action) && (one.kind.empty() || one.kind == kind);
        });
        if (due == planned_.end()) return std::nullopt;
        --due->times;
        told_.tell(fmt::format("the daemon's request to {} {} fails: {}", action, kind, name_of(due->error)));
        return testing::fault{
            {outcome_of(due->error), {}, "the scenario has this request fail", std::chrono::seconds(1)},
            due->error == request_error::lost_reply};
    }

    testing::test_bed& bed_;
    timeline& told_;
    std::vector<failing_requests> planned_;
    int crashes_ = 0;
    int outages_ = 0;
    int fillings_ = 0;
};

}  // namespace sandboxclaim::offline
