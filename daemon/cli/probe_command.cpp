#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/foreground.hpp"
#include "net/listener.hpp"
#include "volume/directory.hpp"

#include <sandboxclaim/render/probe.hpp>

namespace sandboxclaim::cli {
namespace {

/// Gives the network plugin time to hear of a pod that has just started.
constexpr auto probe_patience = std::chrono::seconds(30);

void listen_until_stopped() {
    net::event_loop loop;
    bool stopping = false;
    const auto signals = loop.on_stop_signal([&] { stopping = true; });
    const net::listener open = net::listen(
        loop, everywhere(probe_port), [](const auto& stream) { stream->close(); }, [](const log_record&) {});
    loop.run_until([&] { return stopping; });
}

/// Throws unless `times` tries in a row go as `accepted` says.
void expect_connections(const std::string& address, bool accepted, int times) {
    foreground waits;
    const net::endpoint peer = endpoint_of("the address", address);
    const instant deadline = waits.now() + probe_patience;
    for (int run = 0; waits.now() < deadline; waits.pause(std::chrono::milliseconds(500))) {
        run = waits.connects_to(peer) == accepted ? run + 1 : 0;
        if (run == times) return;
    }
    throw std::runtime_error(address + (accepted ? " cannot be reached" : " can be reached"));
}

/// Makes `marker` the HEAD of a target that nobody else has, for as long as it runs.
void hold_marker(const std::string& target, const std::string& marker) {
    if (!is_clean_path(target) || !segments_of(target).back().starts_with("sandboxclaim-doctor-"))
        throw config_error("the target must be one of the doctor's own");
    const std::filesystem::path path(target);
    const auto parent = volume::directory::open_root(agent_content_path).ensure_path(path.parent_path().string());
    parent.make_child(path.filename(), 0755)
        .make_child(std::string(store_folder), 0755)
        .replace_file("HEAD", marker, true);
    listen_until_stopped();
    parent.remove_child(path.filename());
}

}  // namespace

void add_probe(CLI::App& program, const console& /*streams*/) {
    const auto words = std::make_shared<std::array<std::string, 2>>();
    CLI::App& parent = *program.add_subcommand("probe", "What the pods of doctor run")->group("");
    parent.require_subcommand(1);
    parent.footer("Example:\n  sandboxclaim probe reach 10.0.0.7:8080");
    parent.add_subcommand("listen", "Accept connections")->callback(listen_until_stopped);
    parent.add_subcommand("reach", "Fail unless the address accepts a connection")
        ->callback([words] { expect_connections(words->front(), true, 1); })
        ->add_option("address", words->front())
        ->required();
    parent.add_subcommand("miss", "Fail unless it accepts none")
        ->callback([words] { expect_connections(words->front(), false, 6); })
        ->add_option("address", words->front())
        ->required();
    CLI::App& mark = *parent.add_subcommand("mark", "Keep a marker file on the content volume");
    mark.add_option("target", words->front())->required();
    mark.add_option("marker", words->back())->required();
    mark.callback([words] { hold_marker(words->front(), words->back()); });
}

}  // namespace sandboxclaim::cli
