#include "../support/property.hpp"

#include <sandboxclaim/policy/proxy/client_hello.hpp>
#include <sandboxclaim/policy/proxy/gate.hpp>
#include <sandboxclaim/policy/proxy/look_ups.hpp>
#include <sandboxclaim/policy/proxy/response.hpp>
#include <sandboxclaim/testing/memory_suffixes.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::proxy {
namespace {

using namespace std::string_literals;

template <class T>
std::string_view outcome_of(const decided<T>& made) {
    return info_of(made ? outcome::allowed : made.error().why).name;
}

template <class T>
std::string_view outcome_of(const reading<T>& read) {
    return read ? outcome_of(*read) : "incomplete";
}

template <class T>
T accepted(const reading<T>& read) {
    if (read && *read) return **read;
    throw std::runtime_error(std::string(outcome_of(read)));
}

std::string post_with(std::string_view fields) {
    return fmt::format("POST http://a.com/ HTTP/1.1\r\n{}\r\n\r\n", fields);
}

TEST_CASE("proxy: CONNECT names a host and a port") {
    const std::string head = "CONNECT Example.COM.:443 HTTP/1.1\r\nHost: ignored\r\n\r\n";
    const client_request request = accepted(read_request(head + "early"));
    CHECK(request.is_tunnel());
    CHECK(request.to == destination{"example.com", 443});
    CHECK(request.head_size == head.size());
    CHECK(accepted(read_request("CONNECT a.com:1 HTTP/1.0\n\n\r\n")).head_size == 26);
    for (std::size_t size = 0; size < head.size(); ++size) CHECK(!read_request(head.substr(0, size)));
}

TEST_CASE("proxy: a malformed request is refused, and its text is not repeated") {
    for (const std::string& line : {"CONNECT secret HTTP/1.1"s,
                                    "CONNECT secret:0 HTTP/1.1"s,
                                    "CONNECT secret:65536 HTTP/1.1"s,
                                    "CONNECT u:secret@a.com:443 HTTP/1.1"s,
                                    "CONNECT a.com:443/secret HTTP/1.1"s,
                                    "CONNECT a.com:443 HTTP/2.0"s,
                                    "CONNECT  a.com:443 HTTP/1.1"s,
                                    "CONNECT a.com\0.b.com:443 HTTP/1.1"s,
                                    "connect http://a.com/ HTTP/1.1"s,
                                    "GET /secret HTTP/1.1"s,
                                    "OPTIONS * HTTP/1.1"s,
                                    "GET https://a.com/secret HTTP/1.1"s,
                                    "GET ftp://a.com/ HTTP/1.1"s,
                                    "GET http://a.com:secret@b.com/ HTTP/1.1"s,
                                    "GET http://secret@1.1 HTTP/1.1"s,
                                    R"(GET http://a.com\@b.com/ HTTP/1.1)"s,
                                    "GET http://a%2ecom/ HTTP/1.1"s,
                                    "GET http:///secret HTTP/1.1"s,
                                    "GET http://a.com/a b HTTP/1.1"s,
                                    "GET http://a.com/\tsecret HTTP/1.1"s,
                                    "GET http://a.com/\rX HTTP/1.1"s,
                                    "GET http://a.com/"s,
                                    std::string(21, 'A') + " http://a.com/ HTTP/1.1"}) {
        const auto read = read_request(line + "\r\n\r\n");
        REQUIRE_MESSAGE(outcome_of(read) == "BadRequest", line);
        if (read) CHECK(!last_words(read->error()).contains("secret"));
    }
    CHECK(outcome_of(read_request("\x16")) == "BadRequest");
}

TEST_CASE("proxy: a head that two servers could read differently is refused") {
    for (const std::string& fields :
         {"Content-Length: 1\r\nContent-Length: 1"s, "Content-Length: 1\r\nTransfer-Encoding: chunked"s,
          "Content-Length: +1"s, "Content-Length: 1, 1"s, "Content-Length: 0x1"s, "Content-Length:"s,
          "Content-Length: 9223372036854775808"s, "Content-Length : 1"s, "Transfer-Encoding: gzip, chunked"s,
          "Transfer-Encoding: \vchunked"s, "A: b\r\n Host: b.com"s, "A: b\rHost: b.com"s, "A: \0"s, "A"s, ": b"s,
          "Host: a.com\r\nHost: a.com"s}) {
        CHECK_MESSAGE(outcome_of(read_request(post_with(fields))) == "BadRequest", fields);
    }
    CHECK(outcome_of(read_request("PUT http://a.com HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n")) == "BadRequest");
}

TEST_CASE("proxy: the Host header must agree with the URL") {
    for (const char* host : {"a.com", "A.com.", "a.com:80"}) {
        CHECK(outcome_of(read_request(post_with("Host: "s + host))) == "Allowed");
    }
    for (const char* host : {"b.com", "a.com:81", "a.com@b.com", "a.com, b.com", ""}) {
        CHECK(outcome_of(read_request(post_with("hOST: "s + host))) == "HostMismatch");
    }
}

TEST_CASE("proxy: a head is limited in bytes and in headers") {
    const std::size_t room = max_head_size - post_with("A:").size();
    CHECK(outcome_of(read_request(post_with("A:" + std::string(room, 'a')))) == "Allowed");
    CHECK(outcome_of(read_request(post_with("A:" + std::string(room + 1, 'a')))) == "HeadTooLarge");
    CHECK(outcome_of(read_request(std::string(max_head_size, 'A'))) == "HeadTooLarge");
    std::string fields = "A: a";
    for (std::size_t count = 1; count < max_head_fields; ++count) fields += "\r\nA: a";
    CHECK(outcome_of(read_request(post_with(fields))) == "Allowed");
    CHECK(outcome_of(read_request(post_with(fields + "\r\nA: a"))) == "HeadTooLarge");
}

TEST_CASE("proxy: a plain request goes on without what concerns this hop") {
    CHECK(accepted(read_request("PUT HTTP://A.com:8080?q=%2f#part HTTP/1.1\r\n"
                                "Proxy-Authorization: Basic x\r\nProxy-Connection: keep-alive\r\nUpgrade: h2c\r\n"
                                "Connection: Upgrade , X-Hop,host,content-length\r\nx-hop: 1\r\nTE: trailers\r\n"
                                "Authorization:\tBearer y \nContent-Length: 007\r\nEmpty:\r\n\r\n"))
              .forwarded_head ==
          "PUT /?q=%2f HTTP/1.1\r\nHost: a.com:8080\r\nContent-Length: 7\r\nConnection: close\r\n"
          "Authorization: Bearer y\r\nEmpty: \r\n\r\n");
    CHECK(accepted(read_request("GET http://a.com HTTP/1.0\r\n\r\n")).forwarded_head ==
          "GET / HTTP/1.0\r\nHost: a.com\r\nConnection: close\r\n\r\n");
}

TEST_CASE("proxy: a response tells the client to send nothing more") {
    const server_response last = accepted(read_response(
        "HTTP/1.1 200 OK\r\nConnection: keep-alive, Content-Length\r\nKeep-Alive: 5\r\nContent-Length: 2\r\n\r\nhi"));
    CHECK(last.forwarded_head == "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n");
    CHECK_FALSE(last.is_interim);
    const server_response first = accepted(read_response("HTTP/1.1 100 Continue\r\n\r\nHTTP"));
    CHECK(first.forwarded_head == "HTTP/1.1 100 Continue\r\n\r\n");
    CHECK(first.is_interim);
    for (const char* head : {"HTTP/1.1 101 Switching\r\n\r\n", "SSH-2.0\r\n\r\n", "HTTP/1.1 OK\r\n\r\n", "\x15"}) {
        CHECK(outcome_of(read_response(head)) == "BadResponse");
    }
}

std::string passed_in_pieces(request_body& body, std::string_view bytes) {
    std::string passed;
    while (!bytes.empty()) passed += *body.pass(detail::take(bytes, *rc::gen::inRange<std::size_t>(1, 40)));
    return passed;
}

/// Reads only the plainest chunks, and nothing after the last.
std::string unchunked(std::string_view bytes) {
    std::string data;
    for (std::size_t size = 1; size > 0;) {
        size = std::stoul(std::string(take_until(bytes, '\n')), nullptr, 16);
        data += detail::take(bytes, size);
        RC_ASSERT(std::string(detail::take(bytes, 2)) == "\r\n");
    }
    RC_ASSERT(bytes.empty());
    return data;
}

TEST_CASE("proxy: a body passes whole however it is cut, and a second request never does") {
    test::check_property(100, [] {
        const std::string second = "GET http://b.com/ HTTP/1.1\r\nHost: b.com\r\n\r\n";
        std::string data;
        std::string chunks;
        for (int count = *rc::gen::inRange(0, 5); count > 0; --count) {
            const std::string piece = *rc::gen::nonEmpty<std::string>();
            data += piece;
            chunks += fmt::format("{:04X} ;a=b\r\n{}\r\n", piece.size(), piece);
        }
        request_body counted(data.size());
        RC_ASSERT(passed_in_pieces(counted, data + second) == data);
        request_body chunked = request_body::chunked();
        RC_ASSERT(unchunked(passed_in_pieces(chunked, chunks + "0\r\nHost: b.com\r\n\r\n" + second)) == data);
        RC_ASSERT(counted.is_complete() && chunked.is_complete());
    });
}

TEST_CASE("proxy: malformed chunks are refused") {
    for (const std::string& bytes : {"\r\n"s, "x\r\n"s, "-1\r\n"s, "0x1\r\n"s, "1\na"s, "1\r\nab\r\n"s, "1\r\na\n"s,
                                     "10000000000000000\r\n"s, "1;" + std::string(max_chunk_line_size, 'a')}) {
        CHECK_MESSAGE(outcome_of(request_body::chunked().pass(bytes)) == "BadRequest", bytes);
    }
}

std::string tls_vector(std::size_t length_width, std::string_view content) {
    std::string bytes;
    while (length_width-- > 0) bytes += static_cast<char>(content.size() >> (8 * length_width));
    return bytes.append(content);
}

std::string names_extension(std::initializer_list<std::string_view> names) {
    std::string list;
    for (const std::string_view name : names) list += '\0' + tls_vector(2, name);
    return "\0\0"s + tls_vector(2, tls_vector(2, list));
}

std::string hello_message(const std::optional<std::string>& extensions) {
    return '\1' + tls_vector(3, "\3\3" + std::string(32, 'r') + tls_vector(1, "id") + tls_vector(2, "\x13\1") +
                                    "\1\0"s + (extensions ? tls_vector(2, *extensions) : ""));
}

std::string tls_record(std::string_view fragment) {
    return "\x16\3\1" + tls_vector(2, fragment);
}

std::string_view tunnel_with(const std::optional<std::string>& extensions) {
    return outcome_of(check_tunnel(tls_record(hello_message(extensions)), "a.com"));
}

TEST_CASE("proxy: a tunnel opens only to the one name that was asked for") {
    const std::string right = names_extension({"a.com"});
    CHECK(tunnel_with(right) == "Allowed");
    CHECK(tunnel_with(names_extension({"A.COM."})) == "Allowed");
    for (const std::string& name : {"b.com"s, "x.a.com"s, "a.com\0.b.com"s, "a.com:443"s, ""s}) {
        CHECK(tunnel_with(names_extension({name})) == "ServerNameMismatch");
    }
    CHECK(tunnel_with(std::nullopt) == "NoServerName");
    CHECK(tunnel_with("") == "NoServerName");
    CHECK(tunnel_with(names_extension({"a.com", "b.com"})) == "BadClientHello");
    CHECK(tunnel_with(right + names_extension({"b.com"})) == "BadClientHello");
    CHECK(tunnel_with(right + "\0\x15\0\x09x"s) == "BadClientHello");
}

TEST_CASE("proxy: with an encrypted ClientHello the outer name decides") {
    const std::string encrypted_hello = "\xfe\x0d" + tls_vector(2, "opaque");
    CHECK(tunnel_with(encrypted_hello + names_extension({"a.com"})) == "Allowed");
    CHECK(tunnel_with(encrypted_hello + names_extension({"front.com"})) == "ServerNameMismatch");
    CHECK(tunnel_with(names_extension({"a.com"}) + "\xff\xce" + tls_vector(2, "opaque")) == "NoServerName");
}

TEST_CASE("proxy: a tunnel starts with a ClientHello and nothing else") {
    const std::string hello = hello_message(names_extension({"a.com"}));
    for (const char* bytes : {"S", "GET / HTTP/1.1\r\n", "\x80\x2e\1"}) {
        CHECK(outcome_of(check_tunnel(bytes, "a.com")) == "NotTLS");
    }
    const std::string padding = "\0\x15"s + tls_vector(2, std::string(max_client_hello_size, '\0'));
    for (const std::string& bytes : {tls_record(""), tls_record("\2" + hello.substr(1)), tls_record(hello + hello),
                                     "\x16\2\0"s + tls_vector(2, hello),
                                     tls_record(hello.substr(0, 9)) + "\x17\3\3" + tls_vector(2, hello.substr(9)),
                                     tls_record(hello_message(names_extension({"a.com"}) + padding))}) {
        CHECK(outcome_of(check_tunnel(bytes, "a.com")) == "BadClientHello");
    }
}

TEST_CASE("proxy: the server name is found wherever records and reads end") {
    test::check_property(100, [] {
        const bool matches = *rc::gen::arbitrary<bool>();
        const std::string hello = hello_message("\0\x15"s + tls_vector(2, names_extension({"a.com"})) +
                                                names_extension({matches ? "a.com" : "b.com"}));
        std::string records;
        for (std::string_view rest = hello; !rest.empty();) {
            records += tls_record(detail::take(rest, *rc::gen::inRange<std::size_t>(1, 30)));
        }
        RC_ASSERT(!check_tunnel(records.substr(0, *rc::gen::inRange<std::size_t>(0, records.size())), "a.com"));
        RC_ASSERT(std::string(outcome_of(check_tunnel(records + "\x17 early data", "a.com"))) ==
                  (matches ? "Allowed" : "ServerNameMismatch"));
    });
}

route route_of(std::initializer_list<std::string_view> texts) {
    route addresses;
    for (const std::string_view text : texts) {
        const auto address = ip_address::parse(text);
        if (!address) throw std::invalid_argument(std::string(text));
        addresses.push_back(*address);
    }
    return addresses;
}

struct gate_bed {
    decided<route> ask(std::string_view target) {
        const auto rule = [&](std::string_view text) { return *host_rule::parse(text, suffixes); };
        const ip_address loopback = route_of({"127.0.0.1"}).front();
        const gate rules({rule("a.com"), rule("*.b.com:8443"), rule("fixture.test")},
                         {{"fixture.test", loopback}, {"unlisted.test", loopback}}, suffixes);
        const client_request request = accepted(read_request(fmt::format("CONNECT {} HTTP/1.1\r\n\r\n", target)));
        return rules.route_to(request.to, [&](const std::string& host) {
            looked_up.push_back(host);
            return answer;
        });
    }

