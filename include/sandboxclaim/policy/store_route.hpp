#pragma once

#include <sandboxclaim/model/stored_session.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/readiness.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim {

/// How a pod with no DNS reaches the session store.
struct store_route {
    std::string url{};
    std::string ip{};
    /// The URL's, if that is not the address: a certificate has to name it.
    std::string host{};
    k8s::policy_rule rule{};
};

/// `service` is the store's, or null.
inline result<store_route> route_to(const session_store_settings& store, const k8s::service* service) {
    const auto unusable = [&](std::string_view problem) {
        return refusal{reason::waiting_for_service,
                       fmt::format("{}, which is the session store, {}", to_string(store.service), problem)};
    };
    if (!service) return unusable("does not exist");
    auto rule = detail::service_rule({}, {.ports = {store.port}}, *service);
    const std::string& ip = service->spec.cluster_ip;
    if (!rule || ip.empty() || service->headless())
        return unusable(fmt::format("needs a cluster IP, a selector and port {}", store.port));

    const std::string host = store.tls ? store.host() : "";
    return store_route{
        fmt::format("{}://{}{}", store.tls ? "https" : "http", address_of(store.tls ? host : ip, store.port),
                    store.path.empty() ? session_store_route : store.path),
        ip, host, std::move(*rule)};
}

}  // namespace sandboxclaim
