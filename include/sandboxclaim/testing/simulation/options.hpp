#pragma once

#include <sandboxclaim/policy/settings.hpp>
#include <sandboxclaim/testing/connected_install.hpp>
#include <sandboxclaim/testing/memory_server.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace sandboxclaim::testing {

/// Two runtimes with low ceilings and short timeouts, and a sandbox for each kind of directory, workload and
/// Connection.
inline std::vector<json::object> sample_objects() {
    const json::value parsed = json::parse(R"([
      {"kind": "Workspace", "metadata": {"name": "ws"}, "spec": {"namespace": {"name": "team"}, "storage": {}}},
      {"kind": "SandboxClass", "metadata": {"name": "std", "namespace": "team"},
       "spec": {"image": "tools:1", "trusted": true, "ports": [{"name": "mcp", "port": 8080}],
                "filesystem": {"workspace": {"mountPath": "/workspace"}},
                "mounts": [{"role": "scratch"}, {"role": "drafts"}], "warm": {"spares": 2}}},
      {"kind": "SandboxClass", "metadata": {"name": "bare", "namespace": "team"},
       "spec": {"image": "tools:1", "trusted": true, "ports": [{"name": "mcp", "port": 8080}], "workload": "Pod",
                "filesystem": {"workspace": {"mountPath": "/workspace"}}, "warm": {"spares": 1}}},
      {"kind": "SandboxClass", "metadata": {"name": "upstream", "namespace": "team"},
       "spec": {"image": "tools:1", "trusted": true, "ports": [{"name": "mcp", "port": 8080}], "workload": "Sandbox",
                "filesystem": {"workspace": {"mountPath": "/workspace"}}, "warm": {"spares": 1}}},
      {"kind": "SandboxClass", "metadata": {"name": "linked", "namespace": "team"},
       "spec": {"image": "tools:1", "trusted": true, "ports": [{"name": "mcp", "port": 8080}],
                "filesystem": {"scratch": [{"name": "state", "mountPath": "/state", "sizeLimit": "1Mi"}]},
                "connections": [{"role": "git"}, {"role": "browser", "session": {"stateFile": "/state/session"}}],
                "view": {"port": "mcp"}, "enrolment": {"args": ["{{.StateEndpoint}}"]}}},
      {"kind": "Connection", "metadata": {"name": "forge", "namespace": "team"},
       "spec": {"hosts": ["git.example.com"], "secret": {"name": "forge", "key": "token", "variable": "TOKEN"}}},
      {"kind": "Connection", "metadata": {"name": "inbox", "namespace": "team"},
       "spec": {"hosts": ["mail.example.com"],
                "browserSession": {"signInURL": "https://mail.example.com", "enrolmentClass": {"name": "linked"}}}},
      {"kind": "ToolRegistry", "metadata": {"name": "tools", "namespace": "team"},
       "spec": {"sandboxes": [{"name": "code", "class": {"name": "std"}, "maxInstances": 2},
                              {"name": "site", "class": {"name": "std"}, "targetPath": "projects/site"},
                              {"name": "shop", "class": {"name": "bare"}, "targetPath": "projects/site"},
                              {"name": "book", "class": {"name": "bare"}, "targetPath": "projects/book",
                               "workspace": "session"},
                              {"name": "blog", "class": {"name": "upstream"}, "targetPath": "projects/site"},
                              {"name": "repo", "class": {"name": "linked"},
                               "connections": [{"role": "git", "name": "forge"}]},
                              {"name": "calc", "class": {"name": "linked"}, "maxInstances": 2},
                              {"name": "mail", "class": {"name": "linked"},
                               "connections": [{"role": "browser", "name": "inbox"}]},
                              {"name": "notes", "class": {"name": "std"}, "workspace": "session"}]}},
      {"kind": "AgentRuntime", "metadata": {"name": "ant", "namespace": "team"},
       "spec": {"toolRegistryRef": {"name": "tools"},
                "sandbox": {"enabled": true, "maxConcurrent": 5, "idleTimeout": "30s", "releaseGrace": "4s",
                            "mountReleaseGrace": "8s"}}},
      {"kind": "AgentRuntime", "metadata": {"name": "bee", "namespace": "team"},
       "spec": {"toolRegistryRef": {"name": "tools"},
                "sandbox": {"enabled": true, "maxConcurrent": 2, "idleTimeout": "10s", "releaseGrace": "2s",
                            "mountReleaseGrace": "2s"}}}])");
    std::vector<json::object> objects;
    for (const json::value& one : parsed.get_array()) objects.push_back(one.get_object());
    return objects;
}

struct simulation_options {
    /// Fixes the whole run.
    std::uint64_t seed = 1;
    int replicas = 3;
    /// How many to inject before the healing begins.
    int faults = 100;
    /// Workspaces, classes, Connections, registries and runtimes. Agents call for every runtime, and every sandbox that
    /// it declares.
    std::vector<json::object> objects = sample_objects();
    /// Of every replica. The election is added.
    settings install = with_connections({.mount_roles = {{"drafts", "drafts/{id}", false}},
                                         .claim_policy_grace = std::chrono::seconds(2),
                                         .scratch_retention = std::chrono::minutes(1)});
    /// A promise of your own, checked after every write: the cause if it is broken, and otherwise empty.
    std::function<std::string(const memory_server&, const change&)> check{};
    bool with_transcript = false;
};

struct simulation_report {
    /// The first promise that was broken. Empty when none was.
    std::string violation{};
    /// How many were injected, by kind.
    std::map<std::string, int> faults{};
    /// Of the Sandbox API, by route and status: `acquire 200`.
    std::map<std::string, int> replies{};
    std::string transcript{};

    int fault_count() const {
        int total = 0;
        for (const auto& [kind, count] : faults) total += count;
        return total;
    }
};

}  // namespace sandboxclaim::testing