    testing::memory_suffixes suffixes;
    decided<route> answer = route_of({"8.8.8.8"});
    std::vector<std::string> looked_up;
};

TEST_CASE_FIXTURE(gate_bed, "proxy: what is not listed is refused before any look-up") {
    for (const char* target :
         {"c.com:443", "x.a.com:443", "b.com:8443", "unlisted.test:443", "8.8.8.8:443", "127.1:443", "0x7f000001:443",
          "2130706433:80", "0177.0.0.1:80", "[::1]:443", "[::ffff:10.0.0.1]:80"}) {
        CHECK_MESSAGE(outcome_of(ask(target)) == "HostNotListed", target);
    }
    for (const char* target : {"a.com:22", "x.b.com:443", "fixture.test:22"}) {
        CHECK_MESSAGE(outcome_of(ask(target)) == "PortNotListed", target);
    }
    CHECK(looked_up.empty());
    CHECK(outcome_of(gate({}, {}, suffixes).route_at_once({"a.com", 443})) == "HostNotListed");
}

TEST_CASE_FIXTURE(gate_bed, "proxy: a listed host is looked up once each time, and a test host never") {
    CHECK(*ask("X.b.com.:8443") == route_of({"8.8.8.8"}));
    answer = route_of({"127.0.0.1"});
    CHECK(outcome_of(ask("x.b.com:8443")) == "AddressRefused");
    CHECK(*ask("fixture.test:443") == route_of({"127.0.0.1"}));
    CHECK(looked_up == std::vector<std::string>{"x.b.com", "x.b.com"});
}

TEST_CASE_FIXTURE(gate_bed, "proxy: only public addresses are dialled") {
    answer = route_of({"10.0.0.1", "169.254.0.1", "::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"});
    CHECK(last_words(ask("a.com:443").error()) ==
          "HTTP/1.1 403 Forbidden (AddressRefused)\r\nContent-Type: application/json\r\nContent-Length: 84\r\n"
          "Connection: close\r\n\r\n"
          R"({"reason":"AddressRefused","message":"the address of a.com is not public: private"})"
          "\n");
    answer = route_of({"fd00::1", "2600::1", "2600::1", "2600::2", "2600::3", "2600::4", "10.0.0.1", "8.8.8.8"});
    CHECK(*ask("a.com:443") == route_of({"2600::1", "8.8.8.8", "2600::2", "2600::3"}));
    answer = route();
    CHECK(outcome_of(ask("a.com:443")) == "LookUpFailed");
    answer = denial{outcome::look_up_failed, "no such host"};
    CHECK(ask("a.com:443").error().message == "no such host");
}

struct look_up_bed {
    void ask(const std::string& host, const std::shared_ptr<int>& asker) {
        queue.ask({host, 443}, asker, [this, host](const decided<route>& found) {
            answers += fmt::format("{}:{} ", host, outcome_of(found));
        });
    }

