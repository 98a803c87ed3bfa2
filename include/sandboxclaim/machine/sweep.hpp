#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/machine/sync_status.hpp>
#include <sandboxclaim/model/pod_mounts.hpp>
#include <sandboxclaim/policy/retention.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Looks after one content volume, in rounds. A round promotes the work that ended claims left behind, and removes
/// what has had no owner for its retention.
class sweep_machine {
public:
    explicit sweep_machine(content_volume volume) : volume_(std::move(volume)) {}

    const content_volume& volume() const { return volume_; }
    /// Null between rounds.
    const volume_survey* survey() const { return round_ ? &round_->survey : nullptr; }
    bool has_work_left() const { return round_ || retries_ > 0; }

    /// A claim has left its work behind.
    void expect_work(instant now) {
        retries_ = 1;
        asked_for_ = std::min(asked_for_, now + first_retry);
    }

    void record(const action& done, const action_reply& reply) {
        if (const auto* request = std::get_if<volume_request>(&done)) {
            std::visit([&](const auto& one) { record_job(one, reply); }, request->job);
        } else if (const auto* query = std::get_if<session_query>(&done)) {
            round_->session_gone[query->session] = reply.session_gone;
        } else if (std::get<cluster_request>(done).action == verb::list) {
            record_pods(reply);
        } else if (reply.result != outcome::ok) {
            round_->abandoned = true;
        }
    }

    plan step(const sweep_observation& seen, instant now) {
        plan next = decide(seen, now);
        if (next.actions.empty()) next.notices = std::exchange(notices_, {});
        return next;
    }

private:
    static constexpr duration first_retry = std::chrono::seconds(10);
    static constexpr std::size_t most_promotions_a_step = 16;

    struct round {
        volume_survey survey{};
        std::set<std::string> tried{};
        std::map<std::string, bool, std::less<>> session_gone{};
        /// What the namespace's pods mount, with the directories around each. Anyone's pod counts, so they are listed.
        std::set<std::string, std::less<>> mounted{};
        /// Without the directories around them.
        std::set<std::string, std::less<>> mount_points{};
        std::string next_page{};
        bool pods_listed{};
        bool tidied{};
        bool abandoned{};
    };

    plan decide(const sweep_observation& seen, instant now) {
        if (round_ && !round_->abandoned) {
            for (const auto stage : {&sweep_machine::retry_work, &sweep_machine::tidy, &sweep_machine::forget_ended}) {
                if (plan next = (this->*stage)(seen, now); !next.actions.empty()) return next;
            }
        }
        if (round_) end_round(seen, now);
        const instant due = std::min(due_, asked_for_);
        if (now < due) return {.wake_at = due};
        asked_for_ = never;
        return {.actions = {volume_request{volume_, job::survey{}, now}}};
    }

    void end_round(const sweep_observation& seen, instant now) {
        const bool work_left = std::ranges::any_of(round_->survey.records, [&](const work_record& work) {
            return !work.unproven && !seen.attended.contains(work.name());
        });
        retries_ = work_left || round_->abandoned || asked_for_ != never ? retries_ + 1 : 0;
        const duration interval = sweep_interval(*seen.install);
        due_ = now + (retries_ == 0 ? interval : backoff(retries_, first_retry, std::max(interval, first_retry)));
        round_.reset();
    }

    plan retry_work(const sweep_observation& seen, instant now) const {
        plan next;
        for (const work_record& work : round_->survey.records) {
            const std::string name = work.name();
            if (work.unproven || seen.attended.contains(name) || seen.written.contains(name) ||
                round_->tried.contains(name) || round_->mounted.contains(work.directory))
                continue;
            // A pod that our watch has not shown would go on writing after the record has gone.
            if (!round_->pods_listed) return list_pods();
            next.actions.emplace_back(volume_request{volume_, job::promote{work, job::occasion::last}, now});
            if (next.actions.size() == most_promotions_a_step) break;
        }
        return next;
    }

