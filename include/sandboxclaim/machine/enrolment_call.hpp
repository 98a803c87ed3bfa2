#pragma once

#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/machine/mount_grant.hpp>
#include <sandboxclaim/model/enrolment_calls.hpp>
#include <sandboxclaim/model/stored_session.hpp>
#include <sandboxclaim/policy/enrolment.hpp>
#include <sandboxclaim/policy/identity.hpp>
#include <sandboxclaim/ports/crypto.hpp>

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// Everything that the answer to a person rests on. Null means that the object was not found.
struct enrolment_observation {
    const installation* install{};
    /// The token's, if it owns its namespace.
    const team_workspace* workspace{};
    const sandbox_connection* connection{};
    const sandbox_class* offered{};
    const sandbox_claim* claim{};
    provenance proof = refusal{reason::enrolment_not_granted, "no admission policy is in force"};
};

/// Begins, shows or cancels an enrolment, or removes a stored session. It never waits for a pod.
class enrolment_call_machine {
public:
    enrolment_call_machine(person asker, enrolment_call call, const crypto_port& crypto)
        : asker_(std::move(asker)),
          call_(std::move(call)),
          crypto_(crypto),
          pseudonym_(pseudonym_from(crypto.sha256(asker_.sub))) {}

    const person& asker() const { return asker_; }
    const enrolment_call& call() const { return call_; }

    /// Empty if the call can concern none.
    std::string claim_name(const sandbox_connection* connection) const {
        if (!connection) return call_.enrolment;
        const auto subject = session_subject(asker_, *connection);
        return subject ? enrolment_name(crypto_.sha256(call_.connection + "/" + *subject)) : "";
    }

    void record(const action& done, const cluster_reply& reply) {
        confirmed_.record(done, reply);
        const auto* request = std::get_if<cluster_request>(&done);
        if (!request) return;
        if (reply.result == outcome::rejected)
            rejection_ = refusal{reason::objects_rejected, "the API server refused: " + reply.message};
        if (request->action == verb::create && reply.result == outcome::ok)
            created_ = decode<sandbox_claim>(reply.body);
    }

    plan step(const enrolment_observation& seen, instant now) const {
        if (rejection_) return refuse(*rejection_);
        if (created_) return tell(201, *created_);
        if (!seen.workspace)
            return refuse({reason::wrong_caller,
                           "the identity token's Workspace does not exist, or does not own a namespace that is served"},
                          {{resource::workspace}});
        const std::string& namespace_ = seen.workspace->spec.namespace_.name;
        if (call_.connection.empty()) return show_or_cancel(seen, {resource::claim, namespace_, call_.enrolment});

        if (auto refused = check_enrolment_configured(*seen.install)) return refuse(*refused);
        const object_key key{resource::connection, namespace_, call_.connection};
        if (!seen.connection) return refuse({reason::connection_not_found, to_string(key) + " does not exist"}, {key});
        if (call_.asked != enrolment_verb::begin) return forget(seen);
        const auto subject = session_subject(asker_, *seen.connection);
        return subject ? begin(seen, *subject, now) : refuse(subject.error(), {key});
    }

private:
    plan refuse(const refusal& refused, const std::vector<object_key>& basis = {}) const {
        return confirmed_.owed(basis).value_or(plan{.reply = to_reply(refused)});
    }

    static plan tell(int status, const sandbox_claim& claim) {
        const condition ready = claim.ready();
        const enrolment_state state{claim.metadata.name,
                                    claim.spec.enrolment.value_or(claim_enrolment{}).connection,
                                    claim.status.phase.value_or(claim_phase::pending),
                                    ready.reason,
                                    ready.message,
                                    claim.written_by_operator() ? claim.status.view_address : "",
                                    claim.status.expires_at.value_or(enrolment_times(claim).start_by())};
        return {.reply = api_reply{status, json::serialize(encode(state))}};
    }

    bool may_see(const sandbox_claim& claim) const {
        return asker_.is_owner() || claim.spec.requested_by.value_or(requester{}).subject == pseudonym_;
    }

