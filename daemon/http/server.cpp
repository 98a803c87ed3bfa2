#include "http/server.hpp"

#include "os/config_error.hpp"
#include "os/file.hpp"

#include <fmt/core.h>

#include <ranges>
#include <vector>

namespace sandboxclaim::http {
namespace {

/// Telling a caller that we are full takes a connection too. Beyond this many, the rest are just closed.
constexpr std::size_t max_connections_being_refused = 256;

}  // namespace

server::server(net::event_loop& loop, server_options options, handler handle, log_sink log)
    : options_(std::move(options)), service_{loop, std::move(handle), options_.limit, std::move(log)} {
    if (!options_.certificate_file.empty() || options_.make_tls) {
        load_certificate();
        reload_ = loop.call_after(options_.reload_interval, [this] { reload_certificate(); });
    }
    listener_ = net::listen(loop, options_.address, [this](auto stream) { admit(std::move(stream)); }, service_.log);
}

// NOLINTNEXTLINE(bugprone-exception-escape): each connection is held here, so it can be closed.
server::~server() {
    while (!connections_.empty()) connections_.begin()->second->close();
}

void server::drain() {
    listener_.accepting.reset();
    for (const auto& caller : connections_ | std::views::values | std::ranges::to<std::vector>())
        caller->close_when_done();
}

void server::load_certificate() {
    if (options_.make_tls) {
        tls_ = options_.make_tls();
        return;
    }
    const net::key_pair identity{os::read_config_file("the TLS certificate", options_.certificate_file),
                                 os::read_config_file("the TLS key", options_.key_file)};
    try {
        tls_ = net::server_tls(identity);
    } catch (const config_error& error) {
        throw config_error(fmt::format("{} and {}: {}", options_.certificate_file, options_.key_file, error.what()));
    }
}

void server::reload_certificate() {
    if (!tls_) return;
    try {
        load_certificate();
    } catch (const config_error& error) {
        service_.log({log_level::warning, "keeping the previous TLS certificate", {{"error", error.what()}}});
    }
    reload_ = service_.loop.call_after(options_.reload_interval, [this] { reload_certificate(); });
}

void server::admit(std::shared_ptr<net::stream> stream) {
    const std::size_t limit = service_.limit.connections;
    // Otherwise one caller could keep all others out, just by staying connected.
    if (connection* spare = connections_.size() >= limit ? service_.callers.longest_spare() : nullptr) spare->close();
    if (connections_.size() >= limit + max_connections_being_refused) return;
    verdict turned_away;
    if (connections_.size() >= limit) {
        turned_away = {reason::too_many_requests, fmt::format("the server is at its limit of {} connections", limit)};
    }
    const auto caller = std::make_shared<connection>(service_, std::move(stream),
                                                     [this](connection* closed) { connections_.erase(closed); });
    connections_.emplace(caller.get(), caller);
    caller->start(tls_, turned_away);
}

}  // namespace sandboxclaim::http
