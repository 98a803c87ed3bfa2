// A cluster port that prints every write on its way to another port: here the in-memory one.

#include <sandboxclaim/testing/test_bed.hpp>

#include <iostream>

namespace sc = sandboxclaim;

namespace {

class audited_cluster final : public sc::cluster_port {
public:
    explicit audited_cluster(sc::cluster_port& inner) : inner_(inner) {}

    void send(const sc::cluster_request& request, reply_handler on_reply) override {
        const bool writes = request.action != sc::verb::get && request.action != sc::verb::list;
        inner_.send(request, [writes, key = request.key, on_reply = std::move(on_reply)](const auto& reply) {
            if (writes && reply.result == sc::outcome::ok) std::cout << "wrote " << to_string(key) << '\n';
            on_reply(reply);
        });
    }

    sc::subscription watch(sc::watch_request request, event_handler on_event, reply_handler on_end) override {
        return inner_.watch(std::move(request), std::move(on_event), std::move(on_end));
    }

private:
    sc::cluster_port& inner_;
};

constexpr const char* objects = R"([
  {"kind": "SandboxClass", "metadata": {"name": "python", "namespace": "team"},
   "spec": {"image": "python:3", "ports": [{"name": "mcp", "port": 8080}],
            "resources": {"limits": {"cpu": "1", "memory": "512Mi"}}}},
  {"kind": "AgentRuntime", "metadata": {"name": "agent", "namespace": "team"}, "spec": {"sandbox": {"enabled": true}}},
  {"kind": "SandboxClaim", "metadata": {"name": "chat", "namespace": "team"},
   "spec": {"agentRuntimeRef": {"name": "agent"}, "classRef": {"name": "python"}, "sessionID": "chat"}}
])";

}  // namespace

int main() try {
    sc::testing::test_bed bed;
    const auto manifests = boost::json::parse(objects);
    for (const auto& object : manifests.as_array()) bed.server.apply(object.as_object());

    audited_cluster cluster(bed.cluster);
    sc::engine controller({.cluster = cluster, .clock = bed.clock}, {});
    controller.start();
    bed.clock.advance(std::chrono::seconds(10));
    std::cout << bed.server.all<sc::sandbox_claim>(sc::resource::claim).at(0).ready().message << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << "custom_port: " << error.what() << '\n';
    return 1;
}