    plan show_or_cancel(const enrolment_observation& seen, const object_key& key) const {
        // A view's address soon passes to another pod, so no answer comes from the cache alone.
        if (auto reads = confirmed_.owed({key})) return std::move(*reads);
        const bool cancels = call_.asked == enrolment_verb::cancel;
        if (!seen.claim || !seen.claim->spec.enrolment || seen.claim->deleting())
            return cancels ? plan{.reply = no_content()}
                           : refuse({reason::unknown_sandbox, "there is no enrolment " + key.name});
        if (!may_see(*seen.claim))
            return refuse(
                {reason::wrong_caller, "only the person who began an enrolment, or an owner, may see or end it"});
        if (!cancels) return tell(200, *seen.claim);
        return {.actions = {remove_request(resource::claim, *seen.claim, remove_if::same_object)},
                .reply = no_content()};
    }

    /// Whatever the Connection says of `perUser` now, since either kind may have been stored before.
    plan forget(const enrolment_observation& seen) const {
        const bool shared = call_.asked == enrolment_verb::forget_shared_session;
        if (shared && !asker_.is_owner())
            return refuse({reason::insufficient_role, "only an owner of the Workspace may remove a shared session"});
        const session_store_settings& store = *seen.install->session_store();
        if (!store.embedded)
            return refuse({reason::enrolment_not_configured, "sessions are in an outside store; remove it there"});
        if (auto reads = confirmed_.owed({seen.connection->key()})) return std::move(*reads);
        const std::string hash =
            crypto_.sha256(session_identity(seen.connection->metadata.uid, shared ? "" : asker_.vuid));
        return {.actions = {cluster_request{verb::remove, stored_session_key(store.service.namespace_, hash)}},
                .reply = no_content()};
    }

    plan begin(const enrolment_observation& seen, const std::string& subject, instant now) const {
        if (seen.install->draining)
            return refuse({reason::draining, "the daemon is being drained, and admits nothing"});
        if (seen.claim) return meet(*seen.claim, subject);

        const sandbox_claim claim = draft(seen, subject);
        if (auto refused = check(seen, claim)) return refuse(*refused, outfit_basis(claim));
        if (!seen.proof) return refuse(not_granted(claim.spec, seen.proof.error().message), policy_collections());
        if (const instant first = first_provable_moment(*seen.proof); now < first) return {.wake_at = first};
        json::value spec = encode(claim.spec);
        spec.get_object().erase("agentRuntimeRef");
        return {.actions = {create_request(claim.key(), manifest(resource::claim, claim.metadata, std::move(spec)))},
                .lock = session_lock(claim.runtime_key(), claim.spec.session_id)};
    }

    /// The one that is under way is the answer, and one that has ended makes way.
    plan meet(const sandbox_claim& found, const std::string& subject) const {
        if (auto reads = confirmed_.owed({found.key()})) return std::move(*reads);
        const auto& asked = found.spec.enrolment;
        if (!asked || asked->connection != call_.connection || asked->subject != subject ||
            (found.live() && !may_see(found)))
            return refuse({reason::declaration_mismatch,
                           to_string(found.key()) + " has this enrolment's name, and is something else; delete it"});
        if (found.live()) return tell(200, found);
        return found.deleting() ? plan{}
                                : plan{.actions = {remove_request(resource::claim, found, remove_if::same_object)}};
    }

    sandbox_claim draft(const enrolment_observation& seen, const std::string& subject) const {
        const class_connection* role = seen.offered ? session_role_of(seen.offered->spec) : nullptr;
        sandbox_claim claim;
        claim.spec = {
            .class_ref = seen.connection->spec.browser_session.value_or(browser_session{}).class_to_enrol_in(),
            .session_id = enrolment_session,
            .connections = {{role ? role->role : "", call_.connection}},
            .requested_by = requester{pseudonym_},
            .enrolment = claim_enrolment{call_.connection, subject, call_.max_duration}};
        claim.metadata = {.name = claim_name(seen.connection),
                          .namespace_ = seen.connection->metadata.namespace_,
                          .labels = lookup_labels(claim.spec),
                          .owner_references = {reference_to(resource::connection, *seen.connection)}};
        return claim;
    }

    verdict check(const enrolment_observation& seen, const sandbox_claim& claim) const {
        if (!seen.offered) return refusal{reason::class_not_found, to_string(claim.class_key()) + " does not exist"};
        if (auto refused = first_refusal(*seen.offered, check_class, check_interactive)) return refused;
        const auto bound = outfit_of(claim, *seen.offered, {{call_.connection, seen.connection}}, *seen.install);
        return bound ? verdict() : bound.error();
    }

    person asker_;
    enrolment_call call_;
    const crypto_port& crypto_;
    std::string pseudonym_;
    confirmations confirmed_;
    verdict rejection_;
    std::optional<sandbox_claim> created_;
};

}  // namespace sandboxclaim
