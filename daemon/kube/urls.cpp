#include "kube/urls.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace sandboxclaim::kube {
namespace {

namespace urls = boost::urls;

/// Escapes `+` and `;` too, which a URL allows in a query but the server does not read as text.
std::string escaped(const std::string& text) {
    return urls::encode(text, urls::unreserved_chars);
}

std::string collection_path(const object_key& key) {
    const resource_info& info = info_of(key.type);
    std::string path = (info.api_version == "v1" ? "/api/" : "/apis/") + std::string(info.api_version);
    if (info.namespaced && !key.namespace_.empty()) path += "/namespaces/" + escaped(key.namespace_);
    return path + "/" + std::string(info.plural);
}

std::string parameter(const std::string& name, const std::string& value) {
    return value.empty() ? "" : "&" + name + "=" + escaped(value);
}

bool is_path_segment(const std::string& name) {
    return !name.empty() && name != "." && name != ".." && name.find_first_of("/%") == std::string::npos;
}

}  // namespace

std::optional<web_url> parse_web_url(std::string_view text) {
    const auto url = urls::parse_uri(text);
    if (!url || url->encoded_host().empty()) return std::nullopt;
    const bool tls = url->scheme_id() == urls::scheme::https;
    if (!tls && url->scheme_id() != urls::scheme::http) return std::nullopt;
    const auto port = url->has_port() ? net::parse_port(url->port()) : net::parse_port(tls ? "443" : "80");
    if (!port) return std::nullopt;

    std::string path(url->encoded_path());
    path.erase(path.find_last_not_of('/') + 1);
    return web_url{
        tls, {url->host_address(), *port}, path, url->has_userinfo() ? url->user() + ":" + url->password() : ""};
}

std::optional<std::string> naming_problem(const cluster_request& request) {
    const object_key& key = request.key;
    const bool all_namespaces = request.action == verb::list && key.namespace_.empty();
    if (info_of(key.type).namespaced && !all_namespaces && !is_path_segment(key.namespace_)) {
        return "\"" + key.namespace_ + "\" cannot be the name of a namespace";
    }
    if (request.action != verb::list && request.action != verb::create && !is_path_segment(key.name)) {
        return "\"" + key.name + "\" cannot be the name of an object";
    }
    return std::nullopt;
}

std::string target_of(const cluster_request& request) {
    std::string path = collection_path(request.key);
    switch (request.action) {
        case verb::create: return path;
        case verb::list:
            return path + "?limit=" + std::to_string(list_page_size) +
                   parameter("labelSelector", request.label_selector) + parameter("continue", request.continue_token);
        case verb::update_status: return path + "/" + escaped(request.key.name) + "/status";
        default: return path + "/" + escaped(request.key.name);
    }
}

std::string target_of(const watch_request& request) {
    return collection_path(request.collection) + "?watch=true&allowWatchBookmarks=true" +
           parameter("labelSelector", request.label_selector) + parameter("resourceVersion", request.resource_version) +
           parameter("timeoutSeconds", std::to_string(request.timeout.count()));
}

std::string target_of(const exec_request& request) {
    std::string target = target_of(cluster_request{verb::get, request.pod}) +
                         "/exec?stdin=true&stdout=true&stderr=true" + parameter("container", request.container);
    for (const std::string& word : request.command) target += "&command=" + escaped(word);
    return target;
}

}  // namespace sandboxclaim::kube
