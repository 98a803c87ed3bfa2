#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// Why a call was refused, or why a claim is in its phase.
enum class reason : std::uint8_t {
    // Refusals of the Sandbox API.
    invalid_request,
    unauthenticated,
    wrong_caller,
    unknown_route,
    unknown_sandbox,
    method_not_allowed,
    declaration_mismatch,
    sandbox_ended,
    request_too_large,
    headers_too_large,
    max_per_session,
    max_instances,
    too_many_requests,
    sandbox_failed,
    unavailable,
    draining,
    timeout,
    invalid_delegation,
    wrong_delegation,
    insufficient_role,
    unknown_mount_role,
    invalid_mount_role,
    unknown_version,
    no_workspace,
    no_target_path,
    provenance_not_verified,
    sandbox_not_bound,
    sync_conflict,
    tree_too_large,
    sync_refused,
    sync_failed,
    grant_spent,
    // Bound, and Completed.
    sandbox_ready,
    session_stored,
    // Queued.
    ceiling_reached,
    session_limit_reached,
    instance_limit_reached,
    // Pending.
    starting,
    waiting_for_storage,
    waiting_for_service,
    unschedulable,
    quota_exceeded,
    pod_rejected,
    image_pull_failed,
    container_failed,
    waiting_for_egress_proxy,
    clearing_previous_enrolment,
    // Failed.
    invalid_claim,
    runtime_not_found,
    invalid_runtime,
    sandboxes_disabled,
    class_not_found,
    invalid_class,
    workload_not_supported,
    no_workspace_storage,
    workspace_not_supported,
    mount_not_permitted,
    mount_not_granted,
    invalid_mount,
    mount_not_found,
    session_workspace_unavailable,
    target_path_not_granted,
    connections_not_granted,
    connection_required,
    connections_not_configured,
    connection_not_found,
    invalid_connection,
    connection_role_unknown,
    connection_kind_not_accepted,
    connection_conflict,
    connection_needs_user,
    session_not_stored,
    enrolment_not_configured,
    enrolment_not_granted,
    class_not_interactive,
    enrolment_unschedulable,
    enrolment_expired,
    enrolment_failed,
    admission_denied,
    policy_widened,
    objects_rejected,
    sandbox_never_ready,
    queue_wait_exceeded,
};

struct reason_info {
    reason why;
    std::string_view name;
    /// The status of a reply that refuses a call for this reason.
    int http_status;
};

