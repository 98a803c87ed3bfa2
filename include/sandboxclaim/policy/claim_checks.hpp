#pragma once

#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/enrolment_calls.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// For a claim that is an enrolment.
inline verdict check_enrolment_spec(const claim_spec& claim) {
    const claim_enrolment asked = claim.enrolment.value_or(claim_enrolment{});
    if (!claim.agent_runtime_ref.name.empty() || !claim.mounts.empty() || claim.mount || !claim.target_path.empty() ||
        !claim.sandbox_id.empty())
        return refusal{reason::invalid_claim,
                       "an enrolment takes no agentRuntimeRef, mounts, mount, targetPath or sandboxID"};
    if (claim.connections.size() != 1 || claim.connections.front().name != asked.connection)
        return refusal{reason::invalid_claim, "an enrolment binds exactly one Connection, the one that it names"};
    return check_enrolment_length("spec.enrolment.maxDuration", asked.max_duration);
}

/// What can be said of a claim alone.
inline verdict check_claim(const sandbox_claim& claim) {
    const auto invalid = [](std::string problem) { return refusal{reason::invalid_claim, std::move(problem)}; };
    if (!claim.defect.empty()) return invalid(claim.defect);
    if (!is_service_name(sandbox_name_of(claim.metadata.name))) {
        return invalid("metadata.name must be a DNS label of at most 55 characters that starts with a letter");
    }
    if (auto refused = claim.spec.enrolment ? check_enrolment_spec(claim.spec) : std::nullopt)
        return invalid(refused->message);
    if (!claim.spec.enrolment && !is_object_name(claim.spec.agent_runtime_ref.name))
        return invalid("spec.agentRuntimeRef.name is not a name");
    if (!is_object_name(claim.spec.class_ref.name)) return invalid("spec.classRef.name is not a name");
    if (!is_label_value(claim.spec.session_id) && !claim.is_stand_in())
        return invalid("spec.sessionID is not a label value");
    return std::nullopt;
}

/// The role that a class must list. A session workspace passes for scratch.
inline std::string_view offered_role(const claim_spec& claim) {
    return claim.configured_mount() ? claim.role() : scratch_role;
}

/// The access that a class gives a claim's mount; nothing when it does not offer the role.
inline std::optional<mount_access> access_of(const claim_spec& claim, const class_spec& offered) {
    const std::string_view role = offered_role(claim);
    if (offered.mounts.empty() && role == scratch_role) return mount_access::read_write;
    const auto found = std::ranges::find(offered.mounts, role, &class_mount::role);
    return found == offered.mounts.end() ? std::nullopt : std::optional(found->access);
}

inline verdict check_required_roles(const claim_spec& claim, const sandbox_class& offered) {
    for (const class_connection& wanted : offered.spec.connections) {
        if (!wanted.required || std::ranges::contains(claim.connections, wanted.role, &connection_binding::role))
            continue;
        return refusal{reason::connection_required,
                       fmt::format("{} needs a Connection for role {}", to_string(offered.key()), wanted.role)};
    }
    return std::nullopt;
}

/// Whether the class can give the claim all that it asks for.
inline verdict check_fit(const claim_spec& claim, const sandbox_class& offered) {
    const std::string named = to_string(offered.key());
    const bool has_workspace = offered.spec.filesystem.workspace.has_value();
    if (!has_workspace && claim.has_lasting_files()) {
        return refusal{reason::workspace_not_supported,
                       named + " has no filesystem.workspace, which a mount or a targetPath needs"};
    }
    if (has_workspace && !access_of(claim, offered.spec)) {
        return refusal{reason::mount_not_permitted,
                       fmt::format("{} does not list role {} in its mounts", named, offered_role(claim))};
    }
    return claim.enrolment ? std::nullopt : check_required_roles(claim, offered);
}

}  // namespace sandboxclaim
