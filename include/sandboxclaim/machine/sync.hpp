#pragma once

#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/machine/sync_status.hpp>
#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/policy/lifetime.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// Promotes a running sandbox's work to its claim's target.
class sync_machine {
public:
    sync_machine(service_account caller, sync_call call)
        : talk_(std::move(caller), call.agent_runtime), call_(std::move(call)) {}

    const dialogue& talk() const { return talk_; }
    object_key claim_key() const { return {resource::claim, talk_.caller_namespace(), call_.claim}; }

    void record(const action& done, const action_reply& reply) {
        if (std::holds_alternative<volume_request>(done)) attempt_ = {reply.files, reply.at};
        // The work is promoted, whatever becomes of the note of it.
        if (attempt_ && std::holds_alternative<cluster_request>(done) && reply.result != outcome::conflict)
            noted_ = true;
        if (!attempt_) talk_.record(done, reply);
    }

    plan step(const call_observation& seen, instant now) {
        if (attempt_) return answer(seen, *attempt_, now);
        if (auto refused = talk_.screen_for_claim(seen, claim_key())) return std::move(*refused);
        if (auto refused = check(seen)) return talk_.refuse_by_claims(seen, *refused, {seen.claim});
        // A sync is a use, and a long one must not find its sandbox reaped.
        plan renewing = talk_.use(seen, *seen.claim, renewed(seen.claim->status, now, settings_of(seen.runtime)));
        if (!renewing.actions.empty()) return renewing;
        work_ = work_of(*seen.claim);
        const content_volume volume{seen.claim->status.workspace, talk_.caller_namespace()};
        return {.actions = {volume_request{volume, job::promote{work_, job::occasion::requested}, now}}};
    }

private:
    static verdict check(const call_observation& seen) {
        const sandbox_claim& claim = *seen.claim;
        const auto refuse = [&](reason why, std::string_view problem) {
            return refusal{why, fmt::format("{} {}", to_string(claim.key()), problem)};
        };
        if (seen.offered && !seen.offered->spec.filesystem.workspace) {
            return refuse(reason::no_workspace, "has no workspace, because its class has no filesystem.workspace");
        }
        if (claim.spec.target_path.empty()) return refuse(reason::no_target_path, "has no targetPath to promote to");
        if (!claim.ever_bound()) return refuse(reason::sandbox_not_bound, "has not been Bound yet");
        if (!claim.written_by_operator()) {
            return refuse(reason::provenance_not_verified, "is not proven to have been written by the daemon");
        }
        if (auto refused = check_volume_port(claim.spec, *seen.install)) return refused;
        return check_paths(claim.spec);
    }

    plan answer(const call_observation& seen, const sync_attempt& attempt, instant now) const {
        const sandbox_claim* claim = seen.claim;
        if (!noted_ && claim && claim->live() && claim->sandbox_id() == work_.sandbox_id) {
            const claim_status status =
                with_sync(renewed(claim->status, now, settings_of(seen.runtime)), attempt, work_.target);
            if (status != claim->status)
                return talk_.in_turn({.actions = {status_request(*claim, status)}}, work_.session);
        }
        const verdict refused = attempt.refused(work_.target);
        json::object body = refused ? to_json(*refused) : json::object();
        if (const promotion* made = attempt.made()) {
            body["version"] = made->version;
            if (refused) body["head"] = made->head;
            if (made->left_out_count > 0) {
                body["leftOut"] = encode(made->left_out);
                body["leftOutCount"] = made->left_out_count;
            }
        }
        plan next{.reply = api_reply{refused ? http_status_of(refused->why) : 200, json::serialize(body)}};
        if (refused && claim) next.notices.push_back(notice_of(resource::claim, *claim, *refused));
        return next;
    }

    dialogue talk_;
    sync_call call_;
    work_record work_;
    std::optional<sync_attempt> attempt_;
    bool noted_ = false;
};

}  // namespace sandboxclaim
