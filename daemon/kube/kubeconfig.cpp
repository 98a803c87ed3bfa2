#include "kube/kubeconfig.hpp"

#include "kube/urls.hpp"
#include "net/stream.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

namespace sandboxclaim::kube {
namespace {

namespace fs = std::filesystem;

/// A mapping in a kubeconfig, which names itself in errors. No error quotes a value that may be secret.
class section {
public:
    section(const YAML::Node& node, fs::path file, std::string title)
        : node_(node && !node.IsNull() ? node : YAML::Node(YAML::NodeType::Map)),
          file_(std::move(file)),
          title_(std::move(title)) {
        if (!node_.IsMap()) fail("expected a mapping");
    }

    [[noreturn]] void fail(std::string_view problem) const {
        throw config_error(fmt::format("kubeconfig {}: {}{}", file_.string(), title_, problem));
    }

    bool has(const std::string& key) const {
        const YAML::Node value = node_[key];
        return value && !value.IsNull() && !(value.IsScalar() ? value.Scalar().empty() : value.size() == 0);
    }

    std::string text(const std::string& key) const { return get<std::string>(key, "text"); }
    bool flag(const std::string& key) const { return get<bool>(key, "true or false"); }
    std::vector<std::string> texts(const std::string& key) const {
        return get<std::vector<std::string>>(key, "a list of texts");
    }

    std::string required_text(const std::string& key) const {
        if (!has(key)) fail(key + " is missing");
        return text(key);
    }

    /// Relative to the file that holds it.
    fs::path path(const std::string& key) const {
        return has(key) ? fs::absolute(file_).parent_path() / text(key) : fs::path();
    }

    pem_source pem(const std::string& key) const {
        const std::string data_key = key + "-data";
        const std::string encoded = text(data_key);
        // yaml-cpp 0.7 reads outside its table for any other byte.
        const bool is_ascii = std::ranges::all_of(encoded, [](unsigned char letter) { return letter < 0x80; });
        const auto bytes = YAML::DecodeBase64(is_ascii ? encoded : "");
        if (bytes.empty() && has(data_key)) fail(data_key + " is not base64");
        return {{bytes.begin(), bytes.end()}, path(key)};
    }

    section child(const std::string& key, const std::string& title) const { return {node_[key], file_, title + ": "}; }
    section child(const std::string& key) const { return child(key, title_ + key); }

    std::vector<section> children(const std::string& key) const {
        std::vector<section> found;
        for (const auto& item : get<std::vector<YAML::Node>>(key, "a list")) {
            found.emplace_back(item, file_, title_ + key + ": ");
        }
        return found;
    }

private:
    template <class T>
    T get(const std::string& key, std::string_view expected) const {
        try {
            return has(key) ? node_[key].as<T>() : T{};
        } catch (const YAML::Exception&) {
            fail(fmt::format("{} must be {}", key, expected));
        }
    }

