#pragma once

#include <sandboxclaim/machine/touch.hpp>
#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/policy/limits.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// Under the three minutes that a runtime waits, so that it hears the cause.
inline constexpr duration longest_acquire_wait = std::chrono::seconds(165);

/// Finds or creates the claim for a handle, and waits for it to bind.
class acquire_machine {
public:
    acquire_machine(service_account caller, acquire_call call, instant arrived)
        : talk_(std::move(caller), call.agent_runtime),
          call_(std::move(call)),
          deadline_(arrived + longest_acquire_wait) {}

    const dialogue& talk() const { return talk_; }
    const acquire_call& call() const { return call_; }

    void hang_up() { hung_up_ = true; }

    void record(const action& done, const cluster_reply& reply) {
        talk_.record(done, reply);
        const auto* request = std::get_if<cluster_request>(&done);
        if (!request || request->action != verb::create) return;
        create_unanswered_ = reply.result == outcome::unknown;
        if (reply.result == outcome::ok) created_uid_ = decode<api_object>(reply.body).metadata.uid;
    }

    plan step(const call_observation& seen, instant now) {
        plan next = decide(seen, now);
        next.wake_at = deadline_;
        return next;
    }

private:
    plan decide(const call_observation& seen, instant now) {
        if (auto refused = talk_.screen(seen)) return std::move(*refused);
        if (auto refused = check_runtime(talk_.runtime_key(), seen.runtime)) {
            return talk_.refuse(seen, *refused, {talk_.runtime_key()});
        }
        const auto declared = declared_spec(*seen.runtime, seen.registry, call_.session_id, call_.handle);
        if (!declared) return refuse_by_registry(seen, declared.error());
        if (auto refused = check_declaration()) return talk_.refuse(seen, *refused);

        const sandbox_claim* failed = claim_for_handle(seen.failed, call_.handle);
        if (failed && !seen.claim) return with_failed_claim(seen, *failed, *declared, now);
        replacing_ = met_failure_;
        if (seen.claim) return with_claim(seen, *declared, now);
        return over(now) ? time_out(seen, "no claim could be created") : create(seen, *declared);
    }

    plan refuse_by_registry(const call_observation& seen, const refusal& refused) const {
        std::vector<object_key> basis{talk_.runtime_key()};
        if (auto registry = seen.runtime->registry_key()) basis.push_back(std::move(*registry));
        return talk_.refuse(seen, refused, basis);
    }

    verdict check_declaration() const {
        claim_spec asked;
        for (const declared_mount& mount : call_.declaration.mounts) asked.mounts.push_back({mount.role, mount.id});
        return check_grants(asked);
    }

    bool over(instant now) const { return hung_up_ || now >= deadline_; }

    bool created(const sandbox_claim& claim) const { return create_unanswered_ || claim.metadata.uid == created_uid_; }

    /// Anyone who may create claims can write one for a real handle, with a class of their own choosing.
    bool trusts(const sandbox_claim& claim, const claim_spec& declared) const {
        return claim.metadata.uid == created_uid_ || holds(claim.status.conditions, condition_type::declared) ||
               matches_declared(claim.spec, declared);
    }

    plan with_claim(const call_observation& seen, const claim_spec& declared, instant now) {
        const sandbox_claim& claim = *seen.claim;
        if (!trusts(claim, declared)) {
            return refuse_by_registry(
                seen, {reason::declaration_mismatch,
                       to_string(claim.key()) + " holds this handle with a class, mount or targetPath that the "
                                                "ToolRegistry does not declare; delete it"});
        }
        had_claim_ = true;
        if (claim.is(claim_phase::bound) && seen.offered && is_serving(claim, seen.objects))
            return hand_over(seen, now);
        if (auto refused = limit_holding(claim))
            return withdrawing(talk_.refuse(seen, *refused), claim, created(claim));

        if (over(now)) {
            const condition ready = claim.ready();
            const std::string cause = claim.status.phase
                                          ? fmt::format("{} is {} ({}): {}", to_string(claim.key()),
                                                        name_of(*claim.status.phase), ready.reason, ready.message)
                                          : to_string(claim.key()) + " has not been examined by the controller";
            // A claim with a slot may be one image pull from ready, and one with a mount is asked for by `mustExist`.
            const bool unwanted = claim.waits_for_slot() && !claim.spec.shared_mount() && seen.other_waiters == 0;
            return withdrawing(time_out(seen, cause), claim, unwanted);
        }
        if (!claim.status.release_at) return {};
        return talk_.in_turn(renewal(claim, now, settings_of(seen.runtime)), call_.session_id);
    }

