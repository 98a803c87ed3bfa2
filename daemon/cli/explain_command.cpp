#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/live_cluster.hpp"

#include <sandboxclaim/machine/explanation.hpp>

namespace sandboxclaim::cli {
namespace {

struct explain_flags {
    std::string kubeconfig;
    std::string namespace_;
    std::string claim;
    std::string output = "text";
};

claim_surroundings look_around(live_cluster& cluster, const object_key& key) {
    auto claim = cluster.find<sandbox_claim>(key);
    if (!claim) {
        throw std::runtime_error(fmt::format("{} does not exist; `kubectl get events -n {}` may say how it ended",
                                             to_string(key), key.namespace_));
    }
    claim_surroundings seen{std::move(*claim)};
    // The built-in view role can read claims and pods, and no runtimes.
    if (seen.claim.spec.enrolment) return seen;
    if (const cluster_reply runtime = cluster.attempt({verb::get, seen.claim.runtime_key()});
        runtime.result == outcome::ok)
        seen.runtime = *decode_object<agent_runtime>(runtime.body);
    if (seen.claim.is(claim_phase::queued))
        seen.claims = cluster.list<sandbox_claim>({resource::claim, key.namespace_});
    if (seen.runtime && seen.claim.is(claim_phase::bound)) seen.pods = cluster.list({resource::pod, key.namespace_});
    return seen;
}

void explain_claim(const explain_flags& flags, std::ostream& out) {
    live_cluster cluster(flags.kubeconfig);
    std::string namespace_ = flags.namespace_.empty() ? cluster.usual_namespace() : flags.namespace_;
    if (namespace_.empty()) namespace_ = "default";
    // As `kubectl get -o name` prints it, too.
    const std::string name = flags.claim.substr(flags.claim.rfind('/') + 1);
    const explanation told = explain(look_around(cluster, {resource::claim, namespace_, name}), cluster.waits().now());
    if (flags.output == "json") {
        out << json::serialize(encode(told)) << '\n';
        return;
    }
    out << told.claim << " is " << told.phase << (told.reason.empty() ? "" : " (" + one_line(told.reason) + ")")
        << ".\n";
    for (const std::string& sentence : told.why) out << "  " << one_line(sentence) << '\n';
    out << "What would change that:\n";
    for (const std::string& sentence : told.changes) out << "  " << one_line(sentence) << '\n';
}

}  // namespace

void add_explain(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<explain_flags>();
    CLI::App& command =
        *program.add_subcommand("explain", "Say why a claim is where it is, and what would change that");
    command.add_option("claim", flags->claim, "The name of a SandboxClaim")->required();
    command.add_option("-n,--namespace", flags->namespace_, "Default: the context's")
        ->type_name("NAME")
        ->check(namespace_problem);
    add_kubeconfig(command, flags->kubeconfig);
    add_output_format(command, flags->output);
    command.footer("Example:\n  sandboxclaim explain -n my-agents my-agent-sbx-x7k2p");
    command.callback([flags, streams] { explain_claim(*flags, streams.out); });
}

}  // namespace sandboxclaim::cli
