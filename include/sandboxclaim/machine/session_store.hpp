#pragma once

#include <sandboxclaim/core/base64.hpp>
#include <sandboxclaim/machine/dialogue.hpp>
#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/model/stored_session.hpp>
#include <sandboxclaim/policy/grant.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// Null means that the object was not found.
struct store_observation {
    const sandbox_claim* claim{};
    const sandbox_connection* connection{};
    const session_shelf* shelf{};
};

/// What can be said of a call of the session store before its grant is looked at.
inline result<grant_use> use_of_store_call(const api_request& request) {
    if (request.path != session_store_route)
        return refusal{reason::unknown_route, fmt::format("the only route is {}", session_store_route)};
    if (request.method == "GET") return grant_use::read;
    if (request.method == "PUT" || request.method == "POST") return grant_use::write;
    return refusal{reason::method_not_allowed, "this route takes only GET, PUT and POST"};
}

/// The parser's words could quote a cookie, so they are not passed on.
inline verdict check_session(std::string_view body) {
    if (body.size() > max_session_bytes)
        return refusal{reason::request_too_large, fmt::format("the session is over {} bytes", max_session_bytes)};
    boost::system::error_code error;
    if (json::parse(body, error, {}, {.max_depth = 64}).is_object()) return std::nullopt;
    return refusal{reason::invalid_request, "the session must be a JSON object, nested at most 64 deep"};
}

/// Honours one grant. It is spent by a conditional write of its claim, so of any calls at any replicas, one succeeds.
class store_machine {
public:
    /// `secret` is where the grant's session is kept, and `call_id` is like that of no other call.
    store_machine(grant given, object_key secret, std::string session, std::string call_id)
        : grant_(std::move(given)),
          secret_(std::move(secret)),
          session_(std::move(session)),
          call_id_(std::move(call_id)) {}

    object_key claim_key() const { return {resource::claim, grant_.namespace_, grant_.claim}; }
    object_key connection_key() const { return {resource::connection, grant_.namespace_, grant_.connection}; }
    object_key shelf() const { return shelf_key(secret_.namespace_, grant_.connection_uid); }

    void record(const action& done, const cluster_reply& reply) {
        confirmed_.record(done, reply);
        const auto* request = std::get_if<cluster_request>(&done);
        if (!request) return;
        if (reply.result == outcome::rejected)
            failure_ =
                refusal{reason::unavailable, fmt::format("the API server refuses to {} the store's {}",
                                                         verb_names.at(static_cast<std::size_t>(request->action)),
                                                         info_of(request->key.type).kind)};
        if (request->key.type != resource::secret) return;
        if (request->action != verb::get) {
            exists_ = reply.result == outcome::already_exists || (exists_ && reply.result != outcome::not_found);
        } else if (reply.result == outcome::not_found) {
            failure_ = refusal{reason::session_not_stored, "no session is stored for this Connection and user"};
        } else if (reply.result == outcome::ok) {
            session_ = from_base64(value_at(decode<authority_copy>(reply.body).data, session_file));
            has_read_ = true;
        }
    }

    plan step(const store_observation& seen, instant now) const {
        if (failure_) return {.reply = to_reply(*failure_)};
        // A revocation has to hold at once, so the cache is not enough.
        if (auto reads = confirmed_.owed({claim_key(), connection_key()})) return std::move(*reads);
        if (!seen.connection || seen.connection->metadata.uid != grant_.connection_uid || seen.connection->deleting())
            return {.reply = to_reply({reason::sandbox_ended, "the grant's Connection has been deleted"})};
        if (!seen.claim || seen.claim->metadata.uid != grant_.claim_uid) return ended();

        const std::vector<spent_grant>& spent = seen.claim->status.spent_grants;
        const auto earlier = std::ranges::find(spent, grant_.jti, &spent_grant::id);
        if (earlier != spent.end()) {
            if (earlier->by != call_id_) return {.reply = to_reply({reason::grant_spent, "the grant has been used"})};
            return grant_.use == grant_use::read ? plan{.reply = api_reply{200, session_}} : write(seen);
        }
        if (!seen.claim->live()) return ended();
        // All but the write itself goes first, so that a failure leaves the grant good for another try.
        if (grant_.use == grant_use::read && !has_read_) return {.actions = {cluster_request{verb::get, secret_}}};
        if (grant_.use == grant_use::write && !seen.shelf) return {.actions = {shelf_request()}};
        return spend(*seen.claim, now);
    }

private:
    static plan ended() { return {.reply = to_reply({reason::sandbox_ended, "the grant's claim has ended"})}; }

    plan spend(const sandbox_claim& claim, instant now) const {
        claim_status status = claim.status;
        // The margin is for another replica's clock.
        std::erase_if(status.spent_grants,
                      [now](const spent_grant& one) { return one.expires_at < now - std::chrono::minutes(5); });
        status.spent_grants.push_back({grant_.jti, call_id_, grant_.expiry()});
        return {.actions = {status_request(claim, status)}};
    }

    static object_meta metadata_for(const object_key& key) {
        return {.name = key.name,
                .namespace_ = key.namespace_,
                .labels = {{label::managed_by, manager_name}, {label::browser_sessions, "true"}}};
    }

    cluster_request shelf_request() const {
        const shelf_data data{grant_.namespace_, grant_.connection, grant_.connection_uid};
        return create_request(shelf(), manifest(resource::session_shelf, metadata_for(shelf()), encode(data), "data"));
    }

    plan write(const store_observation& seen) const {
        if (!seen.shelf) return {.actions = {shelf_request()}};
        object_meta metadata = metadata_for(secret_);
        metadata.owner_references = {reference_to(resource::session_shelf, *seen.shelf)};
        json::object secret =
            manifest(resource::secret, metadata, json::object{{session_file, to_base64(session_)}}, "data");
        // With no name in the key of a create, one that exists is not read back.
        return {.actions = {exists_ ? cluster_request{verb::update, secret_, std::move(secret)}
                                    : create_request({resource::secret, secret_.namespace_}, std::move(secret))},
                .reply = no_content()};
    }

    grant grant_;
    object_key secret_;
    std::string session_;
    std::string call_id_;
    confirmations confirmed_;
    verdict failure_;
    bool has_read_ = false;
    bool exists_ = false;
};

/// Removes a shelf, and with it the sessions, once the API server itself has said that their Connection is gone.
class shelf_machine {
public:
    void record(const action& done, const cluster_reply& reply) {
        if (std::holds_alternative<confirm>(done) && reply.result == outcome::ok)
            found_uid_ = decode<api_object>(reply.body).metadata.uid;
    }

    /// `connection` is what the cache has under the shelf's name for it, or null.
    plan step(const session_shelf& shelf, const api_object* connection, instant now) {
        const std::string& uid = shelf.data.connection_uid;
        if ((connection && connection->metadata.uid == uid) || shelf.deleting()) return {};
        if (!found_uid_) return {.actions = {confirm{shelf.connection_key()}}};
        if (*found_uid_ != uid)
            return {.actions = {remove_request(resource::session_shelf, shelf, remove_if::same_object)}};
        found_uid_.reset();
        return {.wake_at = now + std::chrono::minutes(1)};
    }

private:
    std::optional<std::string> found_uid_;
};

}  // namespace sandboxclaim
