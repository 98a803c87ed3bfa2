#pragma once

#include "cli/foreground.hpp"
#include "kube/client.hpp"
#include "kube/exec.hpp"

#include <sandboxclaim/model/decode_object.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim::cli {

struct any_page {
    page_metadata metadata{};
    std::vector<json::value> items{};
};
BOOST_DESCRIBE_STRUCT(any_page, (), (metadata, items))

/// The cluster as the person who runs a command may see it. What it cannot do, it throws.
class live_cluster {
public:
    explicit live_cluster(const std::string& kubeconfig)
        : access_(kube::find_access(kube::sources_from_environment(kubeconfig))),
          client_(waits_.loop(), access_, [](const log_record& /*dropped*/) {}) {}

    foreground& waits() { return waits_; }
    /// That of the kubeconfig's context; empty if it names none.
    const std::string& usual_namespace() const { return access_.namespace_; }

    cluster_reply attempt(const cluster_request& request) {
        return waits_.result_of<cluster_reply>([&](const auto& done) { client_.send(request, done); });
    }

    /// Empty for something that does not exist, unless it was to be created.
    json::object send(const cluster_request& request) { return body_of(request, attempt(request)); }

    /// The same for several at once.
    std::vector<json::object> send_together(const std::vector<cluster_request>& requests) {
        const auto replies = std::make_shared<std::map<std::size_t, cluster_reply>>();
        for (std::size_t at = 0; at < requests.size(); ++at)
            client_.send(requests[at], [replies, at](const cluster_reply& reply) { replies->emplace(at, reply); });
        waits_.await([&] { return replies->size() == requests.size(); });
        std::vector<json::object> bodies;
        for (auto& [at, reply] : *replies) bodies.push_back(body_of(requests[at], std::move(reply)));
        return bodies;
    }

    template <class T = api_object>
    std::optional<T> find(const object_key& key) {
        const json::object found = send({verb::get, key});
        return found.empty() ? std::nullopt : std::optional(*decode_object<T>(found));
    }

    template <class T = api_object>
    std::vector<T> list(const object_key& collection, const std::string& selector = {}) {
        std::vector<T> found;
        cluster_request request{.action = verb::list, .key = collection, .label_selector = selector};
        do {
            const auto page = decode<any_page>(send(request));
            for (const json::value& item : page.items) found.push_back(*decode_object<T>(item.as_object()));
            request.continue_token = page.metadata.continue_;
        } while (!request.continue_token.empty());
        return found;
    }

    /// A command in a pod: `exec(request).finish(input, timeout)` runs it. Its failures are in the result.
    kube::exec_session exec(exec_request request) {
        return {client_, std::move(request), [this](const auto& finished) { waits_.await(finished); }};
    }

private:
    static json::object body_of(const cluster_request& request, cluster_reply reply) {
        if (reply.result == outcome::ok || (reply.result == outcome::not_found && request.action != verb::create))
            return std::move(reply.body);
        throw std::runtime_error(fmt::format("cannot {} {}: {}",
                                             verb_names.at(static_cast<std::size_t>(request.action)),
                                             to_string(request.key), reply.message));
    }

    foreground waits_;
    kube::cluster_access access_;
    kube::client client_;
};

}  // namespace sandboxclaim::cli