    YAML::Node node_;
    fs::path file_;
    std::string title_;
};

section load(const fs::path& file) {
    try {
        return {YAML::Load(os::read_config_file("kubeconfig", file)), file, ""};
    } catch (const YAML::Exception& error) {
        throw config_error(fmt::format("kubeconfig {}: line {}: {}", file.string(), error.mark.line + 1, error.msg));
    }
}

/// The first definition of a name wins whole.
section find_named(const std::vector<section>& files, const std::string& kind, const std::string& name,
                   const section& referrer) {
    for (const section& file : files) {
        for (const section& entry : file.children(kind + "s")) {
            if (entry.text("name") == name) return entry.child(kind, fmt::format("{} \"{}\"", kind, name));
        }
    }
    referrer.fail(fmt::format("{} \"{}\" is not defined", kind, name));
}

section current_context(const std::vector<section>& files) {
    for (const section& file : files) {
        if (file.has("current-context")) return find_named(files, "context", file.text("current-context"), file);
    }
    files.front().fail("current-context is not set");
}

std::string base64(const std::string& bytes) {
    const std::vector<unsigned char> raw(bytes.begin(), bytes.end());
    return YAML::EncodeBase64(raw.data(), raw.size());
}

http_proxy read_proxy(const section& cluster) {
    const auto url = parse_web_url(cluster.text("proxy-url"));
    if (!url || url->tls) cluster.fail("proxy-url must be an http:// URL; https and socks5 proxies are not supported");
    return {url->address, url->user_and_password.empty() ? "" : "Basic " + base64(url->user_and_password)};
}

cluster_access read_cluster(const section& cluster) {
    const std::string server = cluster.required_text("server");
    const auto url = parse_web_url(server.contains("://") ? server : "https://" + server);
    if (!url) cluster.fail("server must be a URL such as https://HOST:PORT");
    cluster_access access{.server = url->address,
                          .path_prefix = url->path,
                          .tls = url->tls,
                          .verify = !cluster.flag("insecure-skip-tls-verify"),
                          .tls_server_name = cluster.text("tls-server-name"),
                          .authority = cluster.pem("certificate-authority")};
    if (!access.verify && !access.authority.empty()) {
        cluster.fail("insecure-skip-tls-verify cannot be combined with a certificate authority");
    }
    if (cluster.has("proxy-url")) access.proxy = read_proxy(cluster);
    return access;
}

boost::json::object cluster_info(const section& cluster) {
    boost::json::object info{{"server", cluster.text("server")}};
    for (const char* key : {"tls-server-name", "proxy-url"}) {
        if (cluster.has(key)) info[key] = cluster.text(key);
    }
    if (cluster.flag("insecure-skip-tls-verify")) info["insecure-skip-tls-verify"] = true;
    if (const pem_source authority = cluster.pem("certificate-authority"); !authority.empty()) {
        info["certificate-authority-data"] = base64(read_pem("the certificate authority", authority));
    }
    return info;
}

exec_plugin read_plugin(const section& exec, const section& cluster) {
    if (exec.text("interactiveMode") == "Always")
        exec.fail("interactiveMode is Always, but the daemon has no terminal");
    exec_plugin plugin{.command = exec.texts("args"),
                       .api_version = exec.required_text("apiVersion"),
                       .install_hint = exec.text("installHint")};
    const std::string program = exec.required_text("command");
    const bool on_search_path = !program.contains('/');
    plugin.command.insert(plugin.command.begin(), on_search_path ? program : exec.path("command").string());
    for (const section& variable : exec.children("env")) {
        plugin.variables[variable.required_text("name")] = variable.text("value");
    }

    boost::json::object spec{{"interactive", false}};
    if (exec.flag("provideClusterInfo")) spec["cluster"] = cluster_info(cluster);
    plugin.variables["KUBERNETES_EXEC_INFO"] = boost::json::serialize(
        boost::json::object{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
    return plugin;
}

void read_user(const section& user, const section& cluster, cluster_access& access) {
    // Ignoring one of these would run the daemon as someone other than the file says.
    for (const char* key : {"auth-provider", "username", "as", "as-uid", "as-groups", "as-user-extra"}) {
        if (user.has(key)) {
            user.fail(fmt::format("{} is not supported; use a token, a client certificate or an exec plugin", key));
        }
    }
    access.token = user.text("token");
    access.token_file = user.path("tokenFile");
    access.client_certificate = user.pem("client-certificate");
    access.client_key = user.pem("client-key");
    if (access.client_certificate.empty() != access.client_key.empty()) {
        user.fail("client-certificate and client-key must be given together");
    }
    const bool has_token = !access.token.empty() || !access.token_file.empty();
    if (!has_token && access.client_key.empty() && user.has("exec")) {
        access.plugin = read_plugin(user.child("exec"), cluster);
    }
    if ((has_token || access.plugin) && !access.tls && (access.proxy || !net::is_loopback(access.server.host))) {
        cluster.fail("server must be https://, or the user's token would cross the network in the clear");
    }
}

}  // namespace

cluster_access read_kubeconfig(const std::vector<fs::path>& files) {
    std::vector<section> loaded;
    loaded.reserve(files.size());
    for (const fs::path& file : files) loaded.push_back(load(file));

    const section context = current_context(loaded);
    const section cluster = find_named(loaded, "cluster", context.required_text("cluster"), context);
    cluster_access access = read_cluster(cluster);
    access.namespace_ = context.text("namespace");
    if (context.has("user")) read_user(find_named(loaded, "user", context.text("user"), context), cluster, access);
    return access;
}

}  // namespace sandboxclaim::kube
