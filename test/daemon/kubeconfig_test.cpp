#include "kube/access.hpp"
#include "support.hpp"

namespace sandboxclaim::test {
namespace {

struct kubeconfig_files : temporary_directory {
    static std::string config(const std::string& cluster, const std::string& user = "token: t") {
        return "current-context: c\ncontexts:\n- name: c\n  context: {cluster: k, user: u}\n"
               "clusters:\n- name: k\n  cluster: {" +
               cluster + "}\nusers:\n- name: u\n  user: {" + user + "}\n";
    }

    kube::cluster_access read(const std::string& text) const {
        return kube::find_access({.kubeconfig_flag = write("config", text)});
    }

    std::string server = "server: 'https://cluster.test'";
};

}  // namespace

TEST_CASE_FIXTURE(kubeconfig_files, "a kubeconfig's fields are read, with paths relative to it") {
    const auto access =
        read(config("server: 'https://[::1]:6443/k8s/c%201/', tls-server-name: api.test, "
                    "certificate-authority: pki/ca.crt, proxy-url: 'http://u:p%40@proxy.test:3128'",
                    "tokenFile: /run/token, client-certificate-data: Y2VydA==, client-key: key.pem"));
    CHECK(access == kube::cluster_access{.server = {"::1", 6443},
                                         .path_prefix = "/k8s/c%201",
                                         .proxy = kube::http_proxy{{"proxy.test", 3128}, "Basic dTpwQA=="},
                                         .tls_server_name = "api.test",
                                         .authority = {.file = path() / "pki/ca.crt"},
                                         .token_file = "/run/token",
                                         .client_certificate = {.data = "cert"},
                                         .client_key = {.file = path() / "key.pem"}});
    CHECK(read(config("server: cluster.test")).server == net::endpoint{"cluster.test", 443});
    CHECK_FALSE(read(config("server: 'http://localhost:8001'")).tls);
    CHECK_FALSE(read(config(server + ", insecure-skip-tls-verify: true")).verify);
}

TEST_CASE_FIXTURE(kubeconfig_files, "a kubeconfig reads the same however it was saved") {
    const std::string clean = config(server);
    std::string windows = "\xEF\xBB\xBF";
    for (const char letter : "# mine\n---\n" + clean) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    CHECK(read(windows) == read(clean));
    CHECK(read(config(server + ", certificate-authority: null", "token: t, as-groups: [], exec: null")) == read(clean));
    CHECK(read(R"({"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
                   "clusters": [{"name": "k", "cluster": {"server": "https://cluster.test"}}],
                   "users": [{"name": "u", "user": {"token": "t"}}]})") == read(clean));
}

TEST_CASE_FIXTURE(kubeconfig_files, "in KUBECONFIG the first definition of a name wins whole") {
    const std::string first = write("a/config", "users: [{name: u, user: {tokenFile: token}}]");
    const std::string second = write("b/config", config(server + ", certificate-authority: ca", "token: second"));
    const std::string third = write("c/config", "current-context: other");
    const std::string empty = write("empty", "");
    const std::string missing = path() / "missing";
    const auto access =
        kube::find_access({.kubeconfig_list = missing + "::" + empty + ":" + first + ":" + second + ":" + third});
    CHECK(access.token.empty());
    CHECK(access.token_file == path() / "a/token");
    CHECK(access.authority.file == path() / "b/ca");
    CHECK(contains(error_of([&] { kube::find_access({.kubeconfig_list = missing}); }), "names no file that exists"));
}

TEST_CASE_FIXTURE(kubeconfig_files, "the flag, KUBECONFIG, the pod and the home directory are tried in order") {
    write(".kube/config", config("server: home.test"));
    kube::access_sources sources{write("flag", config("server: flag.test")),
                                 write("listed", config("server: listed.test")),
                                 "fd00::1",
                                 "443",
                                 path() / "account",
                                 path()};
    CHECK(kube::find_access(sources).server.host == "flag.test");
    sources.kubeconfig_flag.clear();
    CHECK(kube::find_access(sources).server.host == "listed.test");
    sources.kubeconfig_list.clear();
    const auto in_pod = kube::find_access(sources);
    CHECK(to_string(in_pod.server) == "[fd00::1]:443");
    CHECK(in_pod.token_file == path() / "account/token");
    CHECK(in_pod.authority.file == path() / "account/ca.crt");
    sources.service_host.clear();
    CHECK(kube::find_access(sources).server.host == "home.test");
    sources.home.clear();
    CHECK(contains(error_of([&] { kube::find_access(sources); }), "no cluster is configured"));
}

TEST_CASE_FIXTURE(kubeconfig_files, "an exec plugin gets its arguments, variables and the cluster") {
    auto plugin = read(config(server + ", certificate-authority-data: Y2E=",
                              "exec: {apiVersion: v1, command: bin/login, args: [get, 1], provideClusterInfo: true,"
                              " env: [{name: A, value: b}]}"))
                      .plugin.value_or(kube::exec_plugin{});
    CHECK(plugin.command == std::vector<std::string>{path() / "bin/login", "get", "1"});
    CHECK(plugin.variables["A"] == "b");
    CHECK(plugin.variables["KUBERNETES_EXEC_INFO"] ==
          R"({"apiVersion":"v1","kind":"ExecCredential","spec":{"interactive":false,)"
          R"("cluster":{"server":"https://cluster.test","certificate-authority-data":"Y2E="}}})");
    plugin = read(config(server, "exec: {apiVersion: v1, command: login}")).plugin.value_or(kube::exec_plugin{});
    CHECK(plugin.command == std::vector<std::string>{"login"});
}

TEST_CASE_FIXTURE(kubeconfig_files, "a wrong kubeconfig is refused with its file and cause") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "current-context is not set"},
        {"just words", "expected a mapping"},
        {"a: b\nc: d: e\n", "line 2: "},
        {"current-context: c", "context \"c\" is not defined"},
        {"current-context: c\ncontexts: 3", "contexts must be a list"},
        {config(""), "cluster \"k\": server is missing"},
        {config("server: [a]"), "server must be text"},
        {config("server: 'ftp://a'"), "server must be a URL"},
        {config("server: 'https://a:70000'"), "server must be a URL"},
        {config("server: 'http://cluster.test'"), "in the clear"},
        {config(server + ", insecure-skip-tls-verify: maybe"), "must be true or false"},
        {config(server + ", insecure-skip-tls-verify: true, certificate-authority: ca"), "cannot be combined"},
        {config(server + ", certificate-authority-data: '!!'"), "certificate-authority-data is not base64"},
        {config(server + ", certificate-authority-data: 'YW\u00e9j'"), "certificate-authority-data is not base64"},
        {config(server + ", proxy-url: 'socks5://a:1'"), "proxy-url must be an http:// URL"},
        {config(server, "client-key: key"), "must be given together"},
        {config(server, "token: t, as: admin"), "user \"u\": as is not supported"},
        {config(server, "auth-provider: {name: oidc}"), "auth-provider is not supported"},
        {config(server, "exec: {apiVersion: v1}"), "exec: command is missing"},
        {config(server, "exec: {interactiveMode: Always}"), "no terminal"},
    };
    for (const auto& row : cases) {
        const std::string error = error_of([&] { read(row.first); });
        INFO(error);
        CHECK(error.starts_with("kubeconfig " + (path() / "config").string()));
        CHECK(contains(error, row.second));
    }
}

}  // namespace sandboxclaim::test
