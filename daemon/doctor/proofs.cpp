#include "doctor/trial.hpp"
#include "doctor/visit.hpp"
#include "os/sha256.hpp"

namespace sandboxclaim::doctor {
namespace {

struct volume_binding {
    std::string volume_name{};
    std::string persistent_volume_reclaim_policy{};
};
BOOST_DESCRIBE_STRUCT(volume_binding, (), (volume_name, persistent_volume_reclaim_policy))

/// A PVC or a PersistentVolume.
struct bound_volume : api_object {
    volume_binding spec{};
};
BOOST_DESCRIBE_STRUCT(bound_volume, (api_object), (spec))

probe_set probes_in(const visit& run, const std::string& namespace_name) {
    if (run.program.image.empty()) throw std::runtime_error("no image is known to run the probes from; give --image");
    // Whatever lets a volume agent run in this namespace lets these.
    class_spec program = run.daemon.volume_agent.value_or(run.program);
    program.image = run.program.image;
    return {namespace_name, "doctor-" + os::random_hex().substr(0, 8), std::move(program)};
}

void tell_reclaim_policy(visit& run, const bound_volume& content) {
    const auto volume = run.cluster.find<bound_volume>({resource::persistent_volume, "", content.spec.volume_name});
    if (!volume || volume->spec.persistent_volume_reclaim_policy == "Retain") return;
    run.tell({checkup_level::note, "storage",
              "deleting the namespace would delete its volume, with every version on it",
              fmt::format(R"(kubectl patch pv {} -p '{{"spec":{{"persistentVolumeReclaimPolicy":"Retain"}}}}')",
                          volume->metadata.name)});
}

}  // namespace

void prove_network(visit& run) {
    trial tried(run.cluster,
                probes_in(run, run.route.namespace_.empty() ? run.route.daemon_namespace : run.route.namespace_));
    const probe_set& probes = tried.probes();
    for (json::object& policy : probes.openings()) tried.create(resource::network_policy, std::move(policy));
    tried.create(resource::pod, probes.pod(probe_set::listener, {"listen"}));
    const std::string address = address_of(tried.await_ready(probe_set::listener).status.pod_ip, probe_port);
    tried.create(resource::pod, probes.pod(probe_set::control, {"reach", address}));
    if (!tried.await_verdict(probe_set::control))
        throw std::runtime_error("the control pod could not reach the listener, so a block would prove nothing");
    for (const char* role : {probe_set::shut_in, probe_set::stranger})
        tried.create(resource::pod, probes.pod(role, {"miss", address}));

    std::vector<std::string_view> unblocked;
    if (!tried.await_verdict(probe_set::shut_in)) unblocked.emplace_back("egress");
    if (!tried.await_verdict(probe_set::stranger)) unblocked.emplace_back("ingress");
    tried.await_ready(probe_set::listener);
    if (unblocked.empty()) {
        run.tell({checkup_level::ok, "network", "egress and ingress are both blocked, and a control pod got through"});
        return;
    }
    run.tell({checkup_level::fault, "network",
              fmt::format("a connection got through a policy that denies {}", fmt::join(unblocked, " and ")),
              "use a network plugin that enforces NetworkPolicy, and mend any policy named above"});
}

void prove_storage(visit& run) {
    const auto workspace = workspace_of(run);
    if (const verdict none = check_storage(run.route.namespace_, workspace ? &*workspace : nullptr);
        none || !workspace) {
        run.tell({checkup_level::note, "storage", "not tried: " + none.value_or(refusal{}).message});
        return;
    }
    if (!run.reaches_volumes) {
        run.tell(
            {checkup_level::note, "storage", "the daemon has no volume agent and no export, so nothing is promoted"});
        return;
    }
    trial tried(run.cluster, probes_in(run, run.route.namespace_));
    cli::versions_options route = run.route;
    route.target = tried.probes().name();
    cli::versions_client daemon(route);
    // This has the daemon make the PVC and the agent, if nothing else has.
    daemon.call("list");
    const object_key key = content_volume_key(*workspace);
    if (!run.cluster.find(key)) {
        run.tell({checkup_level::note, "storage", "not tried: " + to_string(key) + " does not exist yet"});
        return;
    }
    const std::string marker = os::random_hex().substr(0, 12);
    const std::string path = fmt::format("{}/{}/{}", workspace->metadata.name, key.namespace_, route.target);
    tried.create(resource::pod,
                 tried.probes().content_pod("marker", {"mark", path, marker}, *workspace, run.daemon.content_scoped));
    tried.await_ready("marker");
    // An NFS client may remember for a while that the directory was not there.
    const instant deadline = run.cluster.waits().now() + std::chrono::seconds(10);
    bool seen = false;
    for (; !seen && run.cluster.waits().now() < deadline; run.cluster.waits().pause(std::chrono::milliseconds(250)))
        seen = decode<version_listing>(json::parse(daemon.call("list")).as_object()).head == marker;
    if (seen) {
        run.tell({checkup_level::ok, "storage", "the daemon read a marker file that a pod wrote to " + to_string(key)});
    } else {
        run.tell({checkup_level::fault, "storage",
                  "the daemon cannot see a marker file that a pod wrote to " + to_string(key),
                  "put that PVC on the daemon's export, or unset workspaceContent.existingClaim to use volume agents"});
    }
    tell_reclaim_policy(run, run.cluster.find<bound_volume>(key).value_or(bound_volume{}));
}

}  // namespace sandboxclaim::doctor
