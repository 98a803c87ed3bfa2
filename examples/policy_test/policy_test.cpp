// Tests a team's limits against the production engine, with no cluster and no waiting.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN

#include <sandboxclaim/testing/test_bed.hpp>

#include <doctest/doctest.h>

namespace {

using namespace std::chrono_literals;

constexpr const char* policy = R"([
  {"kind": "SandboxClass", "metadata": {"name": "python", "namespace": "team"},
   "spec": {"image": "python:3", "ports": [{"name": "mcp", "port": 8080}],
            "resources": {"limits": {"cpu": "1", "memory": "512Mi"}}}},
  {"kind": "ToolRegistry", "metadata": {"name": "tools", "namespace": "team"},
   "spec": {"sandboxes": [{"name": "code", "class": {"name": "python"}}]}},
  {"kind": "AgentRuntime", "metadata": {"name": "agent", "namespace": "team"},
   "spec": {"toolRegistryRef": {"name": "tools"},
            "sandbox": {"enabled": true, "maxConcurrent": 1, "idleTimeout": "1m"}}}
])";

struct team : sandboxclaim::testing::test_bed {
    team() {
        const auto manifests = boost::json::parse(policy);
        for (const auto& object : manifests.as_array()) server.apply(object.as_object());
        start();
    }

    auto acquire(const std::string& account, const std::string& session) {
        auto asked = call({"team", account}, "acquire",
                          {{"agentRuntime", "agent"}, {"sessionId", session}, {"handle", "code/default"}});
        clock.advance(5s);
        return asked;
    }
};

/// Zero while the call waits.
int status_of(const std::shared_ptr<sandboxclaim::testing::open_call>& call) {
    return call->reply ? call->reply->status : 0;
}

TEST_CASE_FIXTURE(team, "only the agent's own account gets a sandbox") {
    CHECK(status_of(acquire("intruder", "chat-1")) == 403);
    CHECK(status_of(acquire("agent-facade", "chat-1")) == 200);
}

TEST_CASE_FIXTURE(team, "a second conversation waits until the first has been idle for a minute") {
    CHECK(status_of(acquire("agent-facade", "chat-1")) == 200);
    const auto second = acquire("agent-facade", "chat-2");
    CHECK(status_of(second) == 0);
    clock.advance(90s);
    CHECK(status_of(second) == 200);
}

}  // namespace
