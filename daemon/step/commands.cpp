#include "step/commands.hpp"

#include "offline/yaml.hpp"
#include "os/config_error.hpp"
#include "step/policy_file.hpp"
#include "step/runner.hpp"

#include <sandboxclaim/render/step_rbac.hpp>

#include <ostream>

namespace sandboxclaim::step {
namespace {

struct rbac_flags {
    std::string policy_file;
    std::string worker;
};

void print_rights(const rbac_flags& flags, std::ostream& out) {
    const std::vector<std::string_view> parts = segments_of(flags.worker);
    if (parts.size() != 2 || !is_dns_label(parts.front()) || !is_object_name(parts.back()))
        throw config_error(fmt::format("--worker: \"{}\" is not NAMESPACE/SERVICEACCOUNT", printable(flags.worker)));
    const object_key worker{resource::account, std::string(parts.front()), std::string(parts.back())};
    for (const json::object& object : render_worker_rights(read_policy(flags.policy_file), worker))
        out << "---\n" << offline::write_yaml(object);
}

void add_rbac(CLI::App& parent, const cli::console& streams) {
    const auto flags = std::make_shared<rbac_flags>();
    CLI::App& command = *parent.add_subcommand("rbac", "Print the least rights that a worker needs, for kubectl apply");
    command.add_option("--policy", flags->policy_file, "The policy that it runs")->type_name("FILE")->required();
    command.add_option("--worker", flags->worker, "Its ServiceAccount")->type_name("NAMESPACE/NAME")->required();
    command.footer("Example:\n  sandboxclaim step rbac --policy policy.yaml --worker workflows/worker");
    command.callback([flags, streams] { print_rights(*flags, streams.out); });
}

}  // namespace

void add_commands(CLI::App& program, const cli::console& streams) {
    CLI::App& parent = *program.add_subcommand("step", "Run an agent's approved command in a standing workspace");
    parent.require_subcommand(1);
    parent.footer("Example:\n  sandboxclaim step run --policy policy.yaml --run review-17 coder <input.json");
    add_run(parent, streams);
    add_rbac(parent, streams);
    parent.add_subcommand("idle", "In the pod: be its first process, and wait")
        ->footer("Example:\n  sandboxclaim step idle")
        ->callback(idle);
    parent.add_subcommand("runner", "In the pod: what step run starts there")
        ->footer("Example:\n  sandboxclaim step runner <orders.json")
        ->callback([streams] { serve_orders(streams.out); });
}

}  // namespace sandboxclaim::step
