#include "cli/connection_flags.hpp"

#include "cli/flags.hpp"
#include "cli/policy_flags.hpp"
#include "net/listener.hpp"
#include "proxy/suffixes.hpp"
#include "web/site.hpp"

#include <sandboxclaim/core/ip_address.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/hosts.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim::cli {

namespace {

egress_proxy_settings proxy_settings_of(const connection_flags& flags) {
    class_spec program = read_json_flag<sandbox_class>("--egress-proxy", flags.egress_proxy, "spec", "object").spec;
    if (program.image.empty()) throw config_error("--egress-proxy: it needs an image");
    for (const std::string& text : flags.test_hosts) {
        const std::size_t split = text.find('=');
        if (split == std::string::npos || !canonical_host(text.substr(0, split)) ||
            !ip_address::parse(text.substr(split + 1)))
            throw config_error("--insecure-egress-test-host: \"" + text + "\" is not HOST=IP");
    }
    return {std::move(program), &proxy::public_suffixes(), flags.test_hosts};
}

session_store_settings store_settings_of(const std::string& url, bool insecure_http) {
    const kube::cluster_access access = web::access_to("--session-store", url, insecure_http);
    std::string_view host = access.server.host;
    const std::string name(detail::take(host, host.find('.')));
    detail::take(host, 1);
    const std::string namespace_(detail::take(host, host.find('.')));
    if (!is_service_name(name) || !is_dns_label(namespace_) || host != ".svc")
        throw config_error(
            "--session-store: the host must be SERVICE.NAMESPACE.svc, so that a NetworkPolicy can name its pods");
    return {{resource::service, namespace_, name}, access.server.port, access.tls, access.path_prefix};
}

k8s::policy_peer viewer_of(const std::string& text) {
    std::string_view rest = text;
    const std::string namespace_(detail::take(rest, rest.find('/')));
    string_map labels;
    bool sound = is_dns_label(namespace_) && !rest.empty();
    while (!detail::take(rest, 1).empty()) {
        std::string_view pair = detail::take(rest, rest.find(','));
        const std::string key(detail::take(pair, pair.find('=')));
        sound = sound && !detail::take(pair, 1).empty() && is_label_value(pair) &&
                is_label_value(key.substr(key.find('/') + 1));
        labels[key] = pair;
    }
    if (!sound) throw config_error("--enrolment-viewer: \"" + text + "\" is not NAMESPACE/LABEL=VALUE[,LABEL=VALUE]");
    return detail::pods_in(namespace_, std::move(labels));
}

void check_embedded_store(const session_store_settings& store, const serve_options& options) {
    if (store.tls != (!options.tls_certificate.empty() || !options.tls_names.empty()))
        throw config_error(
            "--session-store: the embedded store has the Sandbox API's TLS, so its scheme must be the same");
    if (!store.path.empty()) throw config_error("--session-store: the embedded store's URL has no path");
    if (options.grants.key_file.empty() && options.authority_secret.name.empty())
        throw config_error("--session-store needs --grant-key or --authority-secret, to sign grants");
}

}  // namespace

void add_connection_flags(CLI::App& command, connection_flags& flags, serve_options& options) {
    auto* const proxy = command
                            .add_option("--egress-proxy", flags.egress_proxy,
                                        "Bind Connections, with this program's {image, ...} as in a class")
                            ->type_name("JSON");
    command
        .add_option("--insecure-egress-test-host", flags.test_hosts,
                    "For tests: proxies dial this host at IP, unchecked")
        ->type_name("HOST=IP")
        ->needs(proxy);
    auto* const store =
        command
            .add_option("--session-store", flags.store,
                        "Where pods store and fetch browser sessions: https://SERVICE.NAMESPACE.svc:PORT")
            ->type_name("URL")
            ->needs(proxy);
    auto* const embedded =
        command.add_option("--session-store-listen", flags.store_listen, "Be that store, on this address")
            ->type_name("HOST:PORT")
            ->needs(store);
    command
        .add_option("--session-store-ca", options.grants.store_authority_file, "The authority behind an outside store")
        ->type_name("FILE")
        ->needs(store)
        ->excludes(embedded);
    command.add_option("--grant-key", options.grants.key_file, "Signs grants. Default: the key of --authority-secret")
        ->type_name("FILE")
        ->needs(store);
    command.add_option("--enrolment-viewer", flags.viewers, "Pods that may open an enrolment's view; repeatable")
        ->type_name("NAMESPACE/LABEL=VALUE");
    command.add_option("--identity-issuer", options.policy.identity_issuer,
                       "Of people's tokens. Default: --delegation-issuer");
}

void read_connection_flags(const connection_flags& flags, bool insecure_http, serve_options& options) {
    if (!flags.egress_proxy.empty()) options.policy.egress_proxy = proxy_settings_of(flags);
    for (const std::string& viewer : flags.viewers) options.policy.enrolment_viewers.push_back(viewer_of(viewer));
    if (flags.store.empty()) return;

    session_store_settings& store = options.policy.session_store.emplace(store_settings_of(flags.store, insecure_http));
    store.embedded = !flags.store_listen.empty();
    if (store.embedded) {
        options.store_listen = endpoint_of("--session-store-listen", flags.store_listen);
        check_embedded_store(store, options);
    } else if (options.grants.key_file.empty()) {
        throw config_error("an outside --session-store needs --grant-key, whose public key it verifies grants with");
    }
}

}  // namespace sandboxclaim::cli
