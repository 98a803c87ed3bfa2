#include "kube/credentials.hpp"

#include "kube/json.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"
#include "os/process.hpp"

#include <boost/algorithm/string/trim.hpp>

namespace sandboxclaim::kube {
namespace {

constexpr auto plugin_timeout = std::chrono::seconds(20);
constexpr auto pause_after_failure = std::chrono::seconds(1);

/// A token goes into a header, where a line break would start another.
std::string clean_token(std::string token, const std::string& origin) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (token.starts_with(byte_order_mark)) token.erase(0, byte_order_mark.size());
    boost::algorithm::trim(token);
    if (token.empty()) throw config_error(origin + " is empty");
    if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
        throw config_error(origin + " must be one word of printable ASCII");
    }
    return token;
}

boost::json::object plugin_status(const exec_plugin& plugin) {
    std::string output;
    try {
        output = os::output_of(plugin.command, plugin.variables, plugin_timeout);
    } catch (const std::runtime_error& error) {
        const std::string hint = plugin.install_hint.empty() ? "" : "\n" + plugin.install_hint;
        throw config_error(fmt::format("the exec plugin failed: {}{}", error.what(), hint));
    }
    auto reply = parse_object(output).value_or(boost::json::object());
    if (text_field(reply, "kind") != "ExecCredential" || text_field(reply, "apiVersion") != plugin.api_version ||
        !reply["status"].is_object()) {
        throw config_error("the exec plugin did not print an ExecCredential of " + plugin.api_version);
    }
    return reply["status"].get_object();
}

void ask_plugin(const exec_plugin& plugin, credentials& loaded) {
    const boost::json::object status = plugin_status(plugin);
    loaded.tls_settings.identity = {text_field(status, "clientCertificateData"), text_field(status, "clientKeyData")};
    const std::string token = text_field(status, "token");
    if (!token.empty() || loaded.tls_settings.identity.key.empty()) {
        loaded.token = clean_token(token, "the exec plugin's token");
    }
    loaded.reload_at = parse_rfc3339(text_field(status, "expirationTimestamp")).value_or(never);
}

credential_source::shared load(const cluster_access& access, const credentials& previous, instant reload_at) {
    credentials loaded{.tls_settings = {.authorities = read_pem("the certificate authority", access.authority),
                                        .verify = access.verify,
                                        .identity = {read_pem("the client certificate", access.client_certificate),
                                                     read_pem("the client key", access.client_key)}},
                       .reload_at = reload_at};
    if (!access.token_file.empty()) {
        loaded.token = clean_token(os::read_config_file("the token file", access.token_file),
                                   "the token in " + access.token_file.string());
    } else if (!access.token.empty()) {
        loaded.token = clean_token(access.token, "the kubeconfig's token");
    } else if (access.plugin) {
        ask_plugin(*access.plugin, loaded);
    }
    if (access.tls) {
        const bool unchanged = previous.tls && previous.tls_settings == loaded.tls_settings;
        loaded.tls = unchanged ? previous.tls : net::client_tls(loaded.tls_settings);
    }
    return std::make_shared<const credentials>(std::move(loaded));
}

}  // namespace

credential_source::credential_source(net::event_loop& loop, cluster_access access, duration reload_interval,
                                     log_sink log)
    : loop_(loop),
      access_(std::move(access)),
      reload_interval_(reload_interval),
      log_(std::move(log)),
      current_(load(access_, {}, loop.now() + reload_interval)),
      reload_at_(current_->reload_at) {}

void credential_source::get(handler on_ready) {
    if (waiting_.empty() && loop_.now() < reload_at_) {
        on_ready(current_);
        return;
    }
    waiting_.push_back(std::move(on_ready));
    if (waiting_.size() == 1) reload();
}

void credential_source::refused(const shared& used) {
    if (used == current_) reload_at_ = {};
}

void credential_source::reload() {
    if (!worker_) worker_ = std::make_unique<net::worker>(loop_);
    worker_->run<reloaded>(
        [&access = access_, previous = current_, reload_at = loop_.now() + reload_interval_]() -> reloaded {
            try {
                return {load(access, *previous, reload_at), ""};
            } catch (const std::runtime_error& error) {
                return {nullptr, error.what()};
            }
        },
        [this](const reloaded& result) { on_reloaded(result); });
}

void credential_source::on_reloaded(const reloaded& result) {
    if (result.fresh) {
        current_ = result.fresh;
        reload_at_ = current_->reload_at;
    } else {
        log_({log_level::warning, "keeping the previous cluster credentials", {{"error", result.failure}}});
        reload_at_ = loop_.now() + pause_after_failure;
    }
    for (const handler& on_ready : std::exchange(waiting_, {})) on_ready(current_);
}

}  // namespace sandboxclaim::kube
