#include "auth/authority.hpp"

#include "auth/certificates.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"

#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <yaml-cpp/binary.h>

namespace sandboxclaim::auth {
namespace {

net::key_pair pair_in(const json::object& secret) {
    const string_map data = decode<authority_copy>(secret).data;
    const auto file = [&](std::string_view name) {
        const auto bytes = YAML::DecodeBase64(std::string(value_at(data, name)));
        return std::string(bytes.begin(), bytes.end());
    };
    return {certificates_in(file("tls.crt")), file("tls.key")};
}

}  // namespace

authority::authority(net::event_loop& loop, cluster_port& cluster, authority_options options, log_sink log)
    : loop_(loop), cluster_(cluster), options_(std::move(options)), log_(std::move(log)) {}

void authority::start(std::function<void()> on_change) {
    on_change_ = std::move(on_change);
    refresh();
}

string_map authority::issue_for(const std::string& host) const {
    const net::key_pair made = issue_for_server(own_, {host});
    return {{"tls.crt", made.certificate}, {"tls.key", made.key}, {authority_file, own_.certificate}};
}

void authority::refresh() {
    timer_ = loop_.call_after(options_.reload_interval, [this] { refresh(); });
    if (!options_.certificate_file.empty()) read_files();
    if (options_.secret.name.empty()) return;
    cluster_.send({verb::get, options_.secret}, [this](const cluster_reply& reply) { on_read(reply); });
}

void authority::read_files() {
    try {
        const bool has_authority = std::filesystem::exists(options_.authority_file);
        std::string found = certificates_in(os::read_config_file(
            "the certificate", has_authority ? options_.authority_file : options_.certificate_file));
        if (found.empty() || found == from_files_) return;
        from_files_ = std::move(found);
        on_change_();
    } catch (const std::runtime_error& error) {
        log_({log_level::warning, "keeping the published authority", {{"error", error.what()}}});
    }
}

void authority::on_read(const cluster_reply& reply) {
    if (reply.result != outcome::not_found) {
        on_secret(reply);
        return;
    }
    const net::key_pair made = make_authority();
    const object_key& key = options_.secret;
    json::object secret = manifest(
        key.type, {.name = key.name, .namespace_ = key.namespace_, .labels = {{label::managed_by, manager_name}}},
        json::object{{"tls.crt", made.certificate}, {"tls.key", made.key}}, "stringData");
    secret["type"] = "kubernetes.io/tls";
    cluster_.send({verb::create, key, std::move(secret)}, [this](const cluster_reply& created) {
        created.result == outcome::already_exists ? refresh() : on_secret(created);
    });
}

void authority::on_secret(const cluster_reply& reply) {
    try {
        if (reply.result != outcome::ok) throw config_error(reply.message);
        net::key_pair found = pair_in(reply.body);
        if (found == own_) return;
        // Throws here, and not at each later use.
        issue_for_client(found);
        own_ = std::move(found);
        on_change_();
    } catch (const config_error& error) {
        holdup_ = fmt::format("{}: {}", to_string(options_.secret), error.what());
        log_({log_level::warning, "certificate authority not read", {{"cause", holdup_}}});
        if (!is_loaded()) timer_ = loop_.call_after(std::chrono::seconds(1), [this] { refresh(); });
    }
}

}  // namespace sandboxclaim::auth
