#pragma once

#include <sandboxclaim/core/reason.hpp>

#include <algorithm>
#include <array>
#include <string_view>

namespace sandboxclaim {

/// What a claim's reason means, and what would change it.
struct remedy {
    reason why;
    std::string_view meaning;
    std::string_view change;
};

inline constexpr auto remedy_table = std::to_array<remedy>({
    {reason::sandbox_ready, "Its pod is ready.", "A release, a deletion or idleness ends it."},
    {reason::ceiling_reached, "Its runtime has as many sandboxes as it may.",
     "Release one of them, or raise spec.sandbox.maxConcurrent on the AgentRuntime."},
    {reason::session_limit_reached, "Its session has as many sandboxes as it may.",
     "Release one of the session's, or raise spec.sandbox.maxPerSession on the AgentRuntime."},
    {reason::instance_limit_reached, "Its session has as many instances of this sandbox as it may.",
     "Release one of them, or raise the sandbox's maxInstances in the ToolRegistry."},
    {reason::starting, "It has a slot, and its sandbox is starting.",
     "Wait. If it lasts, see that the image listens on the class's readiness port."},
    {reason::waiting_for_storage, "Its content volume is not usable yet.",
     "See that the PVC is bound, and that uid 65532 may write to it. A StorageClass with no ReadWriteMany needs the "
     "Workspace's storage.accessModes set to [ReadWriteOnce]."},
    {reason::waiting_for_service, "Its class allows a Service that does not exist.",
     "Create the Service, or take it out of the class's egress.allowedServices."},
    {reason::unschedulable, "No node can run its pod.",
     "Add capacity, bind its PVC, or loosen the class's requests, nodeSelector or tolerations."},
    {reason::quota_exceeded, "The namespace's ResourceQuota has no room for it.",
     "Raise the quota, end other pods, or give the class the requests and limits that the quota asks for."},
    {reason::pod_rejected, "The API server refuses its pod.", "Change the class, or the admission rule that is named."},
    {reason::image_pull_failed, "Its image cannot be pulled.", "Mend the class's image or imagePullSecrets."},
    {reason::container_failed, "Its container does not keep running.",
     "Read the pod's log. It runs as uid 65532 with no capabilities, within the class's memory limit."},
    {reason::invalid_claim, "Its spec is not valid.", "Delete it, and create one that is."},
    {reason::runtime_not_found, "Its AgentRuntime is gone.", "Create the runtime."},
    {reason::invalid_runtime, "Its AgentRuntime's spec.sandbox is not valid.", "Mend the field that is named."},
    {reason::sandboxes_disabled, "Its AgentRuntime has sandboxes turned off.", "Set spec.sandbox.enabled."},
    {reason::class_not_found, "Its class does not exist.",
     "Create the class, or mend its name and kind in the ToolRegistry."},
    {reason::invalid_class, "Its class is not valid.", "Mend the class; `sandboxclaim check` finds the line."},
    {reason::workload_not_supported, "Its class has workload Sandbox, and agent-sandbox is not installed.",
     "Install kubernetes-sigs/agent-sandbox, or set the class's workload to Deployment or Pod."},
    {reason::no_workspace_storage, "Its class has a workspace, and its namespace has no storage for one.",
     "Create a Workspace for the namespace with spec.storage; `sandboxclaim doctor -n` checks the rest."},
    {reason::workspace_not_supported, "It has a mount or a target, and its class has no workspace.",
     "Use a class with filesystem.workspace, or drop targetPath and workspace from the ToolRegistry."},
    {reason::mount_not_permitted, "Its class does not take this mount.", "Add the role to the class's mounts."},
    {reason::mount_not_granted, "Nothing shows that the daemon gave it its mount.",
     "Have the agent acquire it, with the admission policy in force; `sandboxclaim doctor` checks that."},
    {reason::invalid_mount, "Its directory is not safe to mount.",
     "Remove the link that is named, or end the claim whose directory overlaps."},
    {reason::mount_not_found, "The directory that it is to mount does not exist.",
     "Create the directory, or set the role's mustExist to false."},
    {reason::session_workspace_unavailable, "The daemon cannot reach content volumes.",
     "Turn the volume agent on, or give the daemon the shared export."},
    {reason::target_path_not_granted, "Nothing shows that the daemon gave it its target.",
     "Have the agent acquire it, with the admission policy in force; `sandboxclaim doctor` checks that."},
    {reason::connections_not_granted, "Nothing shows that the daemon gave it its Connections.",
     "Have the agent acquire it, with the admission policy in force; `sandboxclaim doctor` checks that."},
    {reason::connection_required, "Its class requires a Connection that nothing binds.",
     "Bind the role in the connections of the ToolRegistry's sandbox, or of the AgentRuntime."},
    {reason::connections_not_configured, "The daemon cannot run what its Connections need.",
     "Set the chart's egressProxy.enabled and, for a browserSession, browserSessions.enabled."},
    {reason::connection_not_found, "One of its Connections does not exist.",
     "Create it in the claim's namespace, or mend the binding."},
    {reason::invalid_connection, "One of its Connections is not valid.",
     "Mend it; `sandboxclaim check` finds the line."},
    {reason::connection_role_unknown, "It binds a role that its class does not have.",
     "Add the role to the class's connections, or mend the binding."},
    {reason::connection_kind_not_accepted, "A Connection is of the wrong kind for its role.",
     "Bind a browserSession only to a role that has a session."},
    {reason::connection_conflict, "A Connection's credential would take a place that is in use.",
     "Give the Connection another variable or file."},
    {reason::connection_needs_user, "Its browser session is one user's, and it names none.",
     "Acquire it with that user's delegation token."},
    {reason::session_not_stored, "Nobody has signed in for its Connection.",
     "Complete an enrolment, and acquire it again."},
    {reason::waiting_for_egress_proxy, "Its egress proxy is starting.",
     "Wait. If it lasts, look at the Deployment whose name ends in -proxy."},
    {reason::clearing_previous_enrolment, "An earlier enrolment of this name has left objects.",
     "Wait. Its pod has 70 seconds to stop."},
    {reason::session_stored, "The person has signed in, and the session is stored.",
     "Nothing: later sandboxes start with it."},
    {reason::enrolment_not_configured, "It is an enrolment, and the daemon is not set up for them.",
     "Set the chart's browserSessions.enabled."},
    {reason::enrolment_not_granted, "Nothing shows that the daemon wrote this enrolment.",
     "Begin it through /v1/enrolments, with the admission policy in force."},
    {reason::class_not_interactive, "Its class cannot run enrolments.",
     "Give the class enrolment, view and a role with a session, or set the Connection's enrolmentClass."},
    {reason::enrolment_unschedulable, "Its pod was not running within five minutes.",
     "Mend the cause in brackets, and begin again."},
    {reason::enrolment_expired, "Nobody finished signing in before its time ran out.",
     "Begin again, with a longer maxDuration if need be."},
    {reason::enrolment_failed, "Its pod failed or disappeared.",
     "Read the pod's log within two minutes, and begin again."},
    {reason::policy_widened, "Another NetworkPolicy would open its pod.",
     "Exclude sandboxes from that policy; `sandboxclaim doctor -n` prints the selector."},
    {reason::objects_rejected, "Its objects cannot be written.", "Remove or change what is named."},
    {reason::admission_denied, "The controller's own admission check refuses it.", "Meet the condition that is named."},
    {reason::sandbox_never_ready, "Its pod did not become ready in time.", "Mend the cause in brackets."},
    {reason::queue_wait_exceeded, "It waited for a slot, and none came free.",
     "Raise spec.sandbox.maxConcurrent on the AgentRuntime, or release sandboxes sooner."},
});

/// Null for a reason that no claim of this release has.
inline const remedy* remedy_for(std::string_view reason_name) {
    const auto* found =
        std::ranges::find(remedy_table, reason_name, [](const remedy& row) { return name_of(row.why); });
    return found == remedy_table.end() ? nullptr : found;
}

}  // namespace sandboxclaim
