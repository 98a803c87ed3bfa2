#include "proxy/router.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace sandboxclaim::proxy {
namespace {

decided<route> system_look_up(const std::string& host) {
    boost::asio::io_context unused;
    boost::system::error_code error;
    route found;
    for (const auto& entry : boost::asio::ip::tcp::resolver(unused).resolve(host, "0", error)) {
        const auto address = entry.endpoint().address();
        found.push_back(address.is_v6() ? ip_address(address.to_v6().to_bytes())
                                        : ip_address(address.to_v4().to_bytes()));
    }
    if (error) return denial{outcome::look_up_failed, fmt::format("cannot look up {}: {}", host, error.message())};
    return found;
}

}  // namespace

router::router(net::event_loop& loop, gate rules)
    : gate_(std::move(rules)),
      look_ups_([this](const destination& to) { start_look_up(to); }),
      threads_(loop, max_look_ups) {}

void router::find(const destination& to, const std::weak_ptr<void>& asker, const look_up_queue::listener& on_done) {
    if (const auto known = gate_.route_at_once(to)) {
        on_done(*known);
    } else {
        look_ups_.ask(to, asker, on_done);
    }
}

void router::start_look_up(const destination& to) {
    threads_.run<decided<route>>(
        [this, to] { return gate_.route_to(to, system_look_up); },
        [this, host = to.host](const decided<route>& found) { look_ups_.finish(host, found); });
}

}  // namespace sandboxclaim::proxy
