#pragma once

#include <sandboxclaim/testing/offline/scenario.hpp>
#include <sandboxclaim/testing/test_bed.hpp>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

enum class moment_kind : std::uint8_t { step, event, met, unmet };
BOOST_DESCRIBE_ENUM(moment_kind, step, event, met, unmet)

struct moment {
    duration at{};
    moment_kind kind{};
    std::string text{};
};
BOOST_DESCRIBE_STRUCT(moment, (), (at, kind, text))

/// Follows the claims of a test bed, and writes down what becomes of them.
class timeline {
public:
    explicit timeline(testing::test_bed& bed) : clock_(bed.clock), start_(bed.clock.now()) {
        bed.server.on_change([this](const testing::change& made) { on_change(made); });
        bed.volume.trace = [this](const volume_request& request, const volume_reply& reply) { on_job(request, reply); };
    }

    timeline(const timeline&) = delete;
    timeline& operator=(const timeline&) = delete;

    std::vector<moment> moments;

    void restart_clock() { start_ = clock_.now(); }
    void tell(std::string text, moment_kind kind = moment_kind::event) {
        moments.push_back({clock_.now() - start_, kind, std::move(text)});
    }

    /// The claim that the sandbox has, or else the last that it had; null if it never had one.
    const sandbox_claim* claim_of(const sandbox_choice& chosen) const {
        const auto found = history_.find(chosen);
        if (found == history_.end()) return nullptr;
        const sandbox_claim* best = nullptr;
        for (const std::string& uid : found->second) {
            const sandbox_claim& one = claims_.at(uid);
            if (!best || best->deleting() || one.live()) best = &one;
        }
        return best;
    }

    int count(const std::string& runtime, const std::string& phase) const {
        const auto found = counts_.find({runtime, phase});
        return found == counts_.end() ? 0 : found->second;
    }

    static std::string phase_of(const sandbox_claim* claim) {
        if (!claim || claim->deleting()) return std::string(gone_phase);
        return name_of(claim->status.phase.value_or(claim_phase::pending));
    }

private:
    static sandbox_choice choice_of(const sandbox_claim& claim) {
        return {claim.spec.session_id, claim.spec.handle,
                claim.metadata.namespace_ + "/" + claim.spec.agent_runtime_ref.name};
    }

    void on_change(const testing::change& made) {
        if (made.key.type != resource::claim) return;
        auto claim = decode<sandbox_claim>(made.after.empty() ? made.before : made.after);
        if (made.after.empty()) claim.metadata.deletion_timestamp = clock_.now();
        const sandbox_choice chosen = choice_of(claim);
        const auto [known, added] = claims_.try_emplace(claim.metadata.uid);
        const sandbox_claim before = std::exchange(known->second, claim);
        if (added) history_[chosen].push_back(claim.metadata.uid);
        if (!added) --counts_[{choice_of(before).runtime, phase_of(&before)}];
        ++counts_[{chosen.runtime, phase_of(&claim)}];
        const std::string news = news_of(before, claim);
        if (news.empty()) return;
        const std::string subject = fmt::format("{} of {} ", claim.metadata.name, chosen.session);
        // A reason to be Pending that lasted no time at all is not worth a line.
        const std::string pending = subject + "is Pending";
        if (claim.is(claim_phase::pending) && !claim.deleting() && !moments.empty() &&
            moments.back().at == clock_.now() - start_ && moments.back().text.starts_with(pending))
            moments.pop_back();
        tell(subject + news);
    }

    std::string news_of(const sandbox_claim& before, const sandbox_claim& claim) const {
        if (claim.deleting()) return before.deleting() ? "" : "is deleted";
        if (claim.status.release_at != before.status.release_at && claim.live()) {
            if (!claim.status.release_at) return "is in use again";
            return "is released, and ends in " +
                   format_go_duration(std::max(*claim.status.release_at - clock_.now(), duration()));
        }
        const condition ready = claim.ready();
        if (!claim.status.phase || (claim.status.phase == before.status.phase && ready.reason == before.ready().reason))
            return {};
        if (claim.is(claim_phase::bound))
            return claim.warm() && !before.ever_bound() ? "is Bound, to a warm spare" : "is Bound";
        return fmt::format("is {} ({}): {}", phase_of(&claim), ready.reason, ready.message);
    }

    void on_job(const volume_request& request, const volume_reply& reply) {
        const auto* asked = std::get_if<job::promote>(&request.job);
        if (!asked) return;
        const work_record& work = asked->work;
        const auto* made = std::get_if<promotion>(&reply.value);
        std::string news;
        if (!reply.ok()) {
            news = fmt::format("cannot be promoted to {}: {}", work.target, reply.message);
        } else if (made && made->moved) {
            news = fmt::format("becomes the current version of {}: {}", work.target, quoted_text(made->version));
        } else if (made && !made->head.empty()) {
            news = fmt::format("is kept as a conflict, since {} has moved on", work.target);
        }
        // The daemon tries a failed promotion again and again.
        if (!news.empty() && std::exchange(last_promotion_[work.sandbox_id], news) != news)
            tell(fmt::format("the work of {} {}", work.session, news));
    }

    const testing::virtual_clock& clock_;
    instant start_;
    /// By UID. One that has gone stays, as being deleted.
    map_of<sandbox_claim> claims_;
    std::map<sandbox_choice, std::vector<std::string>> history_;
    std::map<std::pair<std::string, std::string>, int> counts_;
    string_map last_promotion_;
};

}  // namespace sandboxclaim::offline
