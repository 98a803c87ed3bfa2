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

void router::find(const destination& to, const std::weak_ptr<void>& asker,
                  const std::function<void(const decided<route>&)>& on_done) {
    if (const auto known = gate_.route_at_once(to)) {
        on_done(*known);
        return;
    }
    ++unfinished_;
    threads_.run<decided<route>>(
        [this, to, asker] { return asker.expired() ? route() : gate_.route_to(to, system_look_up); },
        [this, asker, on_done](const decided<route>& found) {
            --unfinished_;
            if (const auto alive = asker.lock()) on_done(found);
        });
}

}  // namespace sandboxclaim::proxy
