#pragma once

#include <sandboxclaim/model/object.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandboxclaim {

enum class class_kind : std::uint8_t { sandbox_class, cluster_sandbox_class };
BOOST_DESCRIBE_ENUM(class_kind, sandbox_class, cluster_sandbox_class)

struct class_reference {
    std::string name{};
    class_kind kind = class_kind::sandbox_class;

    bool operator==(const class_reference&) const = default;

    /// Each kind has one place, and a miss never tries the other.
    object_key key_from(const std::string& namespace_) const {
        if (kind == class_kind::cluster_sandbox_class) return {resource::cluster_sandbox_class, "", name};
        return {resource::sandbox_class, namespace_, name};
    }
};
BOOST_DESCRIBE_STRUCT(class_reference, (), (name, kind))

inline constexpr std::string_view scratch_role = "scratch";
inline constexpr std::string_view session_role = "session";

struct claim_mount {
    std::string role{scratch_role};
    std::string id{};
    std::string path{};
    bool must_exist{};

    bool operator==(const claim_mount&) const = default;

    bool is_scratch() const { return role.empty() || role == scratch_role; }
};
BOOST_DESCRIBE_STRUCT(claim_mount, (), (role, id, path, must_exist))

struct connection_binding {
    std::string role{};
    std::string name{};

    bool operator==(const connection_binding&) const = default;
};
BOOST_DESCRIBE_STRUCT(connection_binding, (), (role, name))

struct requester {
    std::string subject{};
    std::string agent{};

    bool operator==(const requester&) const = default;
};
BOOST_DESCRIBE_STRUCT(requester, (), (subject, agent))

struct claim_enrolment {
    std::string connection{};
    std::string subject{};
    std::optional<duration> max_duration{};

    duration length() const { return max_duration.value_or(std::chrono::minutes(15)); }
};
BOOST_DESCRIBE_STRUCT(claim_enrolment, (), (connection, subject, max_duration))

struct claim_spec {
    name_reference agent_runtime_ref{};
    class_reference class_ref{};
    std::string session_id{};
    std::string handle{};
    std::string target_path{};
    std::vector<claim_mount> mounts{};
    std::optional<claim_mount> mount{};
    std::vector<connection_binding> connections{};
    std::optional<requester> requested_by{};
    std::string declared_by{};
    std::optional<std::int32_t> max_instances{};
    std::optional<claim_enrolment> enrolment{};
    /// That of the spare which the claim takes. Empty for a cold start.
    std::string sandbox_id{};

    /// The mount in either spelling; null for scratch, whether that is written out or not.
    const claim_mount* shared_mount() const {
        const claim_mount* found = mounts.empty() ? nullptr : mounts.data();
        if (!found && mount) found = &*mount;
        return found && !found->is_scratch() ? found : nullptr;
    }

    /// Null unless the mount is of a configured role.
    const claim_mount* configured_mount() const {
        const claim_mount* found = shared_mount();
        return found && found->role != session_role ? found : nullptr;
    }

    std::string_view role() const { return shared_mount() ? shared_mount()->role : scratch_role; }

    bool has_lasting_files() const { return shared_mount() || !target_path.empty(); }

    /// Whether it asks for something that only the daemon may grant.
    bool needs_proof() const { return has_lasting_files() || !connections.empty() || enrolment; }
};
BOOST_DESCRIBE_STRUCT(claim_spec, (),
                      (agent_runtime_ref, class_ref, session_id, handle, target_path, mounts, mount, connections,
                       requested_by, declared_by, max_instances, enrolment, sandbox_id))

enum class claim_phase : std::uint8_t { pending, queued, bound, completed, failed };
BOOST_DESCRIBE_ENUM(claim_phase, pending, queued, bound, completed, failed)

namespace condition_type {
inline constexpr std::string_view ready = "Ready";
/// The claim has been Bound, whatever its phase is now.
inline constexpr std::string_view ever_bound = "EverBound";
/// The claim was seen to match its ToolRegistry's entry, so a later edit of the registry does not disown it.
inline constexpr std::string_view declared = "Declared";
/// The spec has been edited, and the claim goes on as it was.
inline constexpr std::string_view edit_ignored = "EditIgnored";
inline constexpr std::string_view provenance = "ProvenanceVerified";
/// The claim has ended, and its work has been promoted or put on record.
inline constexpr std::string_view settled = "Settled";
/// The sandbox has the browser session of the user in `declaredBy`, and is handed to nobody else.
inline constexpr std::string_view personal_session = "PersonalSession";
inline constexpr std::string_view test_hosts = "InsecureEgressTestHosts";
/// An enrolment's pod has been made, so there will be no other.
inline constexpr std::string_view pod_created = "PodCreated";
/// When an enrolment came to its end.
inline constexpr std::string_view ended = "Ended";
}  // namespace condition_type

namespace condition_reason {
inline constexpr std::string_view written_by_operator = "WrittenByOperator";
inline constexpr std::string_view bound_before_policy = "BoundBeforePolicy";
inline constexpr std::string_view work_kept = "WorkKept";
}  // namespace condition_reason

