#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/json_log.hpp"
#include "os/process.hpp"
#include "volume/agent_server.hpp"

#include <sandboxclaim/render/volume_agent.hpp>

namespace sandboxclaim::cli {
namespace {

struct agent_flags {
    volume::agent_options options{.credentials = agent_credentials_path, .root = agent_content_path};
    std::string listen;
};

void run_volume_agent(agent_flags flags, const log_sink& log) {
    flags.options.listen = flags.listen.empty() ? everywhere(volume_agent_port) : endpoint_of("--listen", flags.listen);
    os::raise_descriptor_limit();
    net::event_loop loop;
    bool stopping = false;
    const auto signals = loop.on_stop_signal([&] { stopping = true; });
    volume::agent_server agent(loop, flags.options, log);
    log({log_level::info, "listening", {{"listener", "jobs"}, {"address", to_string(agent.listener().address())}}});
    loop.run_until([&] { return stopping; });

    // A job that is cut short is safe to repeat, and one that ends spares the daemon that.
    agent.listener().drain();
    bool out_of_time = false;
    const auto deadline =
        loop.call_after(std::chrono::seconds(termination_grace_seconds - 2), [&] { out_of_time = true; });
    loop.run_until([&] { return out_of_time || agent.listener().open_connections() == 0; });
}

}  // namespace

void add_volume_agent(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<agent_flags>();
    CLI::App& command = *program.add_subcommand(
        "volume-agent", "Do the daemon's file work on one content volume; the daemon runs this");
    command.add_option("--listen", flags->listen, fmt::format("Default: port {} of every address", volume_agent_port))
        ->type_name("HOST:PORT");
    command.add_option("--credentials", flags->options.credentials, "Has tls.crt, tls.key and ca.crt")
        ->type_name("DIR")
        ->capture_default_str();
    command.add_option("--root", flags->options.root, "Has WORKSPACE/NAMESPACE below it")
        ->type_name("DIR")
        ->capture_default_str();
    add_tree_limits(command, flags->options.tree);
    command.footer("Example:\n  sandboxclaim volume-agent --root /content --credentials /tls");
    command.callback([flags, streams] { run_volume_agent(*flags, json_log(streams.err, log_level::info)); });
}

}  // namespace sandboxclaim::cli
