#pragma once

#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/provenance.hpp>
#include <sandboxclaim/policy/readiness.hpp>
#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/ports/grants.hpp>

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace sandboxclaim {

/// A runtime, and what it refers to. Null means that the object was not found.
struct runtime_context {
    const installation* install{};
    const agent_runtime* runtime{};
    const tool_registry* registry{};
    /// The owner of the runtime's namespace.
    const team_workspace* workspace{};
    /// Looked up only where something may need proof.
    provenance proof = refusal{reason::mount_not_granted, "no admission policy is in force"};
    /// All of the namespace's, where a configured mount is in question.
    std::vector<const tool_registry*> registries{};
    /// What the handle mounted before.
    const ended_record* ended{};
    /// Those that the claim in question binds.
    connection_map connections{};
};

/// Everything that a decision about one claim rests on. It borrows from the store, for one step.
struct claim_observation : runtime_context {
    const sandbox_claim* claim{};
    const sandbox_class* offered{};
    const api_object* content_volume{};
    /// Why its directory cannot be made yet.
    verdict no_volume_agent{};
    service_map allowed_services{};
    /// The session store's, where a session may be in question.
    const k8s::service* store_service{};
    const grant_port* grants{};
    /// Its egress proxy's objects.
    sandbox_objects proxy{};
    /// The Secret with the grant is known not to exist.
    bool grant_removed{};

    sandbox_objects objects{};
    /// The Deployment's spec is known to be what we wrote, whatever its generation says.
    bool deployment_spec_intact{};
    /// The API server has been asked for a Deployment or Sandbox that our watch would not show.
    bool workload_sought{};
    /// This process has prepared its directory.
    bool seeded{};
    /// The spare that it names is there, unused, and as its class is now.
    bool spare_fits{};
    /// Its objects may stay the runtime's for now.
    bool adoption_waits{};
    /// Spares have yet to make room for it.
    bool crowded{};
    const k8s::network_policy* baseline{};
    /// Policies of the namespace, other than ours, that might select the sandbox.
    std::vector<const k8s::network_policy*> other_policies{};

    /// What `proof` was read from, unless a daemon is known to have created the claim.
    std::vector<object_key> proof_basis{};
    /// The claim has a slot, though its phase may not show that yet.
    bool admitted{};
    /// Until it is first bound, and while it is being deleted: the live claims of its session, in order of precedence.
    std::vector<const sandbox_claim*> session{};

    /// Claims whose directories lie inside or around its own.
    std::vector<const sandbox_claim*> overlapping{};
    /// Until its pod is made: claims that are settling in its directory, or on its target.
    std::vector<const sandbox_claim*> settling{};
    /// And those on its target that have been released.
    std::vector<const sandbox_claim*> released{};
};

/// Everything that the answer to one call rests on.
struct call_observation : runtime_context {
    /// How many runtimes of the namespace name the same ServiceAccount in `podOverrides`, or like this one name none.
    std::size_t runtimes_alike{};

    /// The session's live claims in order of precedence, its Failed ones, and those being deleted.
    std::vector<const sandbox_claim*> session{};
    std::vector<const sandbox_claim*> failed{};
    std::vector<const sandbox_claim*> deleting{};
    /// The live claim for the same handle in the session that a declaration replaces.
    const sandbox_claim* replaced{};

    /// The live claim for an acquire's handle, or the claim that a touch or a sync names.
    const sandbox_claim* claim{};
    const sandbox_class* offered{};
    sandbox_objects objects{};
    /// The class that the registry gives an acquire's handle.
    const sandbox_class* declared_class{};
    /// The record of a mount whose claim we saw go, if our watch has not shown it.
    std::optional<object_key> awaited_record{};
    /// A ready one, for a claim that is still to be created.
    std::optional<spare_identity> spare{};
    /// No other acquire of this process waits for the same handle.
    bool waits_alone{};
};

struct versions_observation {
    const installation* install{};
    const version_request* request{};
    const team_workspace* workspace{};
    /// By name; null for one that does not exist.
    map_of<const sandbox_claim*> claims{};
};

/// What the cluster says of the things that a survey found.
struct sweep_observation {
    const installation* install{};
    bool has_workspace{};
    /// Directories that a claim or its pod has.
    std::set<std::string> owned{};
    /// Records whose claim still looks after them, and those whose directory may still be written, by name.
    std::set<std::string> attended{};
    std::set<std::string> written{};
    std::vector<const ended_record*> ended{};
};

}  // namespace sandboxclaim
