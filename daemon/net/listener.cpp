#include "net/listener.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace sandboxclaim::net {
namespace {

using boost::asio::ip::tcp;

struct acceptor : std::enable_shared_from_this<acceptor> {
    acceptor(event_loop& events, const tcp::endpoint& address)
        : loop(events), socket(events.context(), address), ipv6(address.address().is_v6()) {}

    void accept() {
        socket.async_accept([alive = weak_from_this()](boost::system::error_code error, tcp::socket peer) {
            const auto self = alive.lock();
            if (!self) return;
            if (error) {
                self->pause(error.message());
                return;
            }
            self->accept();
            self->on_accept(peer.release(), self->ipv6);
        });
    }

    /// Out of descriptors, trying again at once would spin.
    void pause(const std::string& cause) {
        log({log_level::warning, "cannot accept a connection", {{"error", cause}}});
        retry = loop.call_after(std::chrono::milliseconds(250), [this] { accept(); });
    }

    event_loop& loop;
    tcp::acceptor socket;
    bool ipv6;
    std::function<void(int, bool)> on_accept;
    log_sink log;
    subscription retry;
};

}  // namespace

listener listen(event_loop& loop, const endpoint& address, std::function<void(std::shared_ptr<stream>)> on_accept,
                log_sink log) {
    const auto adopt = [&loop, on_accept = std::move(on_accept)](int socket, bool ipv6) {
        on_accept(adopt_stream(loop, socket, ipv6));
    };
    return listen_for_sockets(loop, address, [](int) {}, adopt, std::move(log));
}

listener listen_for_sockets(event_loop& loop, const endpoint& address, const std::function<void(int socket)>& tune,
                            std::function<void(int socket, bool ipv6)> on_accept, log_sink log) try {
    const auto found = tcp::resolver(loop.context())
                           .resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service);
    const auto bound = std::make_shared<acceptor>(loop, found.begin()->endpoint());
    ::fcntl(bound->socket.native_handle(), F_SETFD, FD_CLOEXEC);
    tune(bound->socket.native_handle());
    bound->on_accept = std::move(on_accept);
    bound->log = std::move(log);
    bound->accept();
    const tcp::endpoint local = bound->socket.local_endpoint();
    return {{local.address().to_string(), local.port()}, bound};
} catch (const boost::system::system_error& error) {
    throw std::runtime_error("cannot listen on " + to_string(address) + ": " + error.code().message());
}

}  // namespace sandboxclaim::net
