#include "kube/exec.hpp"

#include "kube/json.hpp"
#include "kube/replies.hpp"
#include "kube/urls.hpp"

#include <sandboxclaim/core/go_duration.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace sandboxclaim::kube {
// Named, since a class that has a header holds these.
// NOLINTBEGIN(misc-use-internal-linkage)
namespace exec_wire {

using boost::system::error_code;

/// The first to let a client close the standard input alone.
constexpr const char* protocol = "v5.channel.k8s.io";
/// The first byte of each message.
enum lane : char { input = 0, output = 1, errors = 2, status = 3, closing = '\xff' };
constexpr std::size_t input_piece_bytes = std::size_t{32} * 1024;
constexpr std::size_t max_message_bytes = std::size_t{1024} * 1024;
constexpr std::size_t max_errors_bytes = 4096;
/// Load balancers cut a connection that is silent for long.
constexpr auto ping_interval = std::chrono::seconds(5);

/// Lets Beast's blocking calls, which compile far faster than its others, use our stream. A read runs the loop. A write
/// only queues, so a command that talks before it listens cannot block us.
class pumped_stream {
public:
    pumped_stream(net::event_loop& loop, exec_session::awaiter await) : loop_(loop), await_(std::move(await)) {}
    pumped_stream(const pumped_stream&) = delete;
    pumped_stream& operator=(const pumped_stream&) = delete;
    ~pumped_stream() {
        if (stream_) stream_->close();
    }

    using executor_type = boost::asio::io_context::executor_type;
    executor_type get_executor() { return loop_.context().get_executor(); }

    /// Why nothing more will come; empty until then.
    const std::string& failure() const { return failure_; }
    void fail(const std::string& cause) {
        if (failure_.empty()) failure_ = cause;
    }

    /// False if it failed first.
    bool await(const std::function<bool()>& finished) {
        await_([&] { return finished() || !failure_.empty(); });
        return finished();
    }

    bool connect(connector& connections, const net::tls_context& tls) {
        stream_ = connections.open(tls, [this](const std::string& failure) {
            connected_ = failure.empty();
            fail(failure);
        });
        return await([this] { return connected_; });
    }

    template <class Buffers>
    std::size_t read_some(const Buffers& into, error_code& error) {
        if (inbox_.empty() && failure_.empty()) {
            stream_->read([this](std::string_view data, const std::string& failure) {
                inbox_ += data;
                if (data.empty()) fail(failure.empty() ? "the connection closed" : failure);
            });
        }
        error = await([this] { return !inbox_.empty(); }) ? error_code() : boost::asio::error::connection_aborted;
        const std::size_t count = boost::asio::buffer_copy(into, boost::asio::buffer(inbox_));
        inbox_.erase(0, count);
        return count;
    }

    template <class Buffers>
    std::size_t write_some(const Buffers& from, error_code& error) {
        error = {};
        std::string bytes(boost::asio::buffer_size(from), '\0');
        boost::asio::buffer_copy(boost::asio::buffer(bytes), from);
        outbox_ += bytes;
        flush();
        return bytes.size();
    }

    /// Beast asks that these exist, and calls neither.
    template <class Buffers>
    std::size_t read_some(const Buffers& into);
    template <class Buffers>
    std::size_t write_some(const Buffers& from);

    friend void teardown(boost::beast::role_type /*role*/, pumped_stream& closed, error_code& error) {
        closed.fail("the connection closed");
        error = {};
    }

private:
    /// A failed write is left for the read to find, after whatever the command still had to say.
    void flush() {
        if (writing_ || outbox_.empty()) return;
        writing_ = true;
        stream_->write(std::exchange(outbox_, {}), [this](const std::string& failure) {
            writing_ = !failure.empty();
            flush();
        });
    }

    net::event_loop& loop_;
    exec_session::awaiter await_;
    connector::connection stream_;
    std::string inbox_;
    std::string outbox_;
    std::string failure_;
    bool connected_ = false;
    bool writing_ = false;
};

namespace {

/// The exit code in the Status that ends an exec. There is none if the command could not be run.
std::optional<int> exit_code_in(const boost::json::object& ending) {
    if (text_field(ending, "status") == "Success") return 0;
    error_code missing;
    const boost::json::value whole(ending);
    const boost::json::value* cause = whole.find_pointer("/details/causes/0", missing);
    if (!cause || !cause->is_object() || text_field(cause->get_object(), "reason") != "ExitCode") return std::nullopt;
    return net::parse_port(text_field(cause->get_object(), "message"));
}

}  // namespace

}  // namespace exec_wire
// NOLINTEND(misc-use-internal-linkage)

class exec_session::state {
public:
    state(client& cluster, exec_request request, awaiter await)
        : api_(cluster.api()),
          target_(cluster.path_prefix() + target_of(request)),
          request_(std::move(request)),
          socket_(api_.loop, std::move(await)) {}

    /// With no input, it stops at the first line.
    exec_result run(std::optional<std::string_view> input, duration timeout) {
        const subscription deadline = api_.loop.call_after(timeout, [this, timeout] {
            end(exec_outcome::timed_out, "no answer within " + format_go_duration(timeout));
        });
        if (running() && !socket_.is_open()) open();
        if (running() && input) send(*input);
        while (running() && (input || !result_.output.contains('\n'))) receive();
        return result_;
    }

private:
    using lane = exec_wire::lane;