    std::shared_ptr<int> patient = std::make_shared<int>();
    std::string started;
    std::string answers;
    look_up_queue queue{[this](const destination& to) { started += to.host + " "; }};
};

TEST_CASE_FIXTURE(look_up_bed, "proxy: connections to a slow name share one look-up, and hold up no other") {
    for (int count = 0; count < 6; ++count) ask("slow", patient);
    ask("quick", patient);
    CHECK(started == "slow quick ");
    queue.finish("quick", route_of({"8.8.8.8"}));
    CHECK(std::exchange(answers, "") == "quick:Allowed ");
    queue.finish("slow", denial{outcome::look_up_failed});
    CHECK(std::ranges::count(answers, 'F') == 6);
    CHECK(!queue.is_busy());
    ask("quick", patient);
    CHECK(started == "slow quick quick ");
}

TEST_CASE_FIXTURE(look_up_bed, "proxy: look-ups wait their turn, and none starts for those who have left") {
    auto hasty = std::make_shared<int>();
    for (const char* host : {"a", "b", "c", "d", "e", "f"}) ask(host, hasty);
    hasty.reset();
    for (const char* host : {"b", "f", "g"}) ask(host, patient);
    CHECK(started == "a b c d ");
    queue.finish("a", route());
    CHECK(started == "a b c d f ");
    queue.finish("b", route());
    CHECK(answers == "b:Allowed ");
    queue.finish("c", route());
    ask("e", patient);
    CHECK(started == "a b c d f g e ");
}

TEST_CASE("proxy: an unreachable address does not hide why another failed") {
    const auto reported = [](std::initializer_list<int> errors) {
        failed_dial kept;
        int place = 0;
        for (const int error : errors) {
            kept = worth_reporting(kept, {std::to_string(place++), {error, std::system_category()}});
        }
        return kept.address;
    };
    CHECK(reported({ECONNREFUSED, ENETUNREACH}) == "0");
    CHECK(reported({ENETUNREACH, ETIMEDOUT, EADDRNOTAVAIL, ECONNREFUSED}) == "1");
    CHECK(reported({EHOSTUNREACH, ENETUNREACH}) == "0");
}

}  // namespace
}  // namespace sandboxclaim::proxy
