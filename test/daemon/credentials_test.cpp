#include "fake_cluster.hpp"

#include <boost/json/serialize.hpp>
#include <openssl/ssl.h>

namespace sandboxclaim::test {
namespace {

namespace fs = std::filesystem;

struct credentialed_cluster : fake_cluster {
    /// As the kubelet does it: a new file, and a link that is renamed over the old one.
    void project_token(const std::string& token) {
        fs::create_symlink(files.write(token + "/token", token + "\n"), files.path() / "next");
        access.token_file = files.path() / "token";
        fs::rename(files.path() / "next", access.token_file);
    }

    void use_plugin(const std::string& script) {
        access.token.clear();
        access.plugin = {.command = {files.write_script("plugin", script), "argument"},
                         .variables = {{"RUNS", files.path() / "runs"}},
                         .api_version = "v1",
                         .install_hint = "install it"};
    }

    /// Its tokens are `argument-1`, `argument-2` and so on.
    void use_counting_plugin(const std::string& expiry) {
        use_plugin(R"sh(echo >>"$RUNS"; printf '{"kind":"ExecCredential","apiVersion":"v1","status":)sh"
                   R"sh({"token":"%s-%d","expirationTimestamp":")sh" +
                   expiry + R"sh("}}' "$1" "$(wc -l <"$RUNS")")sh");
    }

    std::string token_sent(int status = 200) {
        answer(get_pod(), status);
        const std::size_t start = last.text.find("Bearer ") + 7;
        return last.text.substr(start, last.text.find('\r', start) - start);
    }

    std::string start_error() {
        return error_of([this] { client(); });
    }
};

}  // namespace

TEST_CASE_FIXTURE(credentialed_cluster, "a swapped token file is read again after a 401") {
    project_token("old");
    CHECK(token_sent() == "old");
    project_token("new");
    CHECK(token_sent(401) == "old");
    CHECK(token_sent() == "new");
    CHECK(server.connections_accepted() == 1);
}

TEST_CASE_FIXTURE(credentialed_cluster, "a token file is read again on schedule, and kept if it goes missing") {
    limits.credential_reload_interval = {};
    project_token("first-token");
    CHECK(token_sent() == "first-token");
    project_token("second-token");
    CHECK(token_sent() == "second-token");
    fs::remove(access.token_file);
    CHECK(token_sent() == "second-token");
    CHECK(contains(logged, "cannot read the token file"));
    CHECK_FALSE(contains(logged, "second-token"));
}

TEST_CASE_FIXTURE(credentialed_cluster, "a rotated authority file is picked up") {
    limits.credential_reload_interval = {};
    access.authority = {.file = files.write("ca.crt", make_certificate().certificate)};
    CHECK(reply_to(send(get_pod())).result == outcome::unavailable);
    files.write("ca.crt", "\xEF\xBB\xBF" + identity.certificate);
    CHECK(answer(get_pod()).result == outcome::ok);
}

TEST_CASE_FIXTURE(credentialed_cluster, "a token file may be saved by any editor, but holds one token") {
    access.token_file = files.write("token", "hidden\r\nX-Header: 1");
    CHECK(start_error() == "the token in " + access.token_file.string() + " must be one word of printable ASCII");
    files.write("token", "\n");
    CHECK(start_error().ends_with("is empty"));
    files.write("token", "\xEF\xBB\xBF token\r\n");
    CHECK(token_sent() == "token");
}

TEST_CASE_FIXTURE(credentialed_cluster, "unusable PEM stops the client as it starts") {
    access.authority = {"not PEM"};
    CHECK(contains(start_error(), "the certificate authority is not usable PEM"));
    access.authority = {.file = files.write("ca.crt", "")};
    CHECK(contains(start_error(), "ca.crt is empty"));
    access.authority = {};
    access.client_certificate = {identity.certificate};
    access.client_key = {make_certificate().key};
    CHECK(contains(start_error(), "matches the certificate"));
}

TEST_CASE_FIXTURE(credentialed_cluster, "a client certificate is presented") {
    SSL_CTX_set_verify(server_context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                       [](int, X509_STORE_CTX*) { return 1; });
    const auto own = make_certificate();
    SUBCASE("from the kubeconfig") {
        access.client_certificate = {own.certificate};
        access.client_key = {.file = files.write("key", own.key)};
    }
    SUBCASE("from a plugin") {
        const boost::json::object credential{
            {"kind", "ExecCredential"},
            {"apiVersion", "v1"},
            {"status", {{"clientCertificateData", own.certificate}, {"clientKeyData", own.key}}}};
        use_plugin("cat " + files.write("credential", boost::json::serialize(credential)).string());
    }
    CHECK(answer(get_pod()).result == outcome::ok);
}

TEST_CASE_FIXTURE(credentialed_cluster, "a plugin's token lasts until it is refused") {
    limits.credential_reload_interval = {};
    use_counting_plugin("2999-01-01T00:00:00Z");
    CHECK(token_sent() == "argument-1");
    CHECK(token_sent(401) == "argument-1");
    CHECK(token_sent() == "argument-2");
}

TEST_CASE_FIXTURE(credentialed_cluster, "requests that find the plugin's token expired share one run") {
    use_counting_plugin("2001-01-01T00:00:00Z");
    send(get_pod());
    send(get_pod());
    CHECK(contains(server.next_request().text, "Bearer argument-2\r\n"));
    CHECK(contains(server.next_request().text, "Bearer argument-2\r\n"));
}

TEST_CASE_FIXTURE(credentialed_cluster, "a plugin's failure names its cause and not its output") {
    use_plugin("echo hidden; exit 3");
    CHECK(start_error().ends_with("plugin exited with 3\ninstall it"));
    use_plugin(R"(echo '{"kind":"ExecCredential","apiVersion":"v2","status":{"token":"hidden"}}')");
    CHECK(start_error() == "the exec plugin did not print an ExecCredential of v1");
    use_plugin(R"(echo '{"kind":"ExecCredential","apiVersion":"v1","status":{}}')");
    CHECK(start_error() == "the exec plugin's token is empty");
    fs::remove(files.path() / "plugin");
    CHECK(contains(start_error(), "No such file or directory"));
}

}  // namespace sandboxclaim::test
