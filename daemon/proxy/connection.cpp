#include "proxy/connection.hpp"

#include <sandboxclaim/policy/proxy/client_hello.hpp>
#include <sandboxclaim/policy/proxy/response.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>

namespace sandboxclaim::proxy {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;

constexpr duration look_up_timeout = std::chrono::seconds(15);
/// For each address.
constexpr duration dial_timeout = std::chrono::seconds(5);
constexpr duration half_closed_timeout = std::chrono::seconds(30);
constexpr duration linger_timeout = std::chrono::seconds(2);

template <class Address>
boost::asio::ip::address asio_address_as(const ip_address& address) {
    typename Address::bytes_type bytes{};
    std::copy_n(address.bytes().begin(), bytes.size(), bytes.begin());
    return Address(bytes);
}

boost::asio::ip::address asio_address_of(const ip_address& address) {
    return address.is_v6() ? asio_address_as<boost::asio::ip::address_v6>(address)
                           : asio_address_as<boost::asio::ip::address_v4>(address);
}

/// Frees the memory too, which `clear` would not.
std::string take_all(std::string& bytes) {
    std::string taken;
    taken.swap(bytes);
    return taken;
}

}  // namespace

connection::side::side(commons& shared)
    : socket(shared.loop.context()), onward(shared.spare_pipe), window(shared.window_allowance) {}

void connection::side::note_error(int error) {
    // EPIPE is a reset that came after an orderly end.
    if (error != 0 && error != EPIPE) has_failed = true;
}

void connection::side::reset_on_close() {
    error_code ignored;
    std::ignore = socket.set_option(tcp::socket::linger(true, 0), ignored);
}

void connection::side::close() {
    error_code ignored;
    std::ignore = socket.close(ignored);
    window.give_back();
}

std::size_t connection::side::close_if_drained() {
    const std::size_t left = socket.is_open() ? bytes_undelivered_by(socket.native_handle()) : 0;
    if (left == 0) close();
    return left;
}

connection::connection(commons& shared, int socket, bool ipv6, bool is_surplus)
    : shared_(shared), client_(shared), server_(shared), is_surplus_(is_surplus) {
    client_.socket.assign(ipv6 ? tcp::v6() : tcp::v4(), socket);
    client_.socket.native_non_blocking(true);
}

void connection::start() {
    enter(phase::asking, shared_.options.request_timeout);
    read_head();
}

void connection::read_head() {
    receive(client_, [this](bool more) {
        auto request = read_request(client_.inbox);
        if (client_.inbox.empty()) {
            close();
        } else if (!request) {
            more ? read_head() : refuse({outcome::bad_request, "the request ends within its head"});
        } else if (!*request) {
            refuse(request->error());
        } else {
            request_ = std::move(**request);
            client_.inbox = take_all(client_.inbox).substr(request_.head_size);
            find_route();
        }
    });
}

void connection::find_route() {
    if (is_surplus_) {
        refuse({outcome::too_many_connections,
                fmt::format("the proxy has {} connections already", shared_.options.max_connections)});
        return;
    }
    enter(phase::looking_up, look_up_timeout);
    shared_.routes.find(request_.to, weak_from_this(), [this, epoch = epoch_](const decided<route>& found) {
        if (epoch == epoch_) found ? dial(*found, {}) : refuse(found.error());
    });
}

void connection::dial(route rest, const failed_dial& so_far) {
    const tcp::endpoint address(asio_address_of(rest.front()), static_cast<std::uint16_t>(request_.to.port));
    rest.erase(rest.begin());
    dialled_ = address.address().to_string();
    enter(phase::dialling, dial_timeout);
    server_.socket.async_connect(
        address, [this, self = shared_from_this(), epoch = epoch_, rest = std::move(rest), so_far](error_code error) {
            if (epoch != epoch_) return;
            // The deadline closes the socket.
            if (!server_.socket.is_open() && std::chrono::steady_clock::now() >= deadline_) {
                error = boost::asio::error::timed_out;
            }
            if (!error) {
                on_connected();
                return;
            }
            server_.close();
            const failed_dial failed = worth_reporting(so_far, {dialled_, {error.value(), std::system_category()}});
            if (rest.empty()) {
                dialled_ = failed.address;
                refuse({outcome::dial_failed,
                        fmt::format("cannot connect to {}: {}", request_.to.host, failed.error.message())});
            } else {
                dial(rest, failed);
            }
        });
}

void connection::on_connected() {
    tune_server_socket(server_.socket.native_handle());
    if (request_.is_tunnel()) {
        enter(phase::greeting, shared_.options.request_timeout);
        send(client_, std::string(tunnel_established), [this](bool) { read_hello(); });
        return;
    }
    report(outcome::allowed, "");
    enter(phase::relaying, shared_.options.idle_timeout);
    send(server_, take_all(request_.forwarded_head), [this](bool sent) { sent ? forward_body() : ignore_client(); });
    forward_response();
}

