"""Warm spares and bare pods, with real pods."""

import re

import pytest
from objects import LABEL, WORKSPACE, agent_labels, manifest, name_of, uid_of
from project import Project
from tenant import Agent, Shell, eventually, throughout

WORKLOADS = pytest.mark.parametrize("workload", ["Deployment", "Pod"])


def await_spares(tenant, count):
    """Returns their pods."""
    full = {"wantedSpares": count, "readySpares": count}
    eventually("the pool to fill", lambda: tenant.get("SandboxClass", "shell").get("status") == full)
    return tenant.list("Pod")


def owners(resource):
    return [owner["uid"] for owner in resource["metadata"]["ownerReferences"]]


@WORKLOADS
def test_an_acquire_gets_a_pod_that_was_running_and_locked_down(tenant, cluster, workload):
    agent = tenant.set_up({"warm": {"spares": 1}, "workload": workload})
    [spare] = await_spares(tenant, 1)
    header, row = map(str.split, cluster.kubectl("get", "sbc", "-n", tenant.namespace).splitlines())
    assert row[-3:-1] == ["1", "1"] and header[-3:-1] == ["READY", "WANTED"]
    own, stranger = tenant.add_pods(own=agent_labels("agent"), stranger=agent_labels("other"))

    reply = agent.acquire()
    assert [uid_of(pod) for pod in tenant.sandbox_pods(reply["name"])] == [uid_of(spare)]
    sandbox = Shell(reply["addresses"]["http"])
    assert own.reaches(sandbox.address) and own.reaches(stranger.address)
    eventually("the policy", lambda: not stranger.reaches(sandbox.address) and not sandbox.reaches(own.address))

    parts = [(kind, reply["name"] + "-sandbox") for kind in (workload, "Service", "NetworkPolicy")]
    eventually("the claim to own them", lambda: all(owners(tenant.get(*part)) == [reply["uid"]] for part in parts))
    await_spares(tenant, 1)
    assert [uid_of(pod) for pod in tenant.sandbox_pods(reply["name"])] == [uid_of(spare)]
    agent.release(immediate=True)
    for part in parts:
        tenant.await_gone(*part)


def test_a_spare_starts_from_head_and_its_work_is_promoted(tenant, export):
    project = Project(tenant, export)
    assert project.sync(project.work("echo first >note")).status == 200
    tenant.patch("SandboxClass", "shell", spec={"warm": {"spares": 1}})
    running = {pod["metadata"]["labels"][LABEL + "sandbox-claim"] for pod in await_spares(tenant, 1)}
    second = project.work("echo second >>note", "two")
    assert second in running
    tenant.delete("SandboxClaim", second)
    tenant.await_gone("SandboxClaim", second)
    assert project.files() == {"note": "first\nsecond\n"}


def test_a_spare_with_a_target_costs_no_read_through_a_follower(tenant, export, cluster, serving):
    def policy_reads():
        series = r'^apiserver_request_total{.*resource="validatingadmissionpolicy?\w+".*verb="GET".*} (\d+)$'
        return sum(map(int, re.findall(series, cluster.api.request("GET", "/metrics").text, re.MULTILINE)))

    Project(tenant, export)
    tenant.patch("SandboxClass", "shell", spec={"warm": {"spares": 1}})
    [spare] = await_spares(tenant, 1)
    with serving() as follower:
        agent = Agent(follower.url, tenant.token("agent-facade"), "agent")
        before = policy_reads()
        assert agent.acquire()["name"] == spare["metadata"]["labels"][LABEL + "sandbox-claim"]
        assert policy_reads() == before
        tenant.patch("SandboxClass", "shell", spec={"warm": {"spares": 0}})
        eventually("the pool to empty", lambda: len(tenant.list("Service")) == 1)
        agent.acquire("cold")
        assert policy_reads() > before and not follower.leads()


def test_a_used_pod_never_returns_to_the_pool(tenant, export, daemon):
    tenant.add_storage(export)
    agent = tenant.set_up({"warm": {"spares": 1}, "filesystem": WORKSPACE})
    [used] = await_spares(tenant, 1)
    first = agent.acquire()
    daemon.stop()
    Shell(first["addresses"]["http"]).run("echo secret >/workspace/note")
    tenant.delete("SandboxClaim", first["name"])
    daemon.start()
    assert agent.acquire("two")["name"] != first["name"]
    assert agent.shell("two").run("ls -A /workspace") == ""
    tenant.await_gone("Pod", name_of(used))


