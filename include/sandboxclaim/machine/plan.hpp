#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/http.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/sessions.hpp>
#include <sandboxclaim/ports/volume.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// Reads an object, or a collection, from the API server into the store. A cache may lag a `kubectl apply`.
struct confirm {
    object_key key{};

    bool operator==(const confirm&) const = default;
};

using action = std::variant<cluster_request, confirm, volume_request, session_query>;

/// How an action went. Whatever its port, `result` is `ok` if the plan is to go on.
struct action_reply : cluster_reply {
    volume_reply files{};
    bool session_gone{};
    instant at{};
};

/// A Kubernetes Event.
struct notice {
    owner_reference about{};
    std::string namespace_{};
    std::string reason{};
    std::string message{};
    /// Good news, where the rest are warnings.
    bool normal{};

    bool operator==(const notice&) const = default;
};

/// What to do next. Actions run in order until one fails, and it is safe to stop after any of them.
struct plan {
    std::vector<action> actions{};
    /// That many at the start do not depend on each other, and go at once.
    std::size_t together{};
    /// So do the last two.
    bool ends_in_pair{};
    /// Published once every action has succeeded.
    std::vector<notice> notices{};
    /// Sent once every action has succeeded, and ends the call.
    std::optional<api_reply> reply{};
    instant wake_at = never;
    /// One plan at a time runs under each lock. The others are dropped, and made afresh when it is done.
    std::string lock{};

    bool operator==(const plan&) const = default;
};

/// A session's writes go one at a time, so that each call counts the claims of the one before.
inline std::string session_lock(const object_key& runtime, std::string_view session) {
    return fmt::format("{}/{}/{}", runtime.namespace_, runtime.name, session);
}

inline notice notice_of(resource type, const api_object& about, const refusal& what) {
    return {reference_to(type, about), about.metadata.namespace_, std::string(name_of(what.why)), what.message};
}

inline cluster_request create_request(object_key key, json::object body) {
    return {verb::create, std::move(key), std::move(body)};
}

inline cluster_request status_request(resource type, const api_object& object, json::value status) {
    const object_meta& seen = object.metadata;
    const object_meta same{
        .name = seen.name, .namespace_ = seen.namespace_, .uid = seen.uid, .resource_version = seen.resource_version};
    return {verb::update_status, object.key_as(type), manifest(type, same, std::move(status), "status")};
}

inline cluster_request status_request(const sandbox_claim& claim, const claim_status& status) {
    return status_request(resource::claim, claim, encode(status));
}

enum class remove_if : std::uint8_t { same_object, unchanged };

inline cluster_request remove_request(resource type, const api_object& object, remove_if guard) {
    json::object preconditions{{"uid", object.metadata.uid}};
    if (guard == remove_if::unchanged) preconditions["resourceVersion"] = object.metadata.resource_version;
    return {verb::remove,
            object.key_as(type),
            {{"apiVersion", "v1"},
             {"kind", "DeleteOptions"},
             {"propagationPolicy", "Background"},
             {"preconditions", std::move(preconditions)}}};
}

/// Remembers what has been confirmed, so that a refusal costs one read of each object that it rests on.
class confirmations {
public:
    void record(const action& done, const cluster_reply& reply) {
        const auto* read = std::get_if<confirm>(&done);
        if (read && reply.result == outcome::ok) confirmed_.insert(read->key);
    }

    /// The reads that are still owed; nothing when there are none.
    std::optional<plan> owed(const std::vector<object_key>& basis) const {
        plan reads;
        for (const object_key& key : basis) {
            if (!confirmed_.contains(key)) reads.actions.emplace_back(confirm{key});
        }
        return reads.actions.empty() ? std::nullopt : std::optional(std::move(reads));
    }

private:
    std::set<object_key> confirmed_;
};

}  // namespace sandboxclaim
