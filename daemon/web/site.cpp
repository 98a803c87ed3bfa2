#include "web/site.hpp"

#include "kube/urls.hpp"
#include "os/config_error.hpp"

#include <fmt/core.h>

namespace sandboxclaim::web {

kube::cluster_access access_to(std::string_view role, const std::string& url, bool allow_plain_http) {
    const auto parsed = kube::parse_web_url(url);
    if (!parsed || !parsed->user_and_password.empty() || url.find_first_of("?#") != std::string::npos) {
        throw config_error(fmt::format("{} must be an https:// URL with no user, query or fragment", role));
    }
    if (!parsed->tls && !allow_plain_http && !net::is_loopback(parsed->address.host)) {
        throw config_error(
            fmt::format("{} is plain HTTP to another machine; use https://, or give --insecure-http", role));
    }
    return {.server = parsed->address, .path_prefix = parsed->path, .tls = parsed->tls};
}

site::site(net::event_loop& loop, std::string name, const kube::cluster_access& access,
           const kube::client_limits& limits, log_sink log)
    : channel_{loop,
               limits,
               to_string(access.server),
               {loop, access, limits.credential_reload_interval, log ? std::move(log) : [](const log_record&) {}},
               {loop, access},
               std::move(name)},
      prefix_(access.path_prefix) {}

void site::send(kube::http_request request, kube::exchange::result_handler on_result) {
    request.target.insert(0, prefix_);
    if (request.target.empty()) request.target = "/";
    std::make_shared<kube::exchange>(channel_, std::move(request), std::move(on_result))->start();
}

}  // namespace sandboxclaim::web