def test_only_the_daemon_can_give_a_claim_a_spare(tenant):
    tenant.set_up({"warm": {"spares": 1}})
    [spare] = await_spares(tenant, 1)
    labels = spare["metadata"]["labels"]
    name = labels[LABEL + "sandbox-claim"]
    spec = {"agentRuntimeRef": {"name": "agent"}, "classRef": {"name": "shell"}, "sessionID": "one"}
    forged = manifest("SandboxClaim", name, {**spec, "sandboxID": labels[LABEL + "sandbox-id"]})
    reply = tenant.api.request("POST", tenant.path("SandboxClaim"), forged)
    assert reply.status == 403 and "takes a spare" in reply.text

    tenant.add_claim(name)
    tenant.await_claim("Bound")
    assert uid_of(spare) not in map(uid_of, tenant.sandbox_pods(name))


def test_spares_that_cannot_be_scheduled_are_made_once(tenant):
    tenant.set_up({"warm": {"spares": 25}, "workload": "Pod", "nodeSelector": {"no": "where"}}, maxConcurrent=30)
    eventually("25 pods", lambda: len(tenant.list("Pod")) == 25)
    pods = set(map(uid_of, tenant.list("Pod")))
    throughout(3, lambda: set(map(uid_of, tenant.list("Pod"))) == pods)
    tenant.delete("AgentRuntime", "agent")
    eventually("them to go", lambda: not tenant.list("Pod") and not tenant.list("Service"))


@WORKLOADS
def test_a_spare_gives_its_room_in_a_quota_to_a_claim_that_starts_cold(tenant, workload):
    tenant.set_up({"warm": {"spares": 2}, "workload": workload})
    spares = set(map(uid_of, await_spares(tenant, 2)))
    tenant.create(manifest("ResourceQuota", "tight", {"hard": {"pods": "2"}}))
    eventually("the quota", lambda: tenant.get("ResourceQuota", "tight")["status"].get("used"))
    tenant.add_claim()
    tenant.await_claim("Bound")
    assert len(spares & set(map(uid_of, tenant.list("Pod")))) == 1


def test_a_deployment_reaches_its_pod_with_no_write_of_a_revision_or_of_progress(tenant):
    name = tenant.set_up().acquire()["name"] + "-sandbox"
    eventually("its status", lambda: tenant.get("Deployment", name)["status"].get("readyReplicas"))
    deployment = tenant.get("Deployment", name)
    assert [each["type"] for each in deployment["status"]["conditions"]] == ["Available"]
    [controller] = [each for each in deployment["metadata"]["managedFields"] if each["manager"] != "sandboxclaim"]
    assert list(controller["fieldsV1"]) == ["f:status"]


def test_a_bare_pod_is_replaced_with_its_files_and_address(tenant, export):
    tenant.add_storage(export)
    agent = tenant.set_up({"workload": "Pod", "filesystem": WORKSPACE})
    first = agent.acquire()
    agent.shell().run("echo kept >/workspace/note")
    [pod] = tenant.list("Pod")
    assert tenant.list("Deployment") == [] and owners(pod) == [first["uid"]]
    tenant.delete("Pod", name_of(pod))
    eventually("another pod", lambda: [each for each in tenant.list("Pod") if uid_of(each) != uid_of(pod)])
    assert agent.acquire()["addresses"] == first["addresses"]
    assert agent.shell().run("cat /workspace/note") == "kept"


def test_a_deleted_bare_pod_has_no_successor_until_it_has_stopped(tenant):
    """Its process ignores SIGTERM, and never listens."""
    tenant.set_up({"workload": "Pod", "args": ["sleep", "600"]})
    tenant.add_claim()
    name = "by-hand-sandbox"
    eventually("the pod to run", lambda: (tenant.get("Pod", name) or {}).get("status", {}).get("phase") == "Running")
    tenant.patch("SandboxClass", "shell", spec={"workload": "Deployment"})
    eventually("a Deployment", lambda: tenant.get("Deployment", name))
    assert tenant.get("Pod", name) is None
