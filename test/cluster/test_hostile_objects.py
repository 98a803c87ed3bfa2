"""An object that is enormous or makes no sense harms only what uses it."""

import json

from objects import condition, manifest, phase_of, uid_of
from tenant import MERGE_PATCH, eventually, refusal


def test_a_neighbours_enormous_and_malformed_objects_change_nothing(daemon, tenant, neighbour):
    agent = tenant.set_up()
    before = agent.acquire()
    troubled = neighbour.set_up({"env": [{"name": "BIG", "value": "x" * 1_200_000}]})
    nested = json.dumps(manifest("ToolRegistry", "deep", {"unknown": "@"})).replace('"@"', "[" * 3000 + "]" * 3000)
    assert neighbour.api.request("POST", neighbour.path("ToolRegistry"), nested.encode()).status == 201
    odd = b'{"spec": {"unknown": [1e308, -0.0, 18446744073709551616, "\\u0000\\ud800"]}}'
    assert neighbour.api.request("PATCH", neighbour.path("AgentRuntime", "agent"), odd, MERGE_PATCH).status == 200
    neighbour.create(manifest("NetworkPolicy", "long", {"podSelector": {"matchLabels": {"a": "b"}}, "ingress": [
        {"ports": [{"port": port}]} for port in range(1, 20_000)]}))
    neighbour.create(manifest("ConfigMap", "sandbox-ended-0", labels={"omnia.altairalabs.ai/sandbox-ended": "true"},
                              data={"role": "x" * 900_000}))

    for _ in ("from its watches", "from its lists"):
        assert refusal(troubled.ask(handle="none/default")) == (404, "UnknownSandbox")
        assert agent.acquire()["uid"] == before["uid"]
        assert daemon.readiness().status == 200
        daemon.restart()
    assert agent.acquire("two")["created"]
    neighbour.api.request("DELETE", neighbour.path("ToolRegistry", "deep"))


def test_an_edit_that_the_schema_lets_through_is_ignored(cluster, tenant, past_the_policy):
    agent = tenant.set_up()
    got = agent.acquire()
    pod = uid_of(tenant.sandbox_pods(got["name"])[0])
    path = tenant.path("SandboxClaim", got["name"])
    edit = {"spec": {"classRef": {"name": "other"}, "sessionID": "two", "mounts": [{"role": "session"}]}}
    crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/sandboxclaims.omnia.altairalabs.ai"
    versions = cluster.api.call("GET", crd)["spec"]["versions"]
    unchecked = json.loads(json.dumps(versions), object_hook=lambda schema: {
        key: value for key, value in schema.items() if key != "x-kubernetes-validations"})
    assert past_the_policy.request("PATCH", path, edit, MERGE_PATCH).status == 422
    try:
        cluster.api.call("PATCH", crd, {"spec": {"versions": unchecked}}, MERGE_PATCH)
        eventually("the edit to pass", lambda: past_the_policy.request("PATCH", path, edit, MERGE_PATCH).status == 200)
        eventually("the claim to say so", lambda: condition(tenant.get("SandboxClaim", got["name"]), "EditIgnored"))
        assert agent.acquire()["uid"] == got["uid"] != agent.acquire("two")["uid"]
        assert phase_of(tenant.get("SandboxClaim", got["name"])) == "Bound"
        assert [uid_of(each) for each in tenant.sandbox_pods(got["name"])] == [pod]
    finally:
        cluster.api.call("PATCH", crd, {"spec": {"versions": versions}}, MERGE_PATCH)
    again = {"spec": {"sessionID": "three"}}
    eventually("the schema to be back",
               lambda: past_the_policy.request("PATCH", path + "?dryRun=All", again, MERGE_PATCH).status == 422)


def test_a_claim_deleted_without_its_dependents_leaves_no_sandbox(tenant):
    name = tenant.set_up().acquire()["name"]
    tenant.api.call("DELETE", tenant.path("SandboxClaim", name), {"propagationPolicy": "Orphan"})
    for kind in ("Deployment", "Service", "NetworkPolicy"):
        tenant.await_gone(kind, f"{name}-sandbox")