/// Holds a claim until its work is settled, its mount is on record, and no other can take its spare.
inline constexpr std::string_view work_finalizer = "omnia.altairalabs.ai/sandbox-work";

/// A grant that the session store has honoured. It is forgotten once it has expired.
struct spent_grant {
    std::string id{};
    /// Tells the call that spent it from any other.
    std::string by{};
    std::optional<instant> expires_at{};

    bool operator==(const spent_grant&) const = default;
};
BOOST_DESCRIBE_STRUCT(spent_grant, (), (id, by, expires_at))

struct claim_status {
    std::optional<claim_phase> phase{};
    std::string view_address{};
    std::optional<instant> expires_at{};
    string_map addresses{};
    std::string sandbox_name{};
    std::optional<instant> last_used_at{};
    /// For this long after `last_used_at`, a touch may be accepted without being written.
    std::optional<std::int64_t> touch_interval_seconds{};
    /// Set when a change of phase has moved `last_used_at` since the last use.
    std::optional<instant> idle_since{};
    std::optional<instant> release_at{};
    std::string last_synced_version{};
    std::optional<instant> last_synced_at{};
    std::string sync_error{};
    std::string volume_sub_path{};
    /// Whose volume that is. The Workspace may be deleted before the last promotion.
    std::string workspace{};
    /// The spec as it was first examined, in JSON. It stands if the schema lets an edit through.
    std::string pinned_spec{};
    std::vector<condition> conditions{};
    /// The cluster IP of its egress proxy. The pod knows no other, so a new Service must have it again.
    std::string proxy_ip{};
    std::vector<spent_grant> spent_grants{};

    bool operator==(const claim_status&) const = default;
};
BOOST_DESCRIBE_STRUCT(claim_status, (),
                      (phase, view_address, expires_at, addresses, sandbox_name, last_used_at, touch_interval_seconds,
                       idle_since, release_at, last_synced_version, last_synced_at, sync_error, volume_sub_path,
                       workspace, pinned_spec, conditions, proxy_ip, spent_grants))

struct sandbox_claim : api_object {
    claim_spec spec{};
    claim_status status{};
    /// The stored spec is not `spec`, which is the pinned one.
    bool spec_edited{};

    object_key key() const { return key_as(resource::claim); }
    object_key runtime_key() const { return {resource::runtime, metadata.namespace_, spec.agent_runtime_ref.name}; }
    object_key class_key() const { return spec.class_ref.key_from(metadata.namespace_); }
    object_key sandbox_key(resource type) const { return {type, metadata.namespace_, sandbox_name_of(metadata.name)}; }
    object_key proxy_key(resource type) const { return {type, metadata.namespace_, proxy_name_of(metadata.name)}; }
    object_key connection_key(const std::string& name) const {
        return {resource::connection, metadata.namespace_, name};
    }
    /// The Secret that holds the grant of its pod.
    object_key grant_key() const {
        return {resource::secret, metadata.namespace_,
                sandbox_name_of(metadata.name) + (spec.enrolment ? "-enrolment" : "-session")};
    }

    /// Selects this claim's pod, and never that of an earlier claim with the same name.
    const std::string& sandbox_id() const { return warm() ? spec.sandbox_id : metadata.uid; }
    bool warm() const { return !spec.sandbox_id.empty(); }
    /// It does not exist, and stands in for the claim that a spare is for.
    bool is_stand_in() const { return warm() && metadata.uid.empty(); }
    bool needs_finalizer() const { return spec.has_lasting_files() || warm(); }

    bool is(claim_phase phase) const { return status.phase == phase; }
    bool live() const { return !deleting() && !is(claim_phase::failed) && !is(claim_phase::completed); }
    bool holds_slot() const { return live() && (is(claim_phase::pending) || is(claim_phase::bound)); }
    bool waits_for_slot() const { return live() && !holds_slot(); }
    bool ever_bound() const { return is(claim_phase::bound) || holds(status.conditions, condition_type::ever_bound); }

    bool has_finalizer() const { return std::ranges::contains(metadata.finalizers, work_finalizer); }
    bool settled() const { return holds(status.conditions, condition_type::settled); }
    /// It has ended, and its pod may still be writing or its work may still be on the way.
    bool settling() const { return !live() && has_finalizer() && !settled(); }
    bool written_by_operator() const { return has(condition_type::provenance, condition_reason::written_by_operator); }

    bool has(std::string_view type, std::string_view reason_name) const {
        const condition* found = find_condition(status.conditions, type);
        return found && found->status == "True" && found->reason == reason_name;
    }

    /// The reason and message behind the phase.
    condition ready() const {
        const condition* found = find_condition(status.conditions, condition_type::ready);
        return found ? *found : condition{};
    }
};
BOOST_DESCRIBE_STRUCT(sandbox_claim, (api_object), (spec, status))

}  // namespace sandboxclaim
