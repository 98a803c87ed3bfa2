#include "http/server.hpp"
#include "kube/client.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/kube/host.hpp>

namespace sandboxclaim::kube {
namespace {

http::server_options server_options_of(const listen_options& options) {
    const auto address = net::parse_endpoint(options.address);
    if (!address) throw config_error("cannot listen on \"" + options.address + "\", which is not HOST:PORT");
    if (options.certificate_file.empty() && !options.insecure_http && !net::is_loopback(address->host)) {
        throw config_error(options.address +
                           " is not a loopback address, so bearer tokens would cross the network in the clear; "
                           "set certificate_file and key_file, or insecure_http");
    }
    return {.address = *address, .certificate_file = options.certificate_file, .key_file = options.key_file};
}

}  // namespace

struct host::parts {
    parts(const cluster_access& access, log_sink sink)
        : log(sink ? std::move(sink) : [](const log_record&) {}), cluster(loop, access, log) {}

    log_sink log;
    net::event_loop loop;
    client cluster;
};

host::host(const std::filesystem::path& kubeconfig, log_sink log)
    : parts_(std::make_unique<parts>(find_access(sources_from_environment(kubeconfig)), std::move(log))) {}

host::~host() = default;

cluster_port& host::cluster() {
    return parts_->cluster;
}

clock_port& host::clock() {
    return parts_->loop;
}

void host::run_until(const std::function<bool()>& finished) {
    parts_->loop.run_until(finished);
}

void host::post(std::function<void()> callback) {
    parts_->loop.post(std::move(callback));
}

subscription host::on_stop_signal(std::function<void()> callback) {
    return parts_->loop.on_stop_signal(std::move(callback));
}

struct api_listener::parts : http::server {
    using server::server;
};

api_listener::api_listener(host& owner, const listen_options& options, handler handle)
    : parts_(std::make_unique<parts>(owner.parts_->loop, server_options_of(options), std::move(handle),
                                     owner.parts_->log)) {}

api_listener::~api_listener() = default;

std::string api_listener::address() const {
    return to_string(parts_->address());
}

void api_listener::drain() {
    parts_->drain();
}

bool api_listener::idle() const {
    return parts_->open_connections() == 0;
}

}  // namespace sandboxclaim::kube
