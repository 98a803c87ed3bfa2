#pragma once

#include <sandboxclaim/engine/spare_index.hpp>
#include <sandboxclaim/ports/meter.hpp>
#include <sandboxclaim/ports/volume.hpp>

#include <map>
#include <string_view>
#include <utility>

namespace sandboxclaim {

/// Counts the claims as they change, so that a scrape reads none of them.
class census {
public:
    void on_change(const sandbox_claim* before, const sandbox_claim* after) {
        count(before, -1);
        count(after, 1);
    }

    void report(const meter_sink& meter, const spare_index& spares) const {
        std::map<object_key, int> queued;
        for (const auto& [place, claims] : counts_) {
            const auto& [runtime, phase] = place;
            meter(about(runtime, metric::claims, claims, {"phase", name_of(phase)}));
            queued[runtime] += phase == claim_phase::queued ? claims : 0;
        }
        for (const auto& [runtime, claims] : queued) meter(about(runtime, metric::queue_depth, claims));
        for (const object_key& runtime : spares.runtimes()) {
            meter(about(runtime, metric::spares, spares.count(runtime, spare_state::ready, spare_state::reserved),
                        {"state", "ready"}));
            meter(about(runtime, metric::spares, spares.count(runtime, spare_state::unbuilt, spare_state::starting),
                        {"state", "starting"}));
        }
    }

private:
    static measurement about(const object_key& runtime, metric what, int value,
                             std::pair<std::string_view, std::string_view> more = {}) {
        measurement made{
            what, static_cast<double>(value), {{"namespace", runtime.namespace_}, {"runtime", runtime.name}}};
        if (!more.first.empty()) made.labels.push_back(more);
        return made;
    }

    void count(const sandbox_claim* claim, int change) {
        if (!claim || !claim->status.phase || claim->deleting()) return;
        const auto at = counts_.try_emplace({claim->runtime_key(), *claim->status.phase}).first;
        at->second += change;
        if (at->second == 0) counts_.erase(at);
    }

    std::map<std::pair<object_key, claim_phase>, int> counts_;
};

inline void measure_queue_wait(const meter_sink& meter, const sandbox_claim* before, const sandbox_claim* after,
                               instant now) {
    if (!before || !after || !before->is(claim_phase::queued) || !after->holds_slot()) return;
    meter({metric::queue_wait, in_seconds(now - after->metadata.creation_timestamp.value_or(now))});
}

inline void measure_job(const meter_sink& meter, std::string_view namespace_, bool promotes,
                        const volume_reply& reply) {
    if (reply.usage) {
        meter({metric::volume_used, static_cast<double>(reply.usage->used_bytes), {{"namespace", namespace_}}});
        meter({metric::volume_capacity, static_cast<double>(reply.usage->capacity_bytes), {{"namespace", namespace_}}});
    }
    if (!promotes) return;
    std::string_view result = "failed";
    if (const auto* made = reply.ok() ? std::get_if<promotion>(&reply.value) : nullptr) {
        result = made->moved ? "promoted" : "unchanged";
        if (!made->head.empty()) result = "conflict";
    }
    meter({metric::syncs, 1, {{"result", result}}});
}

}  // namespace sandboxclaim
