#include "kube/exec.hpp"

#include "fake_cluster.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

namespace sandboxclaim::test {
namespace {

/// An API server whose whole answer to an exec is written beforehand.
struct exec_script : fake_cluster {
    static std::string frame(char lane, const std::string& data) {
        const std::size_t size = data.size() + 1;
        const std::string length = size < 126
                                       ? std::string{static_cast<char>(size)}
                                       : std::string{126, static_cast<char>(size >> 8U), static_cast<char>(size)};
        return "\x82" + length + lane + data;
    }

    std::string acceptance() const {
        constexpr std::string_view header = "Sec-WebSocket-Key: ";
        const std::string proof =
            last.text.substr(last.text.find(header) + header.size(), 24) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
        const std::vector<unsigned char> bytes(proof.begin(), proof.end());
        std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
        std::array<unsigned char, 29> encoded{};
        EVP_EncodeBlock(encoded.data(), SHA1(bytes.data(), bytes.size(), digest.data()), SHA_DIGEST_LENGTH);
        return "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
               "Sec-WebSocket-Protocol: " +
               protocol + "\r\nSec-WebSocket-Accept: " + std::string(encoded.begin(), encoded.end() - 1) + "\r\n\r\n";
    }

    /// The client waits for its credentials, its connection, and then the answer.
    void on_wait(const std::function<bool()>& finished) {
        if (++waits == 3) {
            last = server.next_request();
            denial.empty() ? last.from->send(acceptance() + frames) : last.from->respond(403, denial);
            if (hangs_up) last.from->hang_up();
        }
        await(loop, finished);
    }

    kube::exec_session session() {
        return {client(), request, [this](const auto& finished) { on_wait(finished); }};
    }

    exec_result run() { return session().finish("input", std::chrono::minutes(1)); }

    exec_request request{{resource::pod, "team", "one"}, "main", {"echo", "a b&c=d"}, 10};
    std::string protocol = "v5.channel.k8s.io";
    std::string frames;
    std::string denial;
    bool hangs_up = false;
    int waits = 0;
};

}  // namespace

TEST_CASE_FIXTURE(exec_script, "an exec keeps its words and streams apart, and gives the exit code") {
    frames = frame(1, "") + frame(1, "on") + frame(2, std::string(5000, 'e')) + frame(1, "e\n") + frame(1, "two") +
             frame(3, R"({"status":"Failure","details":{"causes":[{"reason":"ExitCode","message":"3"}]}})");
    kube::exec_session running = session();
    const exec_result first = running.await_line(std::chrono::minutes(1));
    CHECK((first.result == exec_outcome::running && first.output == "one\n"));
    const exec_result end = running.finish("", std::chrono::minutes(1));
    CHECK((end.result == exec_outcome::exited && end.exit_code == 3 && end.output == "one\ntwo"));
    CHECK(end.errors == std::string(4096, 'e'));
    CHECK(last.text.starts_with("GET /api/v1/namespaces/team/pods/one/exec?"));
    CHECK((contains(last.text, "Authorization: Bearer secret") && !contains(last.text, "&c=d")));
    CHECK(server.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(exec_script, "an exec that does not reach its end says why, and is not tried again") {
    std::string cause;
    exec_outcome expected = exec_outcome::failed;
    SUBCASE("refused") {
        denial = R"({"kind":"Status","message":"no right to exec"})";
        cause = "no right to exec";
    }
    SUBCASE("an older protocol") {
        protocol = "v4.channel.k8s.io";
        cause = "does not speak v5";
    }
    SUBCASE("no such program") {
        frames = frame(3, R"({"status":"Failure","message":"not found in PATH"})");
        cause = "not found in PATH";
    }
    SUBCASE("cut off") {
        frames = frame(1, "half");
        hangs_up = true;
        cause = "127.0.0.1";
    }
    SUBCASE("too much output") {
        frames = frame(1, "0123456789") + frame(1, "!");
        expected = exec_outcome::too_much_output;
        cause = "over 10 bytes";
    }
    const exec_result end = run();
    CHECK(end.result == expected);
    CHECK_MESSAGE(contains(end.message, cause), end.message);
    CHECK((end.output.size() <= 10 && server.connections_accepted() == 1));
}

TEST_CASE_FIXTURE(exec_script, "an exec gives up on silence") {
    frames = frame(1, "up\n");
    kube::exec_session running = session();
    REQUIRE(running.await_line(std::chrono::minutes(1)).result == exec_outcome::running);
    CHECK(running.finish("", std::chrono::milliseconds(1)).result == exec_outcome::timed_out);
}

}  // namespace sandboxclaim::test