    plan hand_over(const call_observation& seen, instant now) const {
        const sandbox_claim& claim = *seen.claim;
        plan next = renewal(claim, now, settings_of(seen.runtime));
        // Derived again, so that an edited status cannot send the agent elsewhere.
        const acquired sandbox{claim.metadata.name, claim.metadata.uid, created(claim),
                               addresses_of(*seen.objects.service, seen.offered->spec)};
        next.reply = api_reply{200, json::serialize(encode(sandbox))};
        return talk_.in_turn(std::move(next), call_.session_id);
    }

    plan with_failed_claim(const call_observation& seen, const sandbox_claim& failed, const claim_spec& declared,
                           instant now) {
        const condition ready = failed.ready();
        const std::string cause =
            fmt::format("{} failed ({}): {}", to_string(failed.key()), ready.reason, ready.message);
        if (replacing_ || over(now)) return talk_.refuse(seen, {reason::sandbox_failed, cause});
        had_claim_ = true;
        met_failure_ = true;
        if (trusts(failed, declared)) call_.requested_by = failed.spec.requested_by;
        return talk_.in_turn({.actions = {remove_request(resource::claim, failed, remove_if::same_object)}},
                             call_.session_id);
    }

    plan create(const call_observation& seen, claim_spec spec) const {
        if (call_.must_exist && !had_claim_) {
            return talk_.refuse(seen, {reason::sandbox_ended, fmt::format("session {} has no sandbox for handle {}",
                                                                          call_.session_id, call_.handle)});
        }
        if (auto refused = check_grants(spec)) return refuse_by_registry(seen, *refused);
        if (auto refused = check_session_limits(seen.session, spec, seen.runtime->spec.sandbox)) {
            return talk_.refuse(seen, as_refusal_of_call(*refused));
        }
        spec.requested_by = call_.requested_by;
        owner_reference owner = reference_to(resource::runtime, *seen.runtime);
        owner.block_owner_deletion = true;
        const object_meta metadata{.generate_name = claim_name_prefix(call_.agent_runtime),
                                   .namespace_ = talk_.namespace_(),
                                   .labels = lookup_labels(spec),
                                   .owner_references = {std::move(owner)}};
        return talk_.in_turn({.actions = {create_request({resource::claim, talk_.namespace_()},
                                                         manifest(resource::claim, metadata, encode(spec)))},
                              .notices = sharing_notices(seen)},
                             call_.session_id);
    }

    static std::vector<notice> sharing_notices(const call_observation& seen) {
        const std::string account = account_name_of(*seen.runtime, seen.workspace);
        if (seen.runtimes_alike < 2 || account == seen.runtime->metadata.name + "-facade") return {};
        return {
            {reference_to(resource::runtime, *seen.runtime), seen.runtime->metadata.namespace_, "SharedServiceAccount",
             fmt::format("other runtimes run as ServiceAccount {} too, and can use this one's sandboxes", account)}};
    }

    static refusal as_refusal_of_call(refusal held) {
        held.why = held.why == reason::session_limit_reached ? reason::max_per_session : reason::max_instances;
        return held;
    }

    /// These limits free only when the session itself lets a sandbox go, so waiting would end in a timeout.
    static verdict limit_holding(const sandbox_claim& claim) {
        const condition ready = claim.ready();
        for (const reason limit : {reason::session_limit_reached, reason::instance_limit_reached}) {
            if (ready.reason == name_of(limit)) return as_refusal_of_call({limit, ready.message});
        }
        return std::nullopt;
    }

    plan time_out(const call_observation& seen, const std::string& cause) const {
        plan next = talk_.refuse(seen, {reason::timeout, fmt::format("no sandbox after {}: {}",
                                                                     format_go_duration(longest_acquire_wait), cause)});
        if (hung_up_) next.notices.clear();
        return next;
    }

    plan withdrawing(plan next, const sandbox_claim& claim, bool withdraw) const {
        if (withdraw) next.actions.emplace_back(remove_request(resource::claim, claim, remove_if::unchanged));
        return talk_.in_turn(std::move(next), call_.session_id);
    }

    dialogue talk_;
    acquire_call call_;
    instant deadline_;
    std::string created_uid_;
    bool create_unanswered_ = false;
    bool hung_up_ = false;
    bool had_claim_ = false;
    bool met_failure_ = false;
    /// A Failed claim has been cleared away, so the next failure is the replacement's.
    bool replacing_ = false;
};

}  // namespace sandboxclaim
