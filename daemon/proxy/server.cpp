#include "proxy/server.hpp"

namespace sandboxclaim::proxy {
namespace {

/// Connections over the limit that may wait to be told so.
constexpr std::size_t max_surplus = 32;
constexpr duration patrol_interval = std::chrono::milliseconds(100);
/// Many connections can fill their buffers between two patrols.
constexpr std::size_t stalls_between_checks = 8;

}  // namespace

server::server(net::event_loop& loop, const server_options& options, gate rules, log_sink log, meter_sink meter)
    : shared_{loop, options, router(loop, std::move(rules)), std::move(log), std::move(meter)} {
    shared_.on_closed = [this](connection* closed) { forget(closed); };
    shared_.on_stall = [this] {
        if (++stalls_ % stalls_between_checks == 0) limit_memory();
    };
    // A series that starts with its first refusal shows no increase.
    for (const outcome_info& each : outcome_table)
        shared_.meter({metric::proxy_decisions, 0, {{"outcome", each.name}}});
    listener_ = net::listen_for_sockets(
        loop, options.address, tune_listener, [this](int socket, bool ipv6) { admit(socket, ipv6); }, shared_.log);
}

server::~server() {
    for (const auto& each : all()) each->close();
}

void server::report() const {
    std::size_t buffered = 0;
    for (const auto& each : all()) buffered += each->buffers().reserved;
    shared_.meter({metric::proxy_connections, static_cast<double>(connections_.size() - surplus_)});
    shared_.meter({metric::proxy_buffered, static_cast<double>(buffered)});
}

void server::admit(int socket, bool ipv6) {
    const bool is_surplus = connections_.size() - surplus_ >= shared_.options.max_connections;
    if (is_surplus && surplus_ == max_surplus) {
        const os::descriptor dropped(socket);
        shared_.meter({metric::proxy_decisions, 1, {{"outcome", info_of(outcome::too_many_connections).name}}});
        return;
    }
    const auto admitted = std::make_shared<connection>(shared_, socket, ipv6, is_surplus);
    connections_.emplace(admitted.get(), admitted);
    surplus_ += is_surplus ? 1 : 0;
    admitted->start();
    if (!patrol_) patrol_soon();
}

void server::forget(connection* closed) {
    surplus_ -= closed->is_surplus() ? 1 : 0;
    connections_.erase(closed);
}

/// One timer serves all deadlines, and stops when there are none.
void server::patrol_soon() {
    patrol_ = shared_.loop.call_after(patrol_interval, [this] {
        for (const auto& each : all()) each->check_deadline();
        limit_memory();
        patrol_ = {};
        if (!connections_.empty()) patrol_soon();
    });
}

/// Over its memory limit the process would be killed, with every tunnel. Closing the fullest saves the others.
void server::limit_memory() {
    std::vector<std::pair<buffer_use, std::shared_ptr<connection>>> holders;
    std::size_t total = 0;
    for (const auto& each : all()) total += holders.emplace_back(each->buffers(), each).first.reserved;
    while (total > max_buffered_bytes) {
        // The largest reservation is often a fast download's, whose buffer is empty.
        const auto fullest = std::ranges::max_element(holders, {}, [](const auto& each) { return each.first.queued; });
        fullest->second->cut_off(
            {outcome::memory_limit,
             fmt::format("the proxy's buffers are full, and this connection held {} bytes", fullest->first.queued)});
        total -= fullest->first.reserved;
        holders.erase(fullest);
    }
}

std::vector<std::shared_ptr<connection>> server::all() const {
    std::vector<std::shared_ptr<connection>> copy;
    copy.reserve(connections_.size());
    for (const auto& entry : connections_) copy.push_back(entry.second);
    return copy;
}

}  // namespace sandboxclaim::proxy
