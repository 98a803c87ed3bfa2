#pragma once

#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/machine/mount_grant.hpp>
#include <sandboxclaim/machine/phase.hpp>
#include <sandboxclaim/policy/claim_checks.hpp>
#include <sandboxclaim/policy/declaration.hpp>
#include <sandboxclaim/policy/delegation.hpp>
#include <sandboxclaim/policy/limits.hpp>
#include <sandboxclaim/policy/outfit.hpp>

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
    acquire_machine(service_account caller, acquire_call call, result<delegation> user, instant arrived)
        : talk_(std::move(caller), call.agent_runtime),
          call_(std::move(call)),
          user_(std::move(user)),
          deadline_(arrived + longest_acquire_wait) {}

    const dialogue& talk() const { return talk_; }
    const acquire_call& call() const { return call_; }

    /// How its sandbox came to be: `warm`, `cold` or `existing`.
    std::string_view start() const { return start_; }

    void hang_up() { hung_up_ = true; }
    /// A release has come since this call did.
    void overtake() { overtaken_ = true; }

    void record(const action& done, const action_reply& reply) {
        const auto* request = std::get_if<cluster_request>(&done);
        if (request && request->key.name == superseded_ && request->action == verb::remove) {
            // Whatever came of it, the acquire goes on; the reaper has the old claim otherwise.
            has_superseded_ = true;
            return;
        }
        talk_.record(done, reply);
        if (std::holds_alternative<volume_request>(done)) directory_ = reply.files;
        if (request && request->action == verb::update_status && reply.result == outcome::ok) has_renewed_ = true;
        if (!request || request->action != verb::create) return;
        create_unanswered_ =
            reply.result == outcome::unknown || (create_unanswered_ && reply.result == outcome::already_exists);
        if (reply.result == outcome::ok || reply.result == outcome::unknown)
            start_ = request->key.name.empty() ? "cold" : "warm";
        had_spare_ = had_spare_ || (reply.result == outcome::ok && !request->key.name.empty());
        if (reply.result == outcome::ok) created_uid_ = decode<api_object>(reply.body).metadata.uid;
    }

    plan step(const call_observation& seen, instant now) {
        plan next = decide(seen, now);
        next.wake_at = std::min(next.wake_at, deadline_);
        return next;
    }

