#pragma once

#include "../support/yaml.hpp"

#include <sandboxclaim/testing/test_bed.hpp>

#include <map>

namespace sandboxclaim::test {

using call_list = std::vector<std::shared_ptr<testing::open_call>>;

/// Zero for a call that has no answer yet.
inline int status_of(const std::shared_ptr<testing::open_call>& call) {
    return call->reply.value_or(api_reply{}).status;
}

struct busy_bed : testing::test_bed {
    explicit busy_bed(int ceiling) {
        for (const json::object& object : yaml_file("test/scenarios/world.yaml")) server.apply(object);
        server.apply(
            yaml(fmt::format("{{kind: AgentRuntime, metadata: {{name: agent, namespace: team}}, "
                             "spec: {{sandbox: {{maxConcurrent: {}, idleTimeout: 1m}}}}}}",
                             ceiling)));
        cluster.trace = [this](const cluster_request& request, const cluster_reply&) { ++requests[request.action]; };
        start();
    }

    std::shared_ptr<testing::open_call> ask(const std::string& route, std::size_t session, json::object body = {}) {
        body.insert({{"agentRuntime", "agent"}, {"sessionId", fmt::format("s{}", session)}});
        if (route == "acquire") body.emplace("handle", "code/default");
        return call({"team", "agent-facade"}, route, body);
    }

    std::size_t count(resource type) const { return server.all<api_object>(type).size(); }

    std::map<verb, int> requests;
};

}  // namespace sandboxclaim::test
