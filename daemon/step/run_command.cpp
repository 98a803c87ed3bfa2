#include "cli/flags.hpp"
#include "kube/json.hpp"
#include "os/file.hpp"
#include "os/sha256.hpp"
#include "step/commands.hpp"
#include "step/policy_file.hpp"
#include "step/worker.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <ostream>

namespace sandboxclaim::step {
namespace {

struct run_flags {
    std::string policy_file;
    std::string input = "-";
    std::string receipts;
    std::string kubeconfig;
    std::string output = "text";
    binding bound;
};

assignment approved(const policy& given, binding bound) {
    std::vector<std::string> workflows = workflows_with(given, bound.agent);
    if (!bound.workflow.empty()) std::erase_if(workflows, [&](const auto& name) { return name != bound.workflow; });
    if (workflows.empty()) {
        throw config_error(fmt::format("the policy approves no agent {}{}", bound.agent,
                                       bound.workflow.empty() ? "" : " in workflow " + bound.workflow));
    }
    if (workflows.size() > 1) {
        throw config_error(fmt::format("agent {} is in workflows {}; choose one with --workflow", bound.agent,
                                       fmt::join(workflows, ", ")));
    }
    const workflow_policy& workflow = given.workflows.at(workflows.front());
    const agent_policy& agent = workflow.agents.at(bound.agent);
    bound.attempt = os::random_hex();
    bound.workflow = workflows.front();
    if (bound.step.empty()) bound.step = bound.agent;
    bound.classification = given.classification;
    bound.cost_usd = agent.cost_usd;
    return {.bound = std::move(bound),
            .agent = agent,
            .limits = static_cast<const gateway_limits&>(workflow),
            .gateway_url = given.gateway_url,
            .gateway_port = given.gateway_port,
            .secret = os::random_hex() + os::random_hex()};
}

/// No error quotes the input, which has not been scanned yet.
void read_input(const std::string& path, assignment& into) {
    try {
        into.input = os::read_past(max_input_bytes, path);
    } catch (const std::system_error& error) {
        throw config_error(error.what());
    }
    if (into.input.size() > max_input_bytes)
        throw config_error(fmt::format("the input is over {} bytes", max_input_bytes));
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (into.input.starts_with(byte_order_mark)) into.input.erase(0, byte_order_mark.size());
    json::parse_options options;
    options.max_depth = kube::max_json_depth;
    boost::system::error_code error;
    into.parsed_input = json::parse(into.input, error, {}, options);
    if (error == json::error::too_deep)
        throw config_error(fmt::format("the input is nested over {} deep", kube::max_json_depth));
    if (error) throw config_error("the input must be one JSON value, such as {}: " + error.message());
}

/// One write for each line, so that workers can share a file.
void append_receipt(const std::string& path, const receipt& made) {
    const std::string line = json::serialize(encode(made)) + "\n";
    const os::descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640));
    // A pipe cannot be synced.
    if (!file || ::write(file.get(), line.data(), line.size()) != std::ssize(line) ||
        (::fdatasync(file.get()) != 0 && errno != EINVAL))
        os::throw_errno("write a receipt to", path);
}

void print_conclusion(conclusion end, const binding& bound, bool as_json, const cli::console& streams) {
    if (as_json) {
        for (std::string* text : {&end.output, &end.errors, &end.message})
            *text = boost::locale::conv::utf_to_utf<char>(*text);
        json::value told = encode(end);
        told.get_object()["attempt"] = bound.attempt;
        streams.out << told << '\n';
        return;
    }
    streams.out << end.output << std::flush;
    streams.err << end.errors << (end.errors.empty() || end.errors.ends_with('\n') ? "" : "\n");
    for (const audit_finding& one : end.findings)
        streams.err << fmt::format("{}\n  fix: {}\n", cli::one_line(to_string(one)), cli::one_line(one.fix));
}

void run_step(const run_flags& flags, const cli::console& streams) {
    if (flags.policy_file == "-" && flags.input == "-")
        throw config_error("the policy and the input cannot both be the standard input");
    assignment given = approved(read_policy(flags.policy_file), flags.bound);
    read_input(flags.input, given);
    const binding bound = given.bound;
    cli::live_cluster cluster(flags.kubeconfig);
    const conclusion end = work_through(std::move(given), cluster, [&](const receipt& made) {
        if (!flags.receipts.empty()) {
            append_receipt(flags.receipts, made);
        } else if (!(streams.err << json::serialize(encode(made)) + "\n" << std::flush)) {
            throw std::runtime_error("cannot write a receipt to the standard error");
        }
    });
    print_conclusion(end, bound, flags.output == "json", streams);
    std::vector<std::string> troubles = end.loose_ends;
    if (end.outcome != ending::succeeded) troubles.insert(troubles.begin(), end.message);
    if (!troubles.empty())
        throw std::runtime_error(cli::one_line(fmt::format("{}: {}", name_of(end.outcome), fmt::join(troubles, "; "))));
}

}  // namespace

void add_run(CLI::App& parent, const cli::console& streams) {
    const auto flags = std::make_shared<run_flags>();
    CLI::App& command = *parent.add_subcommand("run", "Audit the agent's workspace, and run its command there once");
    const auto add_identifier = [&](const char* name, std::string& into, const char* help) {
        return command.add_option(name, into, help)->type_name("NAME")->check([](const std::string& text) {
            return std::string(is_identifier(text) ? "" : identifier_rule);
        });
    };
    add_identifier("AGENT", flags->bound.agent, "An agent of the policy")->type_name("")->required();
    command.add_option("--policy", flags->policy_file, "The approved commands")->type_name("FILE")->required();
    add_identifier("--run", flags->bound.run, "The workflow's run. Each step of a run starts only once")->required();
    add_identifier("--step", flags->bound.step, "The step of that run. Default: the agent's name");
    add_identifier("--workflow", flags->bound.workflow, "Needed if several have that agent");
    command.add_option("--input", flags->input, "The command's JSON. Default: the standard input")->type_name("FILE");
    command.add_option("--receipts", flags->receipts, "Append them here. Default: the standard error")
        ->type_name("FILE");
    cli::add_kubeconfig(command, flags->kubeconfig);
    cli::add_output_format(command, flags->output);
    command.footer(
        "Example:\n  echo '{\"task\": \"review\"}' | sandboxclaim step run --policy policy.yaml --run review-17 coder");
    command.callback([flags, streams] { run_step(*flags, streams); });
}

}  // namespace sandboxclaim::step