/// Until this passes, not a byte goes either way.
void connection::read_hello() {
    const auto name = check_tunnel(client_.inbox, request_.to.host);
    if (!name) {
        receive(client_, [this](bool more) {
            more ? read_hello() : refuse({outcome::abandoned, "the client left before it sent a TLS ClientHello"});
        });
    } else if (!*name) {
        refuse(name->error());
    } else {
        report(outcome::allowed, "");
        enter(phase::relaying, shared_.options.idle_timeout);
        has_answer_ = true;
        relay(client_, server_);
        relay(server_, client_);
    }
}

void connection::forward_body() {
    auto passed = request_.body.pass(take_all(client_.inbox));
    if (!passed) {
        refuse(passed.error());
        return;
    }
    send(server_, std::move(*passed), [this](bool sent) {
        // A server that stops reading may have answered already.
        if (!sent || request_.body.is_complete()) {
            ignore_client();
        } else {
            receive(client_, [this](bool more) { more ? forward_body() : on_ended(client_, server_); });
        }
    });
}

/// What follows the one request goes nowhere. It is read only to learn when the client leaves.
void connection::ignore_client() {
    take_all(client_.inbox);
    receive(client_, [this](bool more) { more ? ignore_client() : on_ended(client_, server_); });
}

void connection::forward_response() {
    auto response = read_response(server_.inbox);
    if (!response) {
        receive(server_, [this](bool more) {
            if (more) {
                forward_response();
            } else {
                client_.has_ended ? finish("") : refuse({outcome::bad_response, "the server closed without an answer"});
            }
        });
        return;
    }
    if (!*response) {
        refuse(response->error());
        return;
    }
    server_.inbox.erase(0, (*response)->head_size);
    has_answer_ = true;
    send(client_, std::move((*response)->forwarded_head), [this, is_interim = (*response)->is_interim](bool sent) {
        has_answer_ = !is_interim;
        if (!sent) {
            finish("");
        } else {
            is_interim ? forward_response() : relay(server_, client_);
        }
    });
}

void connection::relay(side& from, side& to) {
    const sequel go_on = [this, &from, &to](bool sent) {
        if (sent) {
            when_ready(from, tcp::socket::wait_read, [this, &from, &to] { pump(from, to); });
        } else {
            on_ended(from, to);
        }
    };
    from.inbox.empty() ? go_on(true) : send(to, take_all(from.inbox), go_on);
}

void connection::pump(side& from, side& to) {
    const flow::progress made = from.onward.pump(from.socket.native_handle(), to.socket.native_handle());
    from.window.note_read(from.socket.native_handle(), made.bytes_read);
    from.note_error(made.read_error);
    to.note_error(made.write_error);
    note_activity();
    const auto again = [this, &from, &to] { pump(from, to); };
    switch (made.next) {
        case flow::need::input: when_ready(from, tcp::socket::wait_read, again); break;
        case flow::need::room:
            when_ready(to, tcp::socket::wait_write, again);
            shared_.on_stall();
            break;
        case flow::need::nothing: on_ended(from, to); break;
    }
}

/// The other direction goes on, since it may have bytes that arrived before the end.
void connection::on_ended(side& from, side& to) {
    from.has_ended = true;
    if (server_.has_ended && (client_.has_ended || server_.has_failed || !request_.is_tunnel())) {
        finish("");
        return;
    }
    ::shutdown(to.socket.native_handle(), SHUT_WR);
    note_activity();
}

void connection::check_deadline() {
    // No event tells that a send queue has emptied.
    if (phase_ != phase::draining && std::chrono::steady_clock::now() < deadline_) return;
    switch (phase_) {
        case phase::asking:
            client_.inbox.empty() ? close() : refuse({outcome::request_timeout, "the head did not arrive in time"});
            break;
        case phase::looking_up:
            refuse({outcome::look_up_failed, fmt::format("the look-up of {} timed out", request_.to.host)});
            break;
        case phase::dialling: server_.close(); break;
        case phase::greeting: refuse({outcome::abandoned, "no TLS ClientHello arrived in time"}); break;
        case phase::relaying:
            // A reset would lose the server's last bytes, if the client is slow to take them.
            server_.has_ended ? finish("") : cut_off({outcome::idle, "nothing was sent either way for too long"});
            break;
        case phase::lingering:
        case phase::draining: drain(); break;
    }
}

buffer_use connection::buffers() {
    buffer_use total{request_.forwarded_head.size(), request_.forwarded_head.size()};
    for (side* const each : {&client_, &server_}) {
        const buffer_use kernel = buffer_use_of(each->socket.native_handle());
        const std::size_t held = each->inbox.capacity() + each->outbox.capacity() + each->onward.held_bytes();
        total.queued += held + kernel.queued;
        total.reserved += held + kernel.reserved;
    }
    return total;
}