private:
    plan decide(const call_observation& seen, instant now) {
        if (auto refused = talk_.screen(seen)) return std::move(*refused);
        if (overtaken_) return give_way(seen);
        if (seen.install->draining)
            return talk_.refuse(seen, {reason::draining, "the daemon is being drained, and admits nothing"});
        if (auto refused = check_runtime(talk_.runtime_key(), seen.runtime)) {
            return talk_.refuse(seen, *refused, {talk_.runtime_key()});
        }
        const auto declared =
            declared_spec(*seen.runtime, seen.registry, call_.session_id, call_.handle, seen.declared_class);
        if (!declared) return refuse_by_registry(seen, declared.error());
        const auto wanted =
            with_declaration(*declared, call_, user_, talk_.caller_namespace(), seen.workspace, seen.install->chosen);
        if (!wanted && !user_) return talk_.refuse(seen, wanted.error());
        if (!wanted) return talk_.refuse(seen, wanted.error(), {{resource::workspace}});

        const sandbox_claim* found = seen.claim ? seen.claim : claim_for_handle(seen.failed, call_.handle);
        if (auto refused = found ? meet(seen, *found, *wanted) : std::nullopt) return std::move(*refused);
        if (found && !seen.claim) return with_failed_claim(seen, *found, *wanted, now);
        replacing_ = met_failure_;
        return seen.claim ? with_claim(seen, *wanted, now) : create(seen, *wanted, now);
    }

    /// Otherwise a call still waiting would undo the release of its own conversation.
    plan give_way(const call_observation& seen) const {
        plan next{.reply = to_reply(
                      {reason::sandbox_ended, "session " + call_.session_id + " was released while this call waited"})};
        if (!seen.claim) return next;
        return withdrawing(std::move(next), *seen.claim,
                           created(*seen.claim) && !seen.claim->ever_bound() && seen.waits_alone);
    }

    bool declares() const { return !call_.declaration.mounts.empty(); }

    /// Checks the mount of the handle's claim, and remembers it for a claim that has to take its place.
    std::optional<plan> meet(const call_observation& seen, const sandbox_claim& claim, const claim_spec& wanted) {
        inherited_.reset();
        if (claim.live() && holds(claim.status.conditions, condition_type::personal_session)) {
            if (auto refused = check_session_user(user_, call_, seen.workspace, claim.spec.declared_by))
                return talk_.refuse_by_claims(seen, *refused, {&claim});
        }
        if (auto refused = declares() ? check_redeclaration(claim, wanted) : std::nullopt) {
            // A declaration that failed before it ever ran does not stand in the way of a better one.
            if (!claim.live() && !claim.ever_bound() && claim.written_by_operator()) return std::nullopt;
            return talk_.refuse_by_claims(seen, *refused, {&claim});
        }
        if (!claim.spec.shared_mount()) return std::nullopt;
        if (claim.metadata.uid == created_uid_ || claim.written_by_operator()) {
            inherited_ = claim.spec;
            return std::nullopt;
        }
        // Our copy of the policy may be old, so the mount passes on only once the controller has made sure.
        if (claim.live() && is_proven(claim, seen.proof)) return std::nullopt;
        inherited_ = foreign_mount(claim);
        // One that was running before the policy came keeps its session, and passes its mount to nothing.
        if (claim.live() && claim.ever_bound() && !declares()) return std::nullopt;
        return talk_.refuse(seen, inherited_->error(), policy_collections());
    }

    /// What a new claim for the handle would be.
    result<claim_spec> next_spec(claim_spec wanted) const {
        wanted.requested_by = call_.requested_by;
        if (!inherited_) return wanted;
        if (!*inherited_) return inherited_->error();
        wanted.mounts = {*(*inherited_)->shared_mount()};
        wanted.declared_by = (*inherited_)->declared_by;
        return wanted;
    }

    /// A class that is missing is for the controller to report.
    std::optional<plan> check_connections(const call_observation& seen, const claim_spec& spec) const {
        if (!seen.declared_class || (spec.connections.empty() && seen.declared_class->spec.connections.empty()))
            return std::nullopt;
        sandbox_claim claim;
        claim.metadata.namespace_ = talk_.caller_namespace();
        claim.spec = spec;
        const auto bound = outfit_of(claim, *seen.declared_class, seen.connections, *seen.install);
        if (const verdict refused = bound ? check_required_roles(spec, *seen.declared_class) : bound.error())
            return refuse_by_registry(seen, *refused, outfit_basis(claim));
        // A mount that is passed on brings its user along, and with it that user's session.
        const verdict stranger =
            bound->is_personal() ? check_session_user(user_, call_, seen.workspace, spec.declared_by) : std::nullopt;
        return stranger ? std::optional(talk_.refuse(seen, *stranger)) : std::nullopt;
    }

    /// Nothing once a claim like this would be granted if it were created now.
    std::optional<plan> await_grant(const call_observation& seen, const result<claim_spec>& spec, instant now) const {
        if (!spec) return talk_.refuse(seen, spec.error());
        if (auto refused = check_connections(seen, *spec)) return refused;
        if (!spec->needs_proof()) return std::nullopt;
        if (!seen.proof)
            return talk_.refuse(seen, not_granted(*spec, seen.proof.error().message), policy_collections());
        const instant first = first_provable_moment(*seen.proof);
        if (now >= first) return std::nullopt;
        if (over(now)) return time_out(seen, "the admission policy is not trusted until " + format_rfc3339(first));
        return plan{.wake_at = first};
    }

    /// Nothing once the directory of a declared mount is known to be fit.
    std::optional<plan> await_directory(const call_observation& seen, const claim_spec& spec, instant now) const {
        const claim_mount* mount = spec.configured_mount();
        if (!mount || !declares()) return std::nullopt;
        if (auto refused = check_volume_port(spec, *seen.install)) return talk_.refuse(seen, *refused);
        if (auto refused = check_paths(spec)) return talk_.refuse(seen, *refused);
        if (auto refused = check_clear_of_targets(spec, seen.registries)) return talk_.refuse(seen, *refused);
        if (!directory_) {
            return plan{
                .actions = {volume_request{
                    {seen.workspace->metadata.name, talk_.caller_namespace()}, job::inspect{mount->path}, now}}};
        }
        if (directory_->result == volume_outcome::unsafe_path)
            return talk_.refuse(seen, {reason::invalid_mount, directory_->message});
        if (directory_->result != volume_outcome::missing || !mount->must_exist) return std::nullopt;
        return talk_.refuse(seen, {reason::mount_not_found, mount->path + " does not exist on the content volume"});
    }

    /// The delete of the claim that this one replaces, if that is still to do.
    std::optional<plan> supersede(const call_observation& seen) {
        if (has_superseded_ || !declares() || !seen.replaced || !is_superseded(*seen.replaced, *seen.claim))
            return std::nullopt;
        superseded_ = seen.replaced->metadata.name;
        return plan{.actions = {remove_request(resource::claim, *seen.replaced, remove_if::same_object)}};
    }

    plan refuse_by_registry(const call_observation& seen, const refusal& refused,
                            std::vector<object_key> basis = {}) const {
        basis.push_back(talk_.runtime_key());
        if (auto registry = seen.runtime->registry_key()) basis.push_back(std::move(*registry));
        return talk_.refuse(seen, refused, basis);
    }

    bool over(instant now) const { return hung_up_ || now >= deadline_; }

    bool created(const sandbox_claim& claim) const { return create_unanswered_ || claim.metadata.uid == created_uid_; }

    /// Anyone who may create claims can write one for a real handle, with a class of their own choosing.
    bool trusts(const call_observation& seen, const sandbox_claim& claim, const claim_spec& wanted) const {
        return claim.metadata.uid == created_uid_ || holds(claim.status.conditions, condition_type::declared) ||
               matches_declared(claim.spec, wanted) ||
               (claim.spec.needs_proof() && (claim.ever_bound() || is_proven(claim, seen.proof)));
    }

    plan with_claim(const call_observation& seen, const claim_spec& wanted, instant now) {
        const sandbox_claim& claim = *seen.claim;
        if (!trusts(seen, claim, wanted)) {
            return refuse_by_registry(
                seen,
                {reason::declaration_mismatch,
                 to_string(claim.key()) + " holds this handle with a class, mount, targetPath or Connections that the "
                                          "ToolRegistry does not declare; delete it"});
        }
        const bool ready = claim.is(claim_phase::bound) && seen.offered && is_serving(claim, seen.objects);
        // At a full ceiling, the new claim would otherwise wait behind the one that it replaces.
        if (ready || claim.ready().reason == name_of(reason::ceiling_reached)) {
            if (auto removal = supersede(seen)) return std::move(*removal);
        }
        if (ready) return hand_over(seen, now);
        if (auto refused = limit_holding(claim))
            return withdrawing(talk_.refuse(seen, *refused), claim, created(claim));

        if (over(now)) {
            const condition last = claim.ready();
            const std::string cause = claim.status.phase
                                          ? fmt::format("{} is {} ({}): {}", to_string(claim.key()),
                                                        name_of(*claim.status.phase), last.reason, last.message)
                                          : to_string(claim.key()) + " has not been examined by the controller";
            // A claim with a slot may be one image pull from ready, and one with a mount is asked for by `mustExist`.
            const bool unwanted = claim.waits_for_slot() && !has_begun(claim, seen.objects) &&
                                  !claim.spec.shared_mount() && seen.waits_alone;
            return withdrawing(time_out(seen, cause), claim, unwanted);
        }
        if (has_renewed_ || created(claim) || !claim.status.phase) return {};
        const claim_status status = renewed(claim.status, now, settings_of(seen.runtime));
        has_renewed_ = status == claim.status;
        return has_renewed_ ? plan{} : talk_.use(seen, claim, status);
    }

    plan hand_over(const call_observation& seen, instant now) const {
        const sandbox_claim& claim = *seen.claim;
        claim_status status = renewed(claim.status, now, settings_of(seen.runtime));
        // A declaration of scratch, or an edit of the registry meanwhile, must not make it a stranger's claim.
        if (!claim.spec.needs_proof() && !holds(status.conditions, condition_type::declared))
            mark_declared(status, now);
        // Derived again, so that an edited status cannot send the agent elsewhere.
        acquired sandbox{claim.metadata.name, claim.metadata.uid, created(claim),
                         addresses_of(*seen.objects.service, seen.offered->spec)};
        if (const claim_mount* mount = claim.spec.shared_mount()) sandbox.mount = {mount->role, mount->id};
        sandbox.touch_every_seconds = touch_every_seconds(settings_of(seen.runtime));
        return answering(talk_.use(seen, claim, status), {200, json::serialize(encode(sandbox))});
    }

    plan with_failed_claim(const call_observation& seen, const sandbox_claim& failed, const claim_spec& wanted,
                           instant now) {
        const condition ready = failed.ready();
        // A replacement would only meet the same.
        for (const reason why : {reason::admission_denied, reason::session_not_stored}) {
            if (ready.reason == name_of(why) && (created(failed) || replacing_))
                return talk_.refuse(seen, {why, ready.message});
        }
        const std::string cause =
            fmt::format("{} failed ({}): {}", to_string(failed.key()), ready.reason, ready.message);
        if (replacing_ || over(now)) return talk_.refuse(seen, {reason::sandbox_failed, cause});
        // The old claim is the only record of its mount, so it stays unless a new one can be granted.
        if (auto waiting = await_grant(seen, next_spec(wanted), now)) return std::move(*waiting);
        met_failure_ = true;
        if (trusts(seen, failed, wanted)) call_.requested_by = failed.spec.requested_by;
        return talk_.in_turn({.actions = {remove_request(resource::claim, failed, remove_if::same_object)}},
                             call_.session_id);
    }

    plan create(const call_observation& seen, const claim_spec& wanted, instant now) const {
        if (call_.must_exist && !inherited_) {
            // The leader has seen every claim that was ever handed out.
            std::vector<object_key> basis;
            if (!seen.install->leads) basis.push_back({resource::claim, talk_.caller_namespace()});
            return talk_.refuse(seen,
                                {reason::sandbox_ended, fmt::format("session {} has no sandbox for handle {}",
                                                                    call_.session_id, call_.handle)},
                                basis);
        }
        if (auto reads = seen.awaited_record ? talk_.confirming({*seen.awaited_record}) : std::nullopt)
            return std::move(*reads);
        const auto next = next_spec(wanted);
        if (auto refused = declares() || inherited_ ? std::nullopt : check_not_ended(wanted, seen))
            return talk_.refuse(seen, *refused);
        if (auto waiting = await_grant(seen, next, now)) return std::move(*waiting);
        if (over(now)) return time_out(seen, "no claim could be created");
        claim_spec spec = *next;
        if (auto refused = check_session_limits(seen.session, spec, seen.runtime->spec.sandbox)) {
            return talk_.refuse_by_claims(seen, as_refusal_of_call(*refused), seen.session);
        }
        if (auto waiting = await_directory(seen, spec, now)) return std::move(*waiting);

        owner_reference owner = reference_to(resource::runtime, *seen.runtime);
        owner.block_owner_deletion = true;
        object_meta metadata{.namespace_ = talk_.caller_namespace(),
                             .labels = lookup_labels(spec),
                             .owner_references = {std::move(owner)}};
        // The name is the lock: only one claim can have it. If the leader turned one such claim down, so it may the
        // next.
        if (seen.spare && may_be_warm(spec) && !had_spare_) {
            metadata.name = seen.spare->name;
            spec.sandbox_id = seen.spare->sandbox_id;
        } else {
            metadata.generate_name = claim_name_prefix(call_.agent_runtime);
        }
        if (spec.has_lasting_files() || !spec.sandbox_id.empty()) metadata.finalizers.emplace_back(work_finalizer);
        return talk_.in_turn({.actions = {create_request({resource::claim, metadata.namespace_, metadata.name},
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
    result<delegation> user_;
    instant deadline_;
    /// The spec of the handle's last claim, if it had a mount; or why that mount cannot be passed on.
    std::optional<result<claim_spec>> inherited_;
    std::optional<volume_reply> directory_;
    std::string superseded_;
    bool has_superseded_ = false;
    std::string created_uid_;
    std::string_view start_ = "existing";
    bool create_unanswered_ = false;
    bool had_spare_ = false;
    bool hung_up_ = false;
    bool overtaken_ = false;
    bool has_renewed_ = false;
    bool met_failure_ = false;
    /// A Failed claim has been cleared away, so the next failure is the replacement's.
    bool replacing_ = false;
};

}  // namespace sandboxclaim
