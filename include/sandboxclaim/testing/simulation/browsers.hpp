#pragma once

#include <sandboxclaim/testing/memory_browser.hpp>
#include <sandboxclaim/testing/simulation/checks.hpp>
#include <sandboxclaim/testing/simulation/replica.hpp>

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

/// People who enrol, and the containers that use grants. Each grant is also tried a second time, at any replica.
class browsers {
public:
    browsers(scene& world, session_check& promises, std::deque<replica>& replicas)
        : world_(world), checks_(promises), replicas_(replicas) {
        world.node.holds_back = [this](const json::object& pod) {
            return has_session_fetch(pod) && start(decode<k8s::pod>(pod));
        };
    }

    void act() {
        auto connections = world_.all<sandbox_connection>(resource::connection);
        std::erase_if(connections, [](const sandbox_connection* one) { return !one->spec.browser_session; });
        if (connections.empty()) return;
        const sandbox_connection& chosen = *world_.luck.pick(connections);
        const team_workspace* workspace = world_.workspace_of(chosen.metadata.namespace_);
        if (!workspace) return;

        const std::string user = world_.luck.pick(sample_users);
        const person asker{.iss = world_.options.install.delegation_issuer,
                           .aud = json::string(identity_audience),
                           .exp = std::int64_t{1} << 40,
                           .sub = user,
                           .vuid = user,
                           .workspace = workspace->metadata.name,
                           .wrole = "owner"};
        api_request request{
            "POST", std::string(enrolments_route), "Bearer " + world_.crypto.sign(encode(asker).as_object()),
            json::serialize(
                encode(enrolment_call{.connection = chosen.metadata.name, .max_duration = shortest_enrolment}))};
        if (!last_enrolment_.empty() && world_.luck.one_in(5)) {
            request.method = "DELETE";
            request.path += "/" + last_enrolment_;
        }
        send("enrol", request, [this](const api_reply& reply) {
            if (reply.status == 201) last_enrolment_ = json::parse(reply.body).at("name").as_string();
        });
    }

private:
    using handler = std::function<void(const api_reply&)>;

    /// One that a dead replica never answers counts as a 503.
    void send(const std::string& what, const api_request& request, handler on_reply) {
        const int number = ++calls_;
        const auto finish = [this, number, what, on_reply = std::move(on_reply)](const api_reply& reply) {
            world_.clock.post({}, [=, this] {
                if (open_.erase(number) == 0) return;
                world_.tell("{} {} gets {} {}", what, number, reply.status, reply.body);
                ++world_.report.replies[fmt::format("{} {}", what, reply.status)];
                on_reply(reply);
            });
        };
        process* const server = any_process(replicas_, world_.luck);
        world_.tell("{} {} to {}", what, number, server ? server->identity() : "nobody");
        open_[number] = server ? server->call(request, finish) : nullptr;
        world_.clock.post(std::chrono::seconds(server ? 35 : 1), [finish] { finish({503}); });
    }

    void present(const std::string& token, const grant& given, const handler& on_reply) {
        const bool writes = given.use == grant_use::write;
        const api_request request{writes ? "PUT" : "GET", std::string(session_store_route), "Bearer " + token,
                                  json::serialize(json::object{{"of", given.sub}})};
        const auto honoured = std::make_shared<api_reply>(api_reply{503});
        const auto left = std::make_shared<int>(2);
        for (int tries = 0; tries < 2; ++tries) {
            send(writes ? "store" : "fetch", request, [=, this](const api_reply& reply) {
                if (reply.status < 300) checks_.on_honoured(given);
                if (honoured->status >= 300) *honoured = reply;
                if (--*left == 0) on_reply(*honoured);
            });
        }
    }

    /// Unless the pod has gone or stopped meanwhile.
    void report(const k8s::pod& pod, const k8s::pod_status& status) {
        const auto* found = world_.truth.find<k8s::pod>(pod.key_as(resource::pod));
        if (found && found->metadata.uid == pod.metadata.uid && !found->stopped())
            set_pod_status(world_.server, pod.key_as(resource::pod), status);
    }

    bool start(const k8s::pod& pod) {
        const std::string name(value_at(pod.metadata.labels, label::claim));
        const auto* claim = world_.truth.find<sandbox_claim>({resource::claim, pod.metadata.namespace_, name});
        const std::string token = claim ? grant_in_secret(world_.server, *claim) : "";
        const auto payload = world_.grants.verify(token);
        if (!payload) {
            report(pod, after_exit(fetch_container_name, {.exit_code = 1}));
        } else if (const auto given = decode<grant>(*payload); given.use == grant_use::write) {
            sign_in(pod, token, given);
        } else {
            fetch(pod, token, given);
        }
        return true;
    }

    void fetch(const k8s::pod& pod, const std::string& token, const grant& given) {
        present(token, given, [this, pod](const api_reply& reply) {
            if (reply.status != 200) {
                const bool absent = reply.body.contains(name_of(reason::session_not_stored));
                report(pod, after_exit(fetch_container_name, {.exit_code = absent ? no_session_exit_code : 1}));
                return;
            }
            checks_.on_fetched(std::string(value_at(pod.metadata.labels, label::sandbox_id)),
                               std::string(json::parse(reply.body).at("of").as_string()));
            report(pod, running_since(world_.clock.now()));
        });
    }

    void sign_in(const k8s::pod& pod, const std::string& token, const grant& given) {
        report(pod, running_since(world_.clock.now()));
        // Some bridges hang, and only the deadline ends them.
        if (world_.luck.one_in(12)) return;
        world_.clock.post(world_.luck.any_scale_up_to(std::chrono::seconds(20)), [=, this] {
            if (world_.luck.one_in(12)) {
                report(pod, after_exit(sandbox_container_name, {.exit_code = 1}));
                return;
            }
            present(token, given, [this, pod](const api_reply& reply) {
                report(pod, after_exit(sandbox_container_name, {.exit_code = reply.status == 204 ? 0 : 1}));
            });
        });
    }

    scene& world_;
    session_check& checks_;
    std::deque<replica>& replicas_;
    std::map<int, subscription> open_;
    std::string last_enrolment_;
    int calls_ = 0;
};

}  // namespace sandboxclaim::testing