inline constexpr auto reason_table = std::to_array<reason_info>({
    {reason::invalid_request, "InvalidRequest", 400},
    {reason::unauthenticated, "Unauthenticated", 401},
    {reason::wrong_caller, "WrongCaller", 403},
    {reason::unknown_route, "UnknownRoute", 404},
    {reason::unknown_sandbox, "UnknownSandbox", 404},
    {reason::method_not_allowed, "MethodNotAllowed", 405},
    {reason::declaration_mismatch, "DeclarationMismatch", 409},
    {reason::sandbox_ended, "SandboxEnded", 410},
    {reason::request_too_large, "RequestTooLarge", 413},
    {reason::headers_too_large, "HeadersTooLarge", 431},
    {reason::max_per_session, "MaxPerSession", 429},
    {reason::max_instances, "MaxInstances", 429},
    {reason::too_many_requests, "TooManyRequests", 429},
    {reason::sandbox_failed, "SandboxFailed", 502},
    {reason::unavailable, "Unavailable", 503},
    {reason::draining, "Draining", 503},
    {reason::timeout, "Timeout", 504},
    {reason::invalid_delegation, "InvalidDelegation", 401},
    {reason::wrong_delegation, "WrongDelegation", 403},
    {reason::insufficient_role, "InsufficientRole", 403},
    {reason::unknown_mount_role, "UnknownMountRole", 422},
    {reason::invalid_mount_role, "InvalidMountRole", 422},
    {reason::unknown_version, "UnknownVersion", 404},
    {reason::no_workspace, "NoWorkspace", 409},
    {reason::no_target_path, "NoTargetPath", 409},
    {reason::provenance_not_verified, "ProvenanceNotVerified", 409},
    {reason::sandbox_not_bound, "SandboxNotBound", 409},
    {reason::sync_conflict, "SyncConflict", 409},
    {reason::tree_too_large, "TreeTooLarge", 409},
    {reason::sync_refused, "SyncRefused", 409},
    {reason::sync_failed, "SyncFailed", 503},
    {reason::grant_spent, "GrantSpent", 409},
    {reason::sandbox_ready, "SandboxReady", 200},
    {reason::session_stored, "SessionStored", 200},
    {reason::ceiling_reached, "CeilingReached", 504},
    {reason::session_limit_reached, "SessionLimitReached", 429},
    {reason::instance_limit_reached, "InstanceLimitReached", 429},
    {reason::starting, "Starting", 504},
    {reason::waiting_for_storage, "WaitingForStorage", 504},
    {reason::waiting_for_service, "WaitingForService", 504},
    {reason::unschedulable, "Unschedulable", 504},
    {reason::quota_exceeded, "QuotaExceeded", 504},
    {reason::pod_rejected, "PodRejected", 504},
    {reason::image_pull_failed, "ImagePullFailed", 504},
    {reason::container_failed, "ContainerFailed", 504},
    {reason::waiting_for_egress_proxy, "WaitingForEgressProxy", 504},
    {reason::clearing_previous_enrolment, "ClearingPreviousEnrolment", 504},
    {reason::invalid_claim, "InvalidClaim", 422},
    {reason::runtime_not_found, "RuntimeNotFound", 403},
    {reason::invalid_runtime, "InvalidRuntime", 422},
    {reason::sandboxes_disabled, "SandboxesDisabled", 403},
    {reason::class_not_found, "ClassNotFound", 422},
    {reason::invalid_class, "InvalidClass", 422},
    {reason::workload_not_supported, "WorkloadNotSupported", 422},
    {reason::no_workspace_storage, "NoWorkspaceStorage", 422},
    {reason::workspace_not_supported, "WorkspaceNotSupported", 422},
    {reason::mount_not_permitted, "MountNotPermitted", 422},
    {reason::mount_not_granted, "MountNotGranted", 403},
    {reason::invalid_mount, "InvalidMount", 422},
    {reason::mount_not_found, "MountNotFound", 422},
    {reason::session_workspace_unavailable, "SessionWorkspaceUnavailable", 422},
    {reason::target_path_not_granted, "TargetPathNotGranted", 403},
    {reason::connections_not_granted, "ConnectionsNotGranted", 403},
    {reason::connection_required, "ConnectionRequired", 422},
    {reason::connections_not_configured, "ConnectionsNotConfigured", 422},
    {reason::connection_not_found, "ConnectionNotFound", 422},
    {reason::invalid_connection, "InvalidConnection", 422},
    {reason::connection_role_unknown, "ConnectionRoleUnknown", 422},
    {reason::connection_kind_not_accepted, "ConnectionKindNotAccepted", 422},
    {reason::connection_conflict, "ConnectionConflict", 422},
    {reason::connection_needs_user, "ConnectionNeedsUser", 401},
    {reason::session_not_stored, "SessionNotStored", 409},
    {reason::enrolment_not_configured, "EnrolmentNotConfigured", 422},
    {reason::enrolment_not_granted, "EnrolmentNotGranted", 403},
    {reason::class_not_interactive, "ClassNotInteractive", 422},
    {reason::enrolment_unschedulable, "EnrolmentUnschedulable", 502},
    {reason::enrolment_expired, "EnrolmentExpired", 502},
    {reason::enrolment_failed, "EnrolmentFailed", 502},
    {reason::admission_denied, "AdmissionDenied", 403},
    {reason::policy_widened, "PolicyWidened", 502},
    {reason::objects_rejected, "ObjectsRejected", 502},
    {reason::sandbox_never_ready, "SandboxNeverReady", 502},
    {reason::queue_wait_exceeded, "QueueWaitExceeded", 502},
});

static_assert(std::ranges::all_of(reason_table,
                                  [](const reason_info& row) {
                                      return &row == &reason_table.at(static_cast<std::size_t>(row.why));
                                  }),
              "reason_table lists the reasons in the order of the enum");

constexpr std::string_view name_of(reason why) {
    return reason_table.at(static_cast<std::size_t>(why)).name;
}

constexpr int http_status_of(reason why) {
    return reason_table.at(static_cast<std::size_t>(why)).http_status;
}

/// A reason, with a sentence that names the cause.
struct refusal {
    reason why;
    std::string message;

    bool operator==(const refusal&) const = default;
};

/// What a check returns: nothing when it passes.
using verdict = std::optional<refusal>;

/// Runs the checks in order and returns the first refusal.
template <class Subject, class... Checks>
verdict first_refusal(const Subject& subject, Checks... checks) {
    verdict found;
    static_cast<void>(((found = checks(subject)) || ...));
    return found;
}

}  // namespace sandboxclaim
