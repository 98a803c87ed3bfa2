#include "cli/versions_client.hpp"

#include "kube/json.hpp"
#include "kube/replies.hpp"
#include "kube/urls.hpp"
#include "os/config_error.hpp"
#include "os/sha256.hpp"

#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/model/version_request.hpp>
#include <sandboxclaim/policy/mount_roles.hpp>
#include <sandboxclaim/render/metadata.hpp>

namespace sandboxclaim::cli {
namespace {

/// Longer than the daemon gives a job.
constexpr kube::client_limits patient{.reply_timeout = std::chrono::minutes(11)};

}  // namespace

versions_client::versions_client(const versions_options& options)
    : versions_client(options, kube::find_access(kube::sources_from_environment(options.kubeconfig))) {}

versions_client::versions_client(const versions_options& options, const kube::cluster_access& access)
    : cluster_(waits_.loop(), "API server", access, patient),
      proxy_path_(
          fmt::format("/api/v1/namespaces/{}/services/https:sandboxclaim:https/proxy", options.daemon_namespace)),
      namespace_(options.namespace_.empty() ? access.namespace_ : options.namespace_),
      secret_(os::random_hex()) {
    if (const std::string fault = path_fault(options.target); !fault.empty()) throw config_error("the target " + fault);
    if (!is_dns_label(namespace_)) throw config_error("give the target's namespace with -n");
    if (!options.url.empty()) {
        kube::cluster_access direct = web::access_to("--url", options.url, options.insecure_http);
        direct.authority.file = options.authority_file;
        daemon_.emplace(waits_.loop(), "daemon", direct, patient);
    }
    const json::object request = manifest(resource::version_request, {.name = os::sha256_hex(secret_)},
                                          encode(version_request_spec{options.target}));
    const cluster_reply created = kube::classify(
        await(cluster_,
              {"POST", kube::target_of(cluster_request{verb::create, {resource::version_request, namespace_}}),
               json::serialize(request)}),
        true);
    if (created.result != outcome::ok)
        throw std::runtime_error("cannot create a VersionRequest in namespace " + namespace_ + ": " + created.message);
}

versions_client::~versions_client() {
    try {
        await(cluster_,
              {"DELETE", kube::target_of(cluster_request{
                             verb::remove, {resource::version_request, namespace_, os::sha256_hex(secret_)}})});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the request expires by itself.
    }
}

std::string versions_client::call(std::string_view operation, const json::object& body) {
    return post(operation, json::serialize(body), "application/json");
}

void versions_client::write(std::string parcel) {
    post("write", std::move(parcel), "application/octet-stream");
}

std::string versions_client::post(std::string_view operation, std::string body, std::string_view content_type) {
    kube::http_result result =
        await(daemon_ ? *daemon_ : cluster_,
              {"POST", fmt::format("{}{}{}", daemon_ ? "" : proxy_path_, versions_root, operation), std::move(body),
               content_type, fmt::format("{}: {}/{}\r\n", ticket_header, namespace_, secret_)});
    if (result.status / 100 == 2) return std::move(result.body);
    const json::object refused = kube::parse_object(result.body).value_or(json::object());
    if (refused.contains("reason") && !refused.contains("kind")) {
        throw std::runtime_error(
            fmt::format("{}: {}", kube::text_field(refused, "reason"), kube::text_field(refused, "message")));
    }
    throw std::runtime_error(fmt::format("cannot reach the daemon: {}{}", kube::classify(result, true).message,
                                         daemon_ ? "" : "; see --daemon-namespace and --url"));
}

kube::http_result versions_client::await(web::site& server, kube::http_request request) {
    return waits_.result_of<kube::http_result>([&](const auto& done) { server.send(std::move(request), done); });
}

}  // namespace sandboxclaim::cli
