#pragma once

#include <sandboxclaim/core/pace.hpp>
#include <sandboxclaim/core/suffixes.hpp>
#include <sandboxclaim/model/claim.hpp>
#include <sandboxclaim/model/mount_role.hpp>
#include <sandboxclaim/model/network.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

struct election_settings {
    /// No other process, before or since, may have the same.
    std::string identity{};
    std::string lease_name = "sandboxclaim";
    /// Where the Lease is kept by an engine that does not run as a ServiceAccount.
    std::string fallback_namespace = "default";
};

/// An embedder's own rule: why the claim may have no pod of this class, or nothing. It is asked many times, and for
/// spares too, so it must be pure and quick. It must not throw.
using admission_rule = std::function<std::optional<std::string>(const sandbox_claim&, const sandbox_class&)>;

struct egress_proxy_settings {
    /// Our own program, which proxies and fetches sessions.
    class_spec program{};
    /// It must outlive the engine.
    const suffix_port* suffixes{};
    /// For tests only: `HOST=IP`, to be dialled with no look-up and no check of the address.
    std::vector<std::string> test_hosts{};
};

/// Where pods store and fetch browser sessions: a Service, since their policies have to name its pods.
struct session_store_settings {
    object_key service{resource::service};
    std::int32_t port{};
    bool tls = true;
    /// Where an outside store has its route.
    std::string path{};
    /// The engine is the store, and keeps its Secrets beside the Service.
    bool embedded{};

    std::string host() const { return fmt::format("{}.{}.svc", service.name, service.namespace_); }
};

/// What the operator of an install decides.
struct settings {
    /// Empty means every namespace.
    std::vector<std::string> watch_namespaces{};
    /// Other namespaces whose Services a namespaced class may open.
    std::vector<std::string> egress_namespaces{};
    /// Each content PVC is already rooted at `<workspace>/<namespace>`.
    bool content_scoped = false;
    bool create_content_volumes = true;

    /// They have passed `check_roles`.
    std::vector<mount_role> mount_roles{};
    std::string delegation_issuer = "sandboxclaim";
    /// The only admission policy to trust. Empty means any that is the chart's.
    std::string claim_policy{};
    duration claim_policy_grace = std::chrono::seconds(60);

    /// How long an ownerless directory stays. A session's stays for good, unless this or a session port says otherwise.
    duration scratch_retention = std::chrono::days(7);
    std::optional<duration> session_retention{};
    /// Unset, the engine takes itself for the only replica.
    std::optional<election_settings> election{};
    /// How many acquires of one runtime may wait at once, and as many of its other calls.
    std::size_t max_waiters = 6000;
    /// Once this many calls are open, only a runtime that has few gets more.
    std::size_t max_calls = 8000;
    /// How many claims and objects of theirs the store holds ready for use. It packs the rest.
    std::size_t unpacked_objects = 256;
    /// How many cold starts are marked `Pending` at once. Others may wait a moment, in which most become `Bound`.
    pace announced_starts{std::chrono::seconds(1), 8};
    /// The pod that does each namespace's file work, where the volume port reaches such pods and no export. It needs
    /// the authority port.
    std::optional<class_spec> volume_agent{};
    /// While a Lease of this name is in the daemon's own namespace, it admits nothing and ends every claim.
    std::string drain_lease{};
    admission_rule admission_check{};
    /// Without it, no Connection is bound.
    std::optional<egress_proxy_settings> egress_proxy{};
    /// Without it, or the grant port, no session is stored or fetched.
    std::optional<session_store_settings> session_store{};
    /// The pods that may open an enrolment's view.
    std::vector<k8s::policy_peer> enrolment_viewers{};
    /// Empty means `delegation_issuer`.
    std::string identity_issuer{};

    bool watches(const std::string& namespace_) const {
        return watch_namespaces.empty() || std::ranges::contains(watch_namespaces, namespace_);
    }
};

/// Daemons that serve different namespaces must not wait for each other.
inline std::string lease_name_for(const settings& chosen) {
    std::string usual = election_settings().lease_name;
    if (chosen.watch_namespaces.empty()) return usual;
    return fmt::format("{}-{}", usual, fingerprint(fmt::format("{}", fmt::join(chosen.watch_namespaces, ","))));
}

inline std::string drain_lease_for(std::string_view lease_name) {
    return fmt::format("{}-drain", lease_name);
}

/// The settings, and what else is true of one running engine.
struct installation {
    settings chosen{};
    bool has_volume_port{};
    bool has_session_port{};
    bool has_grant_port{};
    /// Who the API server takes us for.
    std::string user{};
    bool leads{};
    /// Random, and known only to those who may read the daemon's own Lease.
    std::string lease_uid{};
    /// When the cluster was last reached again after a while without.
    instant outage_ended_at{};
    /// When a claim was last seen to be created, or first bound.
    instant last_hand_over{};
    bool draining{};

    /// Another replica may have written what our watches have yet to show.
    bool replicated() const { return chosen.election.has_value(); }
    /// Null unless sessions can be stored.
    const session_store_settings* session_store() const {
        return has_grant_port && chosen.session_store ? &*chosen.session_store : nullptr;
    }
};

}  // namespace sandboxclaim
