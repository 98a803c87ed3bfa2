#pragma once

#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/machine/plan.hpp>

#include <string>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// How one promotion went.
struct sync_attempt {
    volume_reply reply{};
    instant at{};

    /// Null for a failure.
    const promotion* made() const { return reply.ok() ? std::get_if<promotion>(&reply.value) : nullptr; }

    /// Why the work is not the target's HEAD; nothing if it is, or if there was none.
    verdict refused(const std::string& target) const {
        if (const promotion* stored = made()) {
            if (stored->head.empty()) return std::nullopt;
            return refusal{reason::sync_conflict,
                           fmt::format("{} has moved to version {} meanwhile; this work is kept as version {}", target,
                                       stored->head, stored->version)};
        }
        const std::string told = fmt::format("nothing was promoted to {}: {}", target, reply.message);
        if (reply.result == volume_outcome::too_large) return refusal{reason::tree_too_large, told};
        return refusal{reply.may_pass() ? reason::sync_failed : reason::sync_refused, told};
    }
};

inline claim_status with_sync(claim_status status, const sync_attempt& attempt, const std::string& target) {
    const verdict refused = attempt.refused(target);
    status.sync_error = refused ? abridge(refused->message, max_message_bytes) : "";
    const promotion* made = attempt.made();
    if (!refused && !made->version.empty() && made->version != status.last_synced_version) {
        status.last_synced_version = made->version;
        status.last_synced_at = std::chrono::floor<std::chrono::seconds>(attempt.at);
    }
    return status;
}

inline std::string whereabouts(const sync_attempt& attempt, const work_record& work) {
    if (attempt.reply.result == volume_outcome::missing)
        return work.directory + " has been removed from the content volume";
    return fmt::format("the files stay in {} of the content volume", work.directory);
}

/// What people are told of a promotion that nobody waited for. The claim may be gone, so `work` stands for it.
inline std::vector<notice> notices_of(const sync_attempt& attempt, const work_record& work,
                                      const std::string& namespace_) {
    std::vector<notice> notices;
    const auto tell = [&](std::string_view why, std::string message, bool normal) {
        const api_object claim{{.name = work.claim, .uid = work.claim_uid.empty() ? work.sandbox_id : work.claim_uid}};
        notices.push_back(
            {reference_to(resource::claim, claim), namespace_, std::string(why), std::move(message), normal});
    };
    const promotion* made = attempt.made();
    const verdict refused = attempt.refused(work.target);
    if (refused && made) tell(name_of(refused->why), refused->message, false);
    if (refused && !made) {
        const bool missing = attempt.reply.result == volume_outcome::missing;
        tell(missing ? "WorkMissing" : condition_reason::work_kept,
             fmt::format("{}{}; {}", whereabouts(attempt, work), missing ? "" : ", and the daemon will try again",
                         refused->message),
             false);
    }
    if (made && made->moved)
        tell("WorkPromoted", fmt::format("{} is now at version {}", work.target, made->version), true);
    if (made && made->left_out_count > 0) {
        tell("FilesLeftOut",
             fmt::format("{} escaping links or special files were not promoted: {}", made->left_out_count,
                         fmt::join(made->left_out, ", ")),
             false);
    }
    return notices;
}

}  // namespace sandboxclaim
