#pragma once

#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/testing/memory_suffixes.hpp>

#include <string>

namespace sandboxclaim::testing {

/// `chosen` with the egress proxy, the embedded session store and a viewer, as the chart has them when all is on.
inline settings with_connections(settings chosen, const suffix_port* suffixes = nullptr) {
    static const memory_suffixes short_list;
    const std::string home = "sandboxclaim-system";
    chosen.egress_proxy = {{.image = "sandboxclaim"}, suffixes ? suffixes : &short_list};
    chosen.session_store = {.service = {resource::service, home, manager_name}, .port = 8445, .embedded = true};
    chosen.enrolment_viewers = {sandboxclaim::detail::pods_in(home, {{label::component, "dashboard"}})};
    return chosen;
}

/// Its address is fixed, so that it takes none from the sandboxes.
inline json::object store_service(const session_store_settings& store) {
    const k8s::service_spec spec{.selector = {{label::name, manager_name}},
                                 .ports = {{"sessions", "TCP", store.port, store.port}},
                                 .cluster_ip = "10.97.0.1"};
    return manifest(resource::service, {.name = store.service.name, .namespace_ = store.service.namespace_},
                    encode(spec));
}

}  // namespace sandboxclaim::testing