    /// Whether the session lets its things go. Where that is not known yet, `next` gets the question.
    bool session_allows(const sweep_observation& seen, std::string_view session, plan& next) const {
        if (session.empty() || !seen.install->has_session_port) return true;
        const auto known = round_->session_gone.find(session);
        if (known != round_->session_gone.end()) return known->second;
        next.actions.emplace_back(session_query{volume_, std::string(session)});
        return false;
    }

    plan tidy(const sweep_observation& seen, instant now) const {
        if (round_->tidied) return {};
        std::set<std::string> on_record;
        for (const work_record& work : round_->survey.records)
            on_record.insert({work.directory, work.set_aside_path()});

        plan next;
        job::tidy changes;
        for (const auto& [path, since] : round_->survey.directories) {
            const auto retention = retention_of(path, *seen.install);
            if (!retention || seen.owned.contains(path) || on_record.contains(path) || is_mounted(path)) {
                if (since) changes.unmark.push_back(path);
            } else if (!since) {
                changes.mark.push_back(path);
            } else if (now >= *since + *retention && session_allows(seen, session_of_directory(path), next)) {
                changes.remove.push_back(path);
            }
        }
        if (!next.actions.empty() || changes == job::tidy{}) return next;
        if (changes.remove.empty() || round_->pods_listed) return {.actions = {volume_request{volume_, changes, now}}};
        return list_pods();
    }

    bool is_mounted(std::string_view path) const {
        return round_->mounted.contains(path) || std::ranges::any_of(ancestors_of(path), [this](auto around) {
                   return round_->mount_points.contains(around);
               });
    }

    plan list_pods() const {
        return {.actions = {cluster_request{.action = verb::list,
                                            .key = {resource::pod, volume_.namespace_},
                                            .continue_token = round_->next_page}}};
    }

    plan forget_ended(const sweep_observation& seen, instant now) const {
        plan next;
        const auto retention = session_retention_of(*seen.install);
        for (const ended_record* record : seen.ended) {
            if (!retention || record->deleting() ||
                now < record->metadata.creation_timestamp.value_or(now) + *retention)
                continue;
            if (is_label_value(record->data.session_id) && session_allows(seen, record->data.session_id, next)) {
                next.actions.emplace_back(remove_request(resource::ended_record, *record, remove_if::unchanged));
            }
        }
        return next;
    }

    void record_job(const job::survey& /*asked*/, const action_reply& reply) {
        const auto* found = std::get_if<volume_survey>(&reply.files.value);
        round_ = std::make_unique<round>(round{.survey = found ? *found : volume_survey{}, .abandoned = !found});
    }

    void record_job(const job::promote& asked, const action_reply& reply) {
        round_->tried.insert(asked.work.name());
        if (reply.files.ok()) std::erase(round_->survey.records, asked.work);
        std::ranges::move(notices_of({reply.files}, asked.work, volume_.namespace_), std::back_inserter(notices_));
    }

    template <class Tidy>
    void record_job(const Tidy& /*asked*/, const action_reply& /*reply*/) {
        round_->tidied = true;
    }

    void record_pods(const cluster_reply& reply) {
        const auto page = decode<k8s::pod_mounts_page>(reply.body);
        const std::string prefix = fmt::format("{}/{}/", volume_.workspace, volume_.namespace_);
        for (const k8s::pod_mounts& pod : page.items) {
            for (std::string_view path : pod.sub_paths()) {
                if (path.starts_with(prefix)) path.remove_prefix(prefix.size());
                round_->mounted.emplace(path);
                round_->mount_points.emplace(path);
                for (const std::string_view around : ancestors_of(path)) round_->mounted.emplace(around);
            }
        }
        round_->next_page = page.metadata.continue_;
        round_->pods_listed = round_->next_page.empty();
        round_->abandoned = reply.result != outcome::ok;
    }

    content_volume volume_;
    /// Null between rounds.
    std::unique_ptr<round> round_;
    std::vector<notice> notices_;
    instant due_ = instant::min();
    instant asked_for_ = never;
    /// Rounds in a row that left work unpromoted.
    int retries_ = 0;
};

}  // namespace sandboxclaim
