#include "doctor/visit.hpp"

#include <sandboxclaim/model/schema_gaps.hpp>
#include <sandboxclaim/policy/provenance.hpp>
#include <sandboxclaim/policy/rights.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <boost/algorithm/string/split.hpp>

namespace sandboxclaim::doctor {
namespace {

struct daemon_container {
    std::string image{};
    pull_policy image_pull_policy = pull_policy::if_not_present;
    std::vector<std::string> args{};
};
BOOST_DESCRIBE_STRUCT(daemon_container, (), (image, image_pull_policy, args))

json::object object_at(const json::value& from, std::string_view pointer) {
    boost::system::error_code absent;
    const json::value* found = from.find_pointer(pointer, absent);
    return found && found->is_object() ? found->get_object() : json::object();
}

void learn_install(visit& run, const json::object& deployment) {
    const auto container = decode<daemon_container>(object_at(deployment, "/spec/template/spec/containers/0"));
    if (run.program.image.empty()) run.program.image = container.image;
    run.program.image_pull_policy = container.image_pull_policy;
    run.program.image_pull_secrets =
        decode<class_spec>(object_at(deployment, "/spec/template/spec")).image_pull_secrets;
    run.reaches_volumes = false;
    for (const std::string& argument : container.args) {
        const std::string flag = argument.substr(0, argument.find('='));
        const std::string value = argument.substr(std::min(flag.size() + 1, argument.size()));
        if (flag == "--watch-namespace") run.daemon.watch_namespaces.push_back(value);
        if (flag == "--workspace-content-scoped") run.daemon.content_scoped = true;
        if (flag == "--claim-policy") run.daemon.claim_policy = value;
        if (flag == "--claim-policy-grace")
            run.daemon.claim_policy_grace = parse_go_duration(value).value_or(duration());
        if (flag == "--volume-agent") run.daemon.volume_agent = decode<class_spec>(json::parse(value).as_object());
        if (flag == "--volume-agent" || flag == "--workspace-content-path") run.reaches_volumes = true;
        if (flag == "--session-store") run.daemon.session_store.emplace();
        if (flag == "--session-store-listen" && run.daemon.session_store) run.daemon.session_store->embedded = true;
    }
}

/// The team's, else each that the daemon is limited to, else all as one.
std::vector<std::string> namespaces_in_question(const visit& run) {
    if (!run.route.namespace_.empty() || run.daemon.watch_namespaces.empty()) return {run.route.namespace_};
    return run.daemon.watch_namespaces;
}

bool daemon_may(visit& run, const daemon_right& right, const std::string& verb_name, const std::string& namespace_) {
    const json::object asked{{"namespace", info_of(right.type).namespaced ? namespace_ : ""},
                             {"verb", verb_name},
                             {"group", group_of(right.type)},
                             {"resource", info_of(right.type).plural},
                             {"subresource", right.subresource}};
    const json::array groups{"system:authenticated", "system:serviceaccounts",
                             "system:serviceaccounts:" + run.route.daemon_namespace};
    const json::object spec{{"user", run.daemon_user()}, {"groups", groups}, {"resourceAttributes", asked}};
    const json::object review =
        run.cluster.send(create_request({resource::access_review}, manifest(resource::access_review, {}, spec)));
    return object_at(review, "/status")["allowed"] == true;
}

std::vector<std::string> rights_lacking(visit& run, const std::string& served) {
    std::vector<daemon_right> rights(daemon_rights.begin(), daemon_rights.end());
    if (run.daemon.volume_agent) rights.push_back(volume_agent_right);
    if (const auto& store = run.daemon.session_store) {
        std::ranges::copy_if(session_rights, std::back_inserter(rights), [&](const daemon_right& one) {
            return store->embedded || one.scope == right_scope::served;
        });
    }
    std::vector<std::string> lacking;
    for (const daemon_right& right : rights) {
        std::vector<std::string> verbs;
        boost::algorithm::split(verbs, right.verbs, [](char c) { return c == ','; });
        for (const std::string& one : verbs) {
            if (daemon_may(run, right, one, right.scope == right_scope::home ? run.route.daemon_namespace : served))
                continue;
            lacking.push_back(fmt::format("{} {}{}{}", one, info_of(right.type).plural,
                                          right.subresource.empty() ? "" : "/", right.subresource));
        }
    }
    return lacking;
}

}  // namespace

void check_definitions(visit& run) {
    bool sound = true;
    const auto check = [&](resource type, checkup_level if_outdated) {
        const json::object crd = run.cluster.send({verb::get, definition_key(type)});
        const std::vector<std::string> gaps = schema_gaps(type, crd);
        if (gaps.empty()) return;
        sound = false;
        run.tell({crd.empty() ? checkup_level::fault : if_outdated, "crds",
                  crd.empty() ? to_string(definition_key(type)) + " is not installed" : outdated_message(type, gaps)});
    };
    for (const resource type : own_kinds) check(type, checkup_level::fault);
    // These may be the platform's, which lack only our own additions.
    for (const resource type : platform_kinds) check(type, checkup_level::note);
    if (sound) run.tell({checkup_level::ok, "crds", "every CRD is installed, with each field that this release uses"});
}

void check_daemon(visit& run) {
    const object_key key{resource::deployment, run.route.daemon_namespace, manager_name};
    const json::object found = run.cluster.send({verb::get, key});
    if (found.empty()) {
        run.tell({run.route.url.empty() ? checkup_level::fault : checkup_level::note, "daemon",
                  to_string(key) + " does not exist", "install the chart, or give --daemon-namespace"});
        return;
    }
    learn_install(run, found);
    const int ready = decode<k8s::deployment>(found).status.ready_replicas;
    run.tell({ready > 0 ? checkup_level::ok : checkup_level::fault, "daemon",
              fmt::format("{} has {} ready replicas", to_string(key), ready),
              ready > 0 ? "" : fmt::format("kubectl -n {} describe pods", key.namespace_)});
    if (run.cluster.find({resource::lease, key.namespace_, drain_lease_for(manager_name)})) {
        run.tell({checkup_level::fault, "daemon", "it is being drained, and admits nothing",
                  "sandboxclaim drain --cancel --daemon-namespace " + key.namespace_});
    }
    if (!run.route.namespace_.empty() && !run.daemon.watches(run.route.namespace_)) {
        run.tell({checkup_level::fault, "daemon", "it does not serve namespace " + run.route.namespace_,
                  "add it to the chart's watchNamespaces"});
    }
}

void check_rights(visit& run) {
    for (const std::string& served : namespaces_in_question(run)) {
        const std::vector<std::string> lacking = rights_lacking(run, served);
        const std::string where = served.empty() ? "every namespace" : served;
        if (lacking.empty()) {
            run.tell({checkup_level::ok, "rbac", "the daemon has the rights that it needs in " + where});
        } else {
            run.tell({checkup_level::fault, "rbac",
                      abridge(fmt::format("in {} the daemon may not {}", where, fmt::join(lacking, ", ")), 400),
                      "upgrade the chart, which puts its roles back"});
        }
    }
}

void check_admission_policy(visit& run) {
    const auto policies = run.cluster.list<k8s::admission_policy>({resource::admission_policy});
    const auto bindings = run.cluster.list<k8s::policy_binding>({resource::policy_binding});
    std::vector<bound_policy> bound;
    for (const k8s::admission_policy& policy : policies) {
        if (!concerns_claims(policy)) continue;
        bound.push_back({&policy});
        for (const k8s::policy_binding& binding : bindings) bound.back().bindings.push_back(&binding);
    }
    for (const std::string& served : namespaces_in_question(run)) {
        const provenance proof = provenance_of(bound, {.chosen = run.daemon, .user = run.daemon_user()}, served);
        if (!proof) {
            run.tell({checkup_level::fault, "admission", proof.error().message + ", so only scratch sandboxes work"});
        } else if (*proof > run.cluster.waits().now()) {
            run.tell({checkup_level::note, "admission",
                      "the policy is new, and mounts and targets wait until " + format_rfc3339(*proof)});
        } else {
            run.tell({checkup_level::ok, "admission",
                      "the chart's policy is in force" + (served.empty() ? "" : " in " + served)});
        }
    }
}

std::optional<team_workspace> workspace_of(visit& run) {
    auto owners = run.cluster.list<team_workspace>({resource::workspace});
    std::erase_if(owners, [&](const team_workspace& one) { return one.spec.namespace_.name != run.route.namespace_; });
    const auto oldest =
        std::ranges::min_element(owners, {}, [](const auto& one) { return one.metadata.creation_timestamp; });
    return oldest == owners.end() ? std::nullopt : std::optional(*oldest);
}

void check_team(visit& run) {
    const std::string& name = run.route.namespace_;
    cli::live_cluster& cluster = run.cluster;
    team_setup team{name,
                    workspace_of(run),
                    cluster.list<agent_runtime>({resource::runtime, name}),
                    cluster.list<tool_registry>({resource::registry, name}),
                    cluster.list<sandbox_class>({resource::sandbox_class, name}),
                    cluster.list<k8s::network_policy>({resource::network_policy, name}),
                    cluster.list({resource::pod, name}),
                    cluster.list({resource::account, name})};
    std::ranges::move(cluster.list<sandbox_class>({resource::cluster_sandbox_class}), std::back_inserter(team.classes));
    for (const checkup_line& line : examine_team(team)) run.tell(line);
    if (!team.runtimes.empty() && !cluster.find(authority_copy_key(name))) {
        run.tell({checkup_level::note, "runtimes", to_string(authority_copy_key(name)) + " has not been published"});
    }
}

}  // namespace sandboxclaim::doctor
