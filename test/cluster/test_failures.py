"""A sandbox that cannot start says why."""

import pytest
from objects import WORKSPACE, condition, manifest, name_of, uid_of
from tenant import eventually, in_background, refusal

# reason: (class fields, words of the cause)
WAITING = {
    "Unschedulable": ({"resources": {"limits": {"cpu": "9000", "memory": "1Gi"}}}, "Insufficient cpu"),
    "ImagePullFailed": ({"image": "localhost/missing:dev", "imagePullPolicy": "Never"}, "localhost/missing:dev"),
    "PodRejected": ({"runtimeClassName": "not-installed"}, "not-installed"),
    "ContainerFailed": ({"args": ["sh", "-c", "exit 42"]}, "42"),
}

WITH_WORKSPACE = {"filesystem": WORKSPACE, "mounts": [{"role": "scratch"}, {"role": "project"}]}
GIT = {"role": "git", "name": "forge"}

# case: (class fields, claim fields, reason)
FAILING = {
    "a missing class": ({}, {"classRef": {"name": "missing"}}, "ClassNotFound"),
    "a missing runtime": ({}, {"agentRuntimeRef": {"name": "missing"}}, "RuntimeNotFound"),
    "a runtime without sandboxes": ({}, {"agentRuntimeRef": {"name": "disabled"}}, "SandboxesDisabled"),
    "requests above limits": ({"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1", "memory": "1Gi"}}}, {},
                              "ObjectsRejected"),
    "a target without a workspace": ({}, {"targetPath": "projects/a"}, "WorkspaceNotSupported"),
    "a mount without a workspace": ({}, {"mounts": [{"role": "session"}]}, "WorkspaceNotSupported"),
    "a class without scratch": ({**WITH_WORKSPACE, "mounts": [{"role": "project"}]}, {}, "MountNotPermitted"),
    "a connection": ({"connections": [{"role": "git"}]}, {"connections": [GIT]}, "ConnectionsNotConfigured"),
    "a required connection": ({"connections": [{"role": "git", "required": True}]}, {}, "ConnectionRequired"),
    "an enrolment": ({}, {"agentRuntimeRef": None, "enrolment": {"connection": "mail"}}, "EnrolmentNotConfigured"),
    "a Sandbox with no CRD": ({"workload": "Sandbox"}, {}, "WorkloadNotSupported"),
}


@pytest.mark.parametrize("reason", WAITING)
def test_a_pod_that_cannot_start_shows_its_cause_and_keeps_waiting(tenant, reason):
    sandbox_class, cause = WAITING[reason]
    asking = in_background(tenant.set_up(sandbox_class).ask)
    claim = tenant.await_claim("Pending", reason)
    assert cause in condition(claim)["message"]
    assert "addresses" not in claim["status"] and not asking.done()


@pytest.mark.parametrize("resource", ["pods", "services"])
def test_a_full_quota_shows_its_cause_and_the_claim_binds_once_there_is_room(tenant, resource):
    tenant.create(manifest("ResourceQuota", "tight", {"hard": {resource: "0"}}))
    eventually("the quota", lambda: tenant.get("ResourceQuota", "tight")["status"].get("used"))
    asking = in_background(tenant.set_up().acquire)
    claim = tenant.await_claim("Pending", "QuotaExceeded")
    assert "exceeded quota: tight" in condition(claim)["message"]
    tenant.delete("ResourceQuota", "tight")
    assert asking.result()["uid"] == uid_of(claim)


def test_a_claim_that_cannot_be_honoured_fails_with_its_reason_an_event_and_no_pod(tenant, export, past_the_policy):
    tenant.api = past_the_policy
    tenant.add_storage(export)
    tenant.add_runtime(maxConcurrent=len(FAILING))
    tenant.add_runtime("disabled", enabled=None)
    names = {case: f"case-{number}" for number, case in enumerate(FAILING)}
    for case, (sandbox_class, claim, _) in FAILING.items():
        tenant.add_class(names[case], **sandbox_class)
        tenant.add_claim(names[case], **{"classRef": {"name": names[case]}, "sessionID": names[case], **claim})

    found = {case: condition(tenant.await_claim("Failed", session=name)) for case, name in names.items()}
    assert {case: ready["reason"] for case, ready in found.items()} == {case: row[2] for case, row in FAILING.items()}
    assert all(ready["message"] and ready["status"] == "False" for ready in found.values())
    assert tenant.list("Deployment") == []

    expected = {(names[case], row[2]) for case, row in FAILING.items()}
    eventually("an Event for each", lambda: expected <= {
        (event["involvedObject"]["name"], event["reason"]) for event in tenant.list("Event")})


def test_a_registry_entry_never_runs_without_a_connection_that_it_asks_for(tenant):
    agent = tenant.set_up({"connections": [{"role": "git"}]}, {"connections": [GIT]})
    assert refusal(agent.ask()) == (422, "ConnectionsNotConfigured")
    assert tenant.list("Deployment") == []


def test_a_failed_claim_is_replaced_once_for_each_acquire(tenant):
    agent = tenant.set_up()
    first = agent.acquire(requestedBy={"subject": "someone"})
    tenant.delete("SandboxClass", "shell")
    tenant.await_claim("Failed", "ClassNotFound")
    tenant.await_gone("Deployment", first["name"] + "-sandbox")
    assert refusal(agent.touch(first["name"])) == (410, "SandboxEnded")

    reply = agent.ask()
    assert refusal(reply) == (502, "SandboxFailed")
    tenant.await_gone("SandboxClaim", first["name"])
    [second] = tenant.claims()
    assert condition(second)["message"] in reply.json["message"]

    tenant.add_class("mended")
    tenant.patch("ToolRegistry", "tools", spec={"sandboxes": [{"name": "shell", "class": {"name": "mended"}}]})
    third = agent.acquire()
    assert third["created"] is True and third["name"] not in (first["name"], name_of(second))
    spec = tenant.get("SandboxClaim", third["name"])["spec"]
    assert (spec["classRef"]["name"], spec["requestedBy"]) == ("mended", {"subject": "someone"})


def test_failure_is_final_for_a_hand_written_claim(tenant):
    tenant.add_runtime()
    tenant.add_claim("early")
    tenant.await_claim("Failed", "ClassNotFound")
    tenant.add_class()
    tenant.add_claim("late", sessionID="two")
    tenant.await_claim("Bound", session="two")
    assert tenant.status("early")["phase"] == "Failed"


def test_turning_sandboxes_off_ends_the_running_ones(tenant):
    agent = tenant.set_up()
    agent.acquire()
    tenant.patch("AgentRuntime", "agent", spec={"sandbox": {"enabled": False}})
    tenant.await_claim("Failed", "SandboxesDisabled")
    eventually("the pod to go", lambda: not tenant.list("Pod"))
    assert refusal(agent.ask("two")) == (403, "SandboxesDisabled")
