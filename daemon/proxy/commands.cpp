#include "proxy/commands.hpp"

#include "cli/durations.hpp"
#include "cli/flags.hpp"
#include "cli/json_log.hpp"
#include "cli/metrics.hpp"
#include "http/health.hpp"
#include "http/server.hpp"
#include "os/process.hpp"
#include "proxy/server.hpp"
#include "proxy/suffixes.hpp"

#include <cstdlib>

namespace sandboxclaim::proxy {
namespace {

struct proxy_flags {
    server_options options;
    std::string listen;
    std::string metrics_listen;
    std::vector<std::string> allowed_hosts;
    std::vector<std::string> test_hosts;
};

gate gate_of(const proxy_flags& flags) {
    std::vector<host_rule> rules;
    for (const std::string& text : flags.allowed_hosts) {
        const auto rule = host_rule::parse(text, public_suffixes());
        if (!rule) throw config_error("--allow-host: " + cli::one_line(rule.error().message));
        rules.push_back(*rule);
    }
    std::map<std::string, ip_address> test_hosts;
    for (const std::string& text : flags.test_hosts) {
        std::string_view rest = text;
        const auto host = canonical_host(take_until(rest, '='));
        const auto address = ip_address::parse(rest);
        if (!host || !address) {
            throw config_error(fmt::format("--insecure-test-host: \"{}\" is not HOST=IP", cli::one_line(text)));
        }
        if (test_hosts.emplace(*host, *address).first->second != *address) {
            throw config_error(fmt::format("--insecure-test-host: {} is given two addresses", *host));
        }
    }
    return {std::move(rules), std::move(test_hosts), public_suffixes()};
}

void run_egress_proxy(proxy_flags flags, const log_sink& log) {
    flags.options.address = cli::endpoint_of("--listen", flags.listen);
    if (std::min(flags.options.request_timeout, flags.options.idle_timeout) == duration::zero()) {
        throw config_error("--request-timeout and --idle-timeout must be above zero");
    }
    os::raise_descriptor_limit();
    net::event_loop loop;
    bool stopping = false;
    const auto signals = loop.on_stop_signal([&] { stopping = true; });
    cli::metrics figures;
    const server proxy(loop, flags.options, gate_of(flags), log,
                       [&](const measurement& taken) { figures.record(taken); });
    std::optional<http::server> health;
    if (!flags.metrics_listen.empty()) {
        const http::server_options options{.address = cli::endpoint_of("--metrics-listen", flags.metrics_listen),
                                           .limit = {.connections = 16}};
        const auto scrape = [&] { return figures.scrape([&] { proxy.report(); }); };
        health.emplace(loop, options, http::health_handler(loop, [] { return ""; }, scrape), log);
        log({log_level::info, "listening", {{"listener", "metrics"}, {"address", to_string(health->address())}}});
    }
    for (const std::string& each : flags.test_hosts) {
        log({log_level::warning, "a test host's address is not checked", {{"testHost", each}}});
    }
    log({log_level::info, "listening", {{"listener", "proxy"}, {"address", to_string(proxy.address())}}});
    loop.run_until([&] { return stopping; });
    // Waiting for a silent name server would keep a revoked host's pod alive.
    if (proxy.is_looking_up()) std::_Exit(0);
}

}  // namespace

void add_commands(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<proxy_flags>();
    CLI::App& command = *program.add_subcommand(
        "egress-proxy", "Let one sandbox reach the listed hosts and no others; the daemon runs this");
    command.add_option("--listen", flags->listen, "It asks for no credentials")->type_name("HOST:PORT")->required();
    command.add_option("--allow-host", flags->allowed_hosts, "A name or *.DOMAIN; with no port, 443 and 80")
        ->type_name("HOST[:PORT]");
    command.add_option("--metrics-listen", flags->metrics_listen, "Serves /metrics, /healthz and /readyz")
        ->type_name("HOST:PORT");
    command.add_option("--max-connections", flags->options.max_connections, "Clients at once; it can only be lowered")
        ->check(CLI::Range(std::size_t{1}, server_options().max_connections).description(""))
        ->capture_default_str();
    cli::add_duration(command, "--request-timeout", flags->options.request_timeout,
                      "For a request's head, and for a tunnel's ClientHello");
    cli::add_duration(command, "--idle-timeout", flags->options.idle_timeout, "With no bytes either way");
    command.add_option("--insecure-test-host", flags->test_hosts, "For tests: dial this listed host at IP, unchecked")
        ->type_name("HOST=IP");
    command.footer(
        "Example:\n  sandboxclaim egress-proxy --listen 127.0.0.1:3128 --allow-host pypi.org "
        "--allow-host '*.pythonhosted.org:443'");
    command.callback([flags, streams] { run_egress_proxy(*flags, cli::json_log(streams.err, log_level::info)); });
}

}  // namespace sandboxclaim::proxy
