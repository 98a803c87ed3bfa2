#pragma once

#include <sandboxclaim/core/result.hpp>
#include <sandboxclaim/model/admission_policy.hpp>
#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sandboxclaim {

/// The chart's policy, for a daemon that is `user`. While it is in force, nobody else can create a claim that asks for
/// more than scratch, change a claim's spec, or write its status.
inline k8s::admission_policy_spec claim_policy_spec(const std::string& user) {
    return {.match_constraints = {.resource_rules = {{.api_groups = {"omnia.altairalabs.ai"},
                                                      .api_versions = {"*"},
                                                      .operations = {"CREATE", "UPDATE"},
                                                      .resources = {"sandboxclaims", "sandboxclaims/status"}}}},
            .match_conditions = {{fmt::format("request.userInfo.username != '{}'", user)}},
            .validations = {
                {"request.?subResource.orValue('') != 'status'"},
                {"request.operation == 'CREATE' || object.spec == oldObject.spec"},
                {"request.operation != 'CREATE' || (object.spec.?mounts.orValue([]) + [object.spec.?mount.orValue({})])"
                 ".all(m, m.?role.orValue('') in ['', 'scratch'])"},
                {"request.operation != 'CREATE' || object.spec.?targetPath.orValue('') == ''"},
                {"request.operation != 'CREATE' || size(object.spec.?connections.orValue([])) == 0"},
                {"request.operation != 'CREATE' || !has(object.spec.enrolment)"},
                {"request.operation != 'CREATE' || object.spec.?sandboxID.orValue('') == ''"},
            }};
}

inline bool concerns_claims(const k8s::admission_policy& policy) {
    return std::ranges::any_of(policy.spec.match_constraints.resource_rules, [](const k8s::resource_rule& rule) {
        return std::ranges::contains(rule.resources, info_of(resource::claim).plural);
    });
}

/// A policy, with the bindings that name it.
struct bound_policy {
    const k8s::admission_policy* policy{};
    std::vector<const k8s::policy_binding*> bindings{};
};

/// Claims created after this time can only be the daemon's; or why there is no such time.
using provenance = result<instant>;

namespace detail {

inline bool is_pristine(const api_object& object) {
    return object.defect.empty() && !object.deleting() && object.metadata.generation.value_or(1) <= 1;
}

/// A policy that is narrowed to a list of namespaces is, in each of them, the same as one that is not.
inline k8s::admission_policy_spec as_it_holds_in(k8s::admission_policy_spec spec, const std::string& namespace_) {
    std::vector<label_requirement>& narrowing = spec.match_constraints.namespace_selector.match_expressions;
    std::erase_if(narrowing, [&](const label_requirement& one) {
        return one.key == label::namespace_name && one.matches({{label::namespace_name, namespace_}});
    });
    return spec;
}

inline provenance in_force_since(const bound_policy& found, const std::string& user, const std::string& namespace_) {
    const k8s::admission_policy& policy = *found.policy;
    const auto fault = [&](std::string_view problem) {
        return refusal{reason::mount_not_granted,
                       fmt::format("{} {}", to_string(policy.key_as(resource::admission_policy)), problem)};
    };
    if (!is_pristine(policy)) return fault("has been edited; delete it and upgrade the chart");
    if (as_it_holds_in(policy.spec, namespace_) != claim_policy_spec(user))
        return fault("is not the chart's policy for a daemon that is " + user);
    instant bound_at = never;
    for (const k8s::policy_binding* binding : found.bindings) {
        if (is_pristine(*binding) && binding->spec == k8s::policy_binding_spec{policy.metadata.name, {"Deny"}}) {
            bound_at = std::min(bound_at, binding->metadata.creation_timestamp.value_or(never));
        }
    }
    const instant since = std::max(bound_at, policy.metadata.creation_timestamp.value_or(never));
    if (since == never) return fault("has no unedited binding that only denies and narrows nothing");
    return since;
}

}  // namespace detail

/// Any policy that is the chart's will do, so a new one can take over from an old one with no gap.
inline provenance provenance_of(std::span<const bound_policy> policies, const installation& install,
                                const std::string& namespace_) {
    const std::string& wanted = install.chosen.claim_policy;
    provenance best = refusal{reason::mount_not_granted,
                              wanted.empty() ? "the chart's ValidatingAdmissionPolicy is not installed"
                                             : to_string({resource::admission_policy, "", wanted}) + " does not exist"};
    for (const bound_policy& found : policies) {
        if (!wanted.empty() && found.policy->metadata.name != wanted) continue;
        const provenance since = detail::in_force_since(found, install.user, namespace_);
        if (!best || (since && *since < *best)) best = since;
    }
    // An API server enforces a policy only once it has loaded it.
    return best ? provenance(*best + install.chosen.claim_policy_grace) : best;
}

/// Creation times are whole seconds. The margin is for an API server whose clock is a little behind ours.
inline instant first_provable_moment(instant in_force) {
    return std::chrono::floor<std::chrono::seconds>(in_force) + std::chrono::milliseconds(1500);
}

inline bool proves(const provenance& proof, const sandbox_claim& claim) {
    // The policy allows no edit, so one that was edited had a time without it.
    return proof && claim.metadata.creation_timestamp > *proof && claim.metadata.generation.value_or(1) <= 1;
}

/// Whether the daemon is known to have written the claim, from its condition or, before it has one, from the policy.
inline bool is_proven(const sandbox_claim& claim, const provenance& proof) {
    return holds(claim.status.conditions, condition_type::provenance) ? claim.written_by_operator()
                                                                      : proves(proof, claim);
}

/// The refusal of a claim that needs proof and has none.
inline refusal not_granted(const claim_spec& claim, std::string_view cause) {
    if (claim.enrolment)
        return {reason::enrolment_not_granted, fmt::format("only the daemon may write an enrolment, and {}", cause)};
    if (!claim.has_lasting_files()) {
        return {reason::connections_not_granted,
                fmt::format("only the daemon may write a claim with Connections, and {}", cause)};
    }
    if (const claim_mount* mount = claim.shared_mount()) {
        return {reason::mount_not_granted,
                fmt::format("only the daemon may write a claim that mounts role {}, and {}", mount->role, cause)};
    }
    return {reason::target_path_not_granted,
            fmt::format("only the daemon may write a claim with a targetPath, and {}", cause)};
}

/// A claim is checked until it is verified or has been bound. After that it survives the loss of the policy.
inline verdict check_provenance(const sandbox_claim& claim, const provenance& proof) {
    const bool passed = holds(claim.status.conditions, condition_type::provenance) || claim.ever_bound();
    if (!claim.spec.needs_proof() || passed || proves(proof, claim)) return std::nullopt;
    return not_granted(claim.spec,
                       proof ? "this one is from before the admission policy was in force" : proof.error().message);
}

}  // namespace sandboxclaim
