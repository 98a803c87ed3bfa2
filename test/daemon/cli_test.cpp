#include "cli/json_log.hpp"
#include "cli/run.hpp"
#include "support.hpp"

#include <boost/json/parse.hpp>

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <sstream>

namespace sandboxclaim::test {
namespace {

struct command_line {
    int run(std::vector<const char*> arguments) {
        out.str("");
        err.str("");
        arguments.insert(arguments.begin(), "sandboxclaim");
        return cli::run(arguments, out, err);
    }

    /// Empty until the log has said so.
    static net::endpoint logged_address(const std::string& log, const char* listener) {
        std::istringstream lines(log.substr(0, log.rfind('\n') + 1));
        for (std::string line; std::getline(lines, line);) {
            auto record = boost::json::parse(line).as_object();
            if (record["listener"] != listener) continue;
            return net::parse_endpoint(record["address"].as_string()).value_or(net::endpoint{});
        }
        return {};
    }

    std::string ask(const net::endpoint& address, const std::string& request) {
        const auto caller = peer::dial(loop, address);
        caller->send(request);
        return caller->next_message();
    }

    net::event_loop loop;
    fake_server cluster{loop};
    temporary_directory files;
    std::string kubeconfig =
        files.write("config",
                    "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
                    "users: [{name: u, user: {token: daemon-token}}]\nclusters: [{name: k, cluster: {server: 'http://" +
                        to_string(cluster.address()) + "'}}]\n");
    std::ostringstream out;
    std::ostringstream err;
};

}  // namespace

TEST_CASE_FIXTURE(command_line, "the version and help go to standard output") {
    CHECK(run({"--version"}) == 0);
    CHECK(out.str().starts_with("sandboxclaim 0."));
    CHECK(run({"--help"}) == 0);
    CHECK(contains(out.str(), "Example:\n  sandboxclaim serve"));
    CHECK(run({"serve", "--help"}) == 0);
    CHECK(contains(out.str(), "--workspace-content-path"));
    CHECK(run({}) == 2);
    CHECK(contains(err.str(), "serve"));
    CHECK(run({"frobnicate"}) == 2);
    CHECK(contains(err.str(), "frobnicate"));
}

TEST_CASE_FIXTURE(command_line, "every subcommand's help has an example of it") {
    for (const char* name : {"serve", "acquire", "touch", "sync", "release", "check", "render", "simulate", "explain",
                             "doctor", "versions", "drain", "token", "volume-agent", "step"}) {
        CHECK(run({name, "--help"}) == 0);
        CHECK(contains(out.str().substr(out.str().find("Example")), std::string("sandboxclaim ") + name));
    }
}

TEST_CASE_FIXTURE(command_line, "a flag wins over its variable") {
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs.
    ::setenv("SANDBOXCLAIM_URL", "ftp://variable", 1);
    const char* const url = "--url=https://127.0.0.1:1";
    const char* const authority = "--ca-file=/no/such/file";
    CHECK(run({"touch", "a", "--runtime=a", "--token-file=t", url, authority}) == 2);
    CHECK(contains(err.str(), "/no/such/file"));
    CHECK(run({"versions", "list", "p", "-n", "a", "--kubeconfig", kubeconfig.c_str(), url, authority}) == 2);
    CHECK(contains(err.str(), "/no/such/file"));
    ::unsetenv("SANDBOXCLAIM_URL");
    // NOLINTEND(concurrency-mt-unsafe)
}

TEST_CASE_FIXTURE(command_line, "misuse of serve exits with 2 and names the cause") {
    // With no kubeconfig, a check that let a flag through would still stop before any socket is made.
    const std::string missing = files.path() / "missing";
    const char* const proxy = R"({"image":"a"})";
    const std::vector<std::pair<std::vector<const char*>, std::string>> cases{
        {{"--bogus"}, "--bogus"},
        {{"--listen", "8083"}, "is not HOST:PORT"},
        {{"--metrics-listen", "a:b"}, "--metrics-listen"},
        {{"--listen", ":8083"}, "--insecure-http"},
        {{"--listen", "[::]:8083"}, "--insecure-http"},
        {{"--tls-cert", "tls.crt"}, "--tls-key"},
        {{"--leader-elect-lease", "A b"}, "cannot be the name of a Lease"},
        {{"--tls-name", "a"}, "--authority-secret"},
        {{"--authority-secret", "name"}, "is not NAMESPACE/NAME"},
        {{"--authority-secret", "a/b", "--volume-agent", "{}"}, "it needs an image"},
        {{"--authority-secret", "a/b", "--volume-agent", R"({"imag":"a"})"}, "unknown field"},
        {{"--max-waiters", "0"}, "--max-waiters"},
        {{"--egress-proxy", "{}"}, "it needs an image"},
        {{"--egress-proxy", proxy, "--insecure-egress-test-host", "a.test"}, "is not HOST=IP"},
        {{"--egress-proxy", proxy, "--session-store", "https://store.example.com"}, "SERVICE.NAMESPACE.svc"},
        {{"--egress-proxy", proxy, "--session-store", "http://a.b.svc"}, "--insecure-http"},
        {{"--egress-proxy", proxy, "--session-store", "https://a.b.svc"}, "needs --grant-key"},
        {{"--egress-proxy", proxy, "--session-store", "https://a.b.svc", "--session-store-listen", ":1"}, "scheme"},
        {{"--enrolment-viewer", "team"}, "is not NAMESPACE/LABEL=VALUE"},
        {{"--enrolment-viewer", "team/a=b,"}, "is not NAMESPACE/LABEL=VALUE"},
        {{"--enrolment-viewer", "team/a.io/b=c,d=e"}, "cannot read kubeconfig"},
        {{"--sandbox-mount-roles", "{"}, "not a JSON list"},
        {{"--sandbox-mount-roles", R"([{"name":"r","path":"{id}"}])"}, "role r: its path {id} could reach"},
        {{"--sandbox-mount-roles", R"([{"name":"r","path":"p/{id}","minrole":"owner"}])"}, "unknown field"},
        {{"--claim-policy-grace", "1d"}, "is not a duration"},
        {{"--scratch-retention", "-1s"}, "--scratch-retention"},
        {{"--max-tree-entries", "0"}, "--max-tree-entries"},
        {{"--max-tree-bytes", "1GiB", "--claim-policy-grace", "0"}, "cannot read kubeconfig"},
        {{"--log-level", "loud"}, "loud"},
        {{"--watch-namespace", "A/b"}, "is not the name of a namespace"},
        {{"--allow-egress-namespace", "a_b"}, "is not the name of a namespace"},
        {{"--workspace-content-path", missing.c_str()}, "does not exist"},
        {{"--listen", ":8083", "--insecure-http"}, "cannot read kubeconfig"},
        {{"--listen", ":8083", "--tls-cert", "a", "--tls-key", "b"}, "cannot read kubeconfig"},
        {{"--leader-elect=false", "--create-content-pvc=false"}, "cannot read kubeconfig"},
    };
    for (auto [arguments, cause] : cases) {
        arguments.insert(arguments.begin(), {"serve", "--kubeconfig", missing.c_str()});
        CHECK(run(arguments) == 2);
        INFO(err.str());
        CHECK(contains(err.str(), cause));
    }
}

TEST_CASE_FIXTURE(command_line, "serve exits with 1 when its address is taken") {
    const std::string taken = to_string(cluster.address());
    CHECK(run({"serve", "--kubeconfig", kubeconfig.c_str(), "--listen", taken.c_str()}) == 1);
    CHECK(contains(err.str(), "cannot listen on " + taken));
}

TEST_CASE_FIXTURE(command_line, "serve logs its addresses, answers, and on SIGTERM tells waiting callers and exits") {
    const auto log_file = files.write("log", "");
    auto exit_code = std::async(std::launch::async, [&] {
        std::ofstream log(log_file);
        const std::vector<const char*> arguments{"sandboxclaim",      "serve",    "--kubeconfig", kubeconfig.c_str(),
                                                 "--log-level=debug", "--listen", "127.0.0.1:0",  "--metrics-listen",
                                                 "127.0.0.1:0"};
        return cli::run(arguments, log, log);
    });
    await(loop, [&] { return logged_address(read_file(log_file), "metrics").port != 0; });
    CHECK(contains(cluster.next_request().text, "Bearer daemon-token"));

    const auto waiter = peer::dial(loop, logged_address(read_file(log_file), "api"));
    const std::string body = R"({"agentRuntime":"agent","sessionId":"s","handle":"code/default"})";
    waiter->send("POST /v1/sandboxes/acquire HTTP/1.1\r\nAuthorization: Bearer caller-token\r\nContent-Length: " +
                 std::to_string(body.size()) + "\r\n\r\n" + body);
    const auto metrics = logged_address(read_file(log_file), "metrics");
    CHECK(ask(metrics, "GET /healthz HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 200"));
    CHECK(ask(metrics, "GET /readyz HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 503"));

    ::kill(::getpid(), SIGTERM);
    CHECK(waiter->next_message().starts_with("HTTP/1.1 503"));
    waiter->hang_up();
    CHECK(exit_code.get() == 0);
    CHECK_FALSE(contains(read_file(log_file), "-token"));
}

TEST_CASE("a log record is one line of JSON, whatever text it carries") {
    std::ostringstream out;
    const log_sink log = cli::json_log(out, log_level::info);
    log({log_level::debug, "hidden", {}});
    log({log_level::warning, "refused", {{"session", "a\"}\n{} %v \x1b\xff é"}}});
    CHECK(std::ranges::count(out.str(), '\n') == 1);
    const auto record = boost::json::parse(out.str()).as_object();
    CHECK(parse_rfc3339(record.at("time").as_string()).has_value());
    CHECK(record.at("level") == "warning");
    CHECK(record.at("message") == "refused");
    CHECK(record.at("session") == "a\"}\n{} %v \x1b é");
}

}  // namespace sandboxclaim::test