    bool running() const { return result_.result == exec_outcome::running; }
    exec_wire::pumped_stream& wire() { return socket_.next_layer(); }

    void end(exec_outcome how, std::string message) {
        if (!running()) return;
        result_.result = how;
        result_.message = std::move(message);
        wire().fail("ended");
        next_ping_.reset();
    }

    void end_broken(const exec_wire::error_code& error) {
        const std::string cause = wire().failure().empty() ? error.message() : wire().failure();
        end(exec_outcome::failed, fmt::format("{} {}: {}", api_.name, api_.host, cause));
    }

    void open() {
        if (const auto problem = naming_problem({verb::get, request_.pod})) {
            end(exec_outcome::failed, *problem);
            return;
        }
        const auto proof = std::make_shared<credential_source::shared>();
        api_.credentials.get([proof](const credential_source::shared& current) { *proof = current; });
        if (wire().await([&] { return *proof != nullptr; }) && wire().connect(api_.connections, (*proof)->tls)) {
            upgrade(*proof);
        } else {
            end_broken({});
        }
    }

    void upgrade(const credential_source::shared& proof) {
        namespace websocket = boost::beast::websocket;
        using boost::beast::http::field;
        // Beast never destroys a decorator that it has moved from, so a capture that is const would leak.
        socket_.set_option(websocket::stream_base::decorator([token = proof->token](websocket::request_type& head) {
            head.set(field::user_agent, "sandboxclaim/" SANDBOXCLAIM_VERSION);
            head.set(field::sec_websocket_protocol, exec_wire::protocol);
            if (!token.empty()) head.set(field::authorization, "Bearer " + token);
        }));
        socket_.binary(true);
        socket_.auto_fragment(false);
        socket_.read_message_max(exec_wire::max_message_bytes);
        websocket::response_type reply;
        exec_wire::error_code error;
        socket_.handshake(reply, api_.host, target_, error);
        const auto status = static_cast<int>(reply.result_int());
        if (status == 401) api_.credentials.refused(proof);
        if (error == websocket::error::upgrade_declined) {
            end(exec_outcome::failed, classify({.status = status, .body = reply.body()}, false).message);
        } else if (error) {
            end_broken(error);
        } else if (reply[field::sec_websocket_protocol] != exec_wire::protocol) {
            end(exec_outcome::failed, fmt::format("the API server does not speak {}", exec_wire::protocol));
        } else {
            keep_alive();
        }
    }

    void keep_alive() {
        next_ping_ = api_.loop.call_after(exec_wire::ping_interval, [this] {
            exec_wire::error_code for_the_read_to_find;
            socket_.ping({}, for_the_read_to_find);
            keep_alive();
        });
    }

    void send(std::string_view input) {
        const auto write = [this](const std::string& message) {
            exec_wire::error_code for_the_read_to_find;
            socket_.write(boost::asio::buffer(message), for_the_read_to_find);
        };
        for (std::size_t at = 0; at < input.size(); at += exec_wire::input_piece_bytes)
            write(std::string{lane::input}.append(input.substr(at, exec_wire::input_piece_bytes)));
        write({lane::closing, lane::input});
    }

    void receive() {
        boost::beast::flat_buffer buffer;
        exec_wire::error_code error;
        socket_.read(buffer, error);
        const std::string_view message(static_cast<const char*>(buffer.cdata().data()), buffer.size());
        if (error) {
            end_broken(error);
        } else if (message.size() > 1) {
            take(message.front(), message.substr(1));
        }
    }

    void take(char from, std::string_view data) {
        if (from == lane::errors) {
            result_.errors += data.substr(0, exec_wire::max_errors_bytes - result_.errors.size());
        } else if (from == lane::output) {
            const std::size_t room = request_.max_output_bytes - result_.output.size();
            result_.output += data.substr(0, room);
            if (data.size() > room)
                end(exec_outcome::too_much_output, fmt::format("over {} bytes of output", request_.max_output_bytes));
        } else if (from == lane::status) {
            const auto ending = parse_object(data).value_or(boost::json::object{{"message", "no Status at the end"}});
            const auto code = exec_wire::exit_code_in(ending);
            result_.exit_code = code.value_or(0);
            end(code ? exec_outcome::exited : exec_outcome::failed, code ? "" : text_field(ending, "message"));
        }
    }

    channel& api_;
    std::string target_;
    exec_request request_;
    boost::beast::websocket::stream<exec_wire::pumped_stream, false> socket_;
    exec_result result_;
    subscription next_ping_;
};

exec_session::exec_session(client& cluster, exec_request request, awaiter await)
    : state_(std::make_unique<state>(cluster, std::move(request), std::move(await))) {}

exec_session::~exec_session() = default;

exec_result exec_session::await_line(duration timeout) {
    return state_->run(std::nullopt, timeout);
}

exec_result exec_session::finish(std::string_view input, duration timeout) {
    return state_->run(input, timeout);
}

}  // namespace sandboxclaim::kube
