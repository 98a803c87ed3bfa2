#include "cli/commands.hpp"
#include "cli/durations.hpp"
#include "cli/flags.hpp"
#include "cli/live_cluster.hpp"

#include <sandboxclaim/machine/drain.hpp>
#include <sandboxclaim/policy/settings.hpp>

namespace sandboxclaim::cli {
namespace {

struct drain_flags {
    std::string kubeconfig;
    std::string daemon_namespace = "sandboxclaim-system";
    std::string lease = election_settings().lease_name;
    std::vector<std::string> namespaces;
    duration timeout = std::chrono::minutes(10);
    bool cancel = false;
};

void cancel_drain(live_cluster& cluster, const object_key& key) {
    for (const cluster_request& request : cancellation_of(key)) cluster.send(request);
}

void begin_drain(live_cluster& cluster, const object_key& key) {
    const auto found = cluster.find(key);
    if (found && !is_cancelled(*found)) return;
    if (found) cancel_drain(cluster, key);
    object_meta metadata{.name = key.name, .namespace_ = key.namespace_};
    // An uninstall then takes it away, so that the next install does not start drained.
    if (const auto account = cluster.find({resource::account, key.namespace_, manager_name}))
        metadata.owner_references = {reference_to(resource::account, *account)};
    cluster.send(create_request(key, manifest(key.type, metadata, json::object())));
}

/// The first page is enough to tell that some are left.
std::vector<api_object> remaining(live_cluster& cluster, const drain_flags& flags, resource type) {
    const std::string selector = type == resource::claim ? "" : fmt::format("{}={}", label::managed_by, manager_name);
    std::vector<api_object> found;
    for (const std::string& namespace_ : flags.namespaces.empty() ? std::vector<std::string>{""} : flags.namespaces) {
        const json::object page =
            cluster.send({.action = verb::list, .key = {type, namespace_}, .label_selector = selector});
        for (const json::value& item : decode<any_page>(page).items)
            found.push_back(decode<api_object>(item.as_object()));
    }
    // A pod on a lost node never goes.
    if (type != resource::claim) std::erase_if(found, [](const api_object& one) { return one.deleting(); });
    return found;
}

[[noreturn]] void give_up_on(const std::vector<api_object>& claims, const drain_flags& flags) {
    const bool begun = std::ranges::any_of(claims, &api_object::deleting);
    throw std::runtime_error(fmt::format(
        "after {}, {} claims are left, such as {}/{}{}. The drain goes on; this command with --cancel ends it",
        format_go_duration(flags.timeout), claims.size(), claims.front().metadata.namespace_,
        claims.front().metadata.name, begun ? "" : ", and no daemon has begun to end them"));
}

void drain(const drain_flags& flags, const console& streams) {
    live_cluster cluster(flags.kubeconfig);
    const object_key key{resource::lease, flags.daemon_namespace, drain_lease_for(flags.lease)};
    if (flags.cancel) {
        if (!cluster.find(key))
            throw std::runtime_error(to_string(key) +
                                     " does not exist, so there is no drain to end; see --daemon-namespace");
        cancel_drain(cluster, key);
        streams.out << "The daemon admits claims again.\n";
        return;
    }
    begin_drain(cluster, key);
    const instant deadline = cluster.waits().now() + flags.timeout;
    drain_watch progress;
    for (std::size_t told = 0;; cluster.waits().pause(std::chrono::seconds(1))) {
        const std::vector<api_object> claims = remaining(cluster, flags, resource::claim);
        const std::size_t workloads = claims.empty() ? remaining(cluster, flags, resource::deployment).size() +
                                                           remaining(cluster, flags, resource::pod).size()
                                                     : 0;
        if (progress.is_over(claims.size(), workloads, cluster.waits().now())) break;
        if (!claims.empty() && cluster.waits().now() >= deadline) give_up_on(claims, flags);
        if (std::exchange(told, claims.size()) != claims.size() && !claims.empty())
            streams.err << "claims left: " << claims.size()
                        << (std::ssize(claims) >= list_page_size ? " or more\n" : "\n");
    }
    for (const std::string& note : unpromoted_in(cluster.find(key).value_or(api_object{})))
        streams.out << "Not at HEAD: " << one_line(note) << '\n';
    streams.out
        << "Drained: no claim is left, and none is admitted until an uninstall or `sandboxclaim drain --cancel`.\n";
}

}  // namespace

void add_drain(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<drain_flags>();
    CLI::App& command =
        *program.add_subcommand("drain", "Before an uninstall: stop admitting, promote, and end every claim");
    add_kubeconfig(command, flags->kubeconfig);
    add_daemon_namespace(command, flags->daemon_namespace);
    command.add_option("--lease", flags->lease, "The daemon's --leader-elect-lease")
        ->type_name("NAME")
        ->capture_default_str();
    command
        .add_option("--watch-namespace", flags->namespaces, "The daemon's, if it does not serve them all; repeatable")
        ->type_name("NAME")
        ->delimiter(',')
        ->check(namespace_problem);
    add_duration(command, "--timeout", flags->timeout, "How long to wait for the last claim");
    command.add_flag("--cancel", flags->cancel, "End a drain, so that claims are admitted again");
    command.footer("Example:\n  sandboxclaim drain --daemon-namespace sandboxclaim-system");
    command.callback([flags, streams] { drain(*flags, streams); });
}

}  // namespace sandboxclaim::cli