void connection::report(outcome what, const std::string& cause) const {
    const std::string_view name = info_of(what).name;
    shared_.meter({metric::proxy_decisions, 1, {{"outcome", name}}});
    log_record line{what == outcome::allowed ? log_level::info : log_level::warning,
                    "decision",
                    {{"outcome", std::string(name)},
                     {"method", request_.method},
                     {"host", request_.to.host},
                     {"port", request_.to.port > 0 ? std::to_string(request_.to.port) : ""},
                     {"address", dialled_},
                     {"cause", cause}}};
    std::erase_if(line.fields, [](const auto& field) { return field.second.empty(); });
    shared_.log(line);
}

void connection::refuse(const denial& denied) {
    if (has_answer_) {
        cut_off(denied);
        return;
    }
    report(denied.why, denied.message);
    finish(last_words(denied));
}

void connection::cut_off(const denial& denied) {
    report(denied.why, denied.message);
    client_.reset_on_close();
    server_.reset_on_close();
    close();
}

void connection::finish(std::string last_bytes) {
    ++epoch_;
    error_code ignored;
    std::ignore = client_.socket.cancel(ignored);
    if (server_.close_if_drained() > 0) {
        std::ignore = server_.socket.cancel(ignored);
        ::shutdown(server_.socket.native_handle(), SHUT_WR);
    }
    enter(phase::lingering, linger_timeout);
    if (server_.has_failed && last_bytes.empty()) {
        // After a FIN, the client would take part of an answer for the whole.
        client_.reset_on_close();
        linger();
        // A client in the middle of an upload may not read an early answer once a write has failed.
        if (request_.is_tunnel() || request_.body.is_complete()) drain();
        return;
    }
    const sequel then = [this](bool) {
        ::shutdown(client_.socket.native_handle(), SHUT_WR);
        linger();
    };
    last_bytes.empty() ? then(true) : send(client_, std::move(last_bytes), then);
}

/// Closing a socket that has unread bytes resets it, and the client would lose the end of its answer.
void connection::linger() {
    take_all(client_.inbox);
    receive(client_, [this](bool more) { more ? linger() : drain(); });
}

/// The kernel would keep a closed socket's unsent bytes, where no limit counts them.
void connection::drain() {
    const std::size_t left = client_.close_if_drained() + server_.close_if_drained();
    if (left == 0) {
        close();
    } else if (std::exchange(undelivered_, left) != left) {
        enter(phase::draining, closing_patience());
    } else if (std::chrono::steady_clock::now() >= deadline_) {
        cut_off({outcome::idle, fmt::format("the last {} bytes were not taken in time", left)});
    }
}

void connection::close() {
    ++epoch_;
    client_.close();
    server_.close();
    shared_.on_closed(this);
}

void connection::enter(phase next, duration patience) {
    phase_ = next;
    deadline_ = std::chrono::steady_clock::now() + patience;
}

void connection::note_activity() {
    if (phase_ != phase::relaying) return;
    enter(phase::relaying, client_.has_ended || server_.has_ended ? closing_patience() : shared_.options.idle_timeout);
}

duration connection::closing_patience() const {
    return std::min(shared_.options.idle_timeout, half_closed_timeout);
}

void connection::when_ready(side& at, tcp::socket::wait_type readiness, std::function<void()> then) {
    at.socket.async_wait(readiness,
                         [this, self = shared_from_this(), epoch = epoch_, then = std::move(then)](error_code) {
                             if (epoch == epoch_) then();
                         });
}

void connection::receive(side& from, sequel then) {
    when_ready(from, tcp::socket::wait_read, [this, &from, then = std::move(then)] {
        // One thread reads, so one block serves every connection.
        static std::array<char, std::size_t{32} * 1024> block;
        const ssize_t count = ::recv(from.socket.native_handle(), block.data(), block.size(), 0);
        if (count < 0 && errno == EAGAIN) {
            receive(from, then);
            return;
        }
        if (count > 0) {
            from.inbox.append(block.data(), static_cast<std::size_t>(count));
            from.window.note_read(from.socket.native_handle(), static_cast<std::size_t>(count));
        }
        then(count > 0);
    });
}

void connection::send(side& to, std::string bytes, sequel then) {
    to.outbox = std::move(bytes);
    boost::asio::async_write(
        to.socket, boost::asio::buffer(to.outbox),
        [this, &to, self = shared_from_this(), epoch = epoch_, then = std::move(then)](error_code error, std::size_t) {
            if (epoch != epoch_) return;
            take_all(to.outbox);
            to.note_error(error.value());
            note_activity();
            then(!error);
        });
}

}  // namespace sandboxclaim::proxy
