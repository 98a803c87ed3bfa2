#pragma once

#include <sandboxclaim/model/http.hpp>
#include <sandboxclaim/ports/clock.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/log.hpp>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

namespace sandboxclaim::kube {

/// The daemon's event loop and Kubernetes client, for other programs. Every callback runs inside `run_until`.
/// It outlives whatever uses its ports, and has the process ignore SIGPIPE.
class host {
public:
    /// With no file it tries `KUBECONFIG`, the pod's ServiceAccount and `~/.kube/config`. Throws `std::runtime_error`.
    explicit host(const std::filesystem::path& kubeconfig = {}, log_sink log = {});
    ~host();

    cluster_port& cluster();
    clock_port& clock();

    void run_until(const std::function<bool()>& finished);
    /// The only member that other threads may call.
    void post(std::function<void()> callback);
    /// Runs `callback` at the first SIGTERM or SIGINT.
    [[nodiscard]] subscription on_stop_signal(std::function<void()> callback);

private:
    friend class api_listener;
    struct parts;
    std::unique_ptr<parts> parts_;
};

struct listen_options {
    /// `HOST:PORT`. Port 0 picks a free one.
    std::string address{};
    /// PEM, read again every minute. Both empty for plain HTTP.
    std::string certificate_file{};
    std::string key_file{};
    /// Allows plain HTTP on an address that is not loopback.
    bool insecure_http{};
};

/// The daemon's HTTP server.
class api_listener {
public:
    /// Has the shape of `engine::call`.
    using handler = std::function<subscription(api_request, std::function<void(api_reply)>)>;

    /// Throws `std::runtime_error` if it cannot listen as asked.
    api_listener(host& owner, const listen_options& options, handler handle);
    ~api_listener();

    std::string address() const;
    /// Stops accepting, and closes each connection once its request is answered.
    void drain();
    bool idle() const;

private:
    struct parts;
    std::unique_ptr<parts> parts_;
};

}  // namespace sandboxclaim::kube
