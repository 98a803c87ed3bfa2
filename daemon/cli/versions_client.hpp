#pragma once

#include "cli/foreground.hpp"
#include "web/site.hpp"

#include <boost/json/object.hpp>

#include <optional>

namespace sandboxclaim::cli {

struct versions_options {
    std::string kubeconfig{};
    /// Empty means the context's.
    std::string namespace_{};
    std::string target{};
    /// Empty means through the API server, to the chart's Service.
    std::string url{};
    std::string authority_file{};
    std::string daemon_namespace = "sandboxclaim-system";
    bool insecure_http{};
};

/// One person's calls about one target. For as long as it lives it holds a VersionRequest, made with their own rights.
class versions_client {
public:
    explicit versions_client(const versions_options& options);
    versions_client(const versions_client&) = delete;
    versions_client& operator=(const versions_client&) = delete;
    ~versions_client();

    /// Each returns the body of the reply, and throws with the reason for a refusal.
    std::string call(std::string_view operation, const boost::json::object& body = {});
    void write(std::string parcel);

private:
    versions_client(const versions_options& options, const kube::cluster_access& access);

    std::string post(std::string_view operation, std::string body, std::string_view content_type);
    kube::http_result await(web::site& server, kube::http_request request);

    foreground waits_;
    web::site cluster_;
    std::optional<web::site> daemon_;
    std::string proxy_path_;
    std::string namespace_;
    std::string secret_;
};

}  // namespace sandboxclaim::cli
