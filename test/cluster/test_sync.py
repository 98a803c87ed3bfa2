"""Sync-back with real pods on a real volume: on request, and at every kind of ending."""

import json
from contextlib import contextmanager

import pytest
from kube import SYSTEM_NAMESPACE, run
from objects import WORKSPACE, manifest, name_of
from project import Project, files_in
from tenant import MERGE_PATCH, eventually, refusal

WORK = {"note": "work\n"}


def test_a_sync_promotes_the_tree_and_the_next_session_can_edit_it(project, tenant):
    name = project.work("""mkdir -p src/empty && echo work >src/.a && echo run >src/b && chmod 700 src/b &&
        ln -s src/b near && ln -s /etc/passwd far && mkfifo pipe""")
    reply = project.sync(name)
    assert (reply.status, reply.json) == (200, {"version": project.head(), "leftOut": ["far", "pipe"],
                                                "leftOutCount": 2})
    assert project.files() == {"src/.a": "work\n", "src/b": "run\n", "near": "run\n"}
    status = tenant.status(name)
    assert status["lastSyncedVersion"] == project.head() and status["lastSyncedAt"] and "syncError" not in status
    assert project.sync(name).json["version"] == project.head()
    assert len(list((project.store / "versions").iterdir())) == 1

    second = project.work("test -x near && test -d src/empty && echo more >>src/.a && rm src/b near", "two")
    assert project.sync(second).status == 200
    assert project.files() == {"src/.a": "work\nmore\n"}

    project.work("echo late >src/.a")
    conflict = project.sync(name)
    assert refusal(conflict) == (409, "SyncConflict") and conflict.json["head"] == project.head()
    assert project.files(conflict.json["version"])["src/.a"] == "late\n"
    assert conflict.json["version"] in tenant.status(name)["syncError"]


def test_what_has_no_target_or_no_workspace_cannot_sync(tenant, export):
    project = Project(tenant, export, entry={})
    assert refusal(project.sync(project.agent.acquire()["name"])) == (409, "NoTargetPath")
    tenant.add_class("bare")
    tenant.add_claim("bare", classRef={"name": "bare"}, sessionID="two")
    reply = project.sync("bare")
    assert reply.status == 409 and "no workspace" in reply.json["message"]


def widen(tenant, _):
    tenant.create(manifest("NetworkPolicy", "open", {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}))


def delete_everything(tenant, name):
    for kind, victim in [("Workspace", tenant.namespace), ("ToolRegistry", "tools"), ("SandboxClass", "shell"),
                         ("AgentRuntime", "agent")]:
        tenant.delete(kind, victim)


def drop_the_finalizer(tenant, name):
    """A deleted claim cannot be given it back."""
    tenant.delete("SandboxClaim", name)
    tenant.api.request("PATCH", tenant.path("SandboxClaim", name), {"metadata": {"finalizers": None}}, MERGE_PATCH)


def set_limits(**limits):
    return lambda tenant, _: tenant.patch("AgentRuntime", "agent", spec={"sandbox": limits})


# name: (what ends the sandbox, whether its claim goes too)
ENDINGS = {
    "idle": (set_limits(idleTimeout="1s"), True),
    "claim deleted": (lambda tenant, name: tenant.delete("SandboxClaim", name), True),
    "claim deleted in the foreground": (lambda tenant, name: tenant.api.call(
        "DELETE", tenant.path("SandboxClaim", name), {"propagationPolicy": "Foreground"}), True),
    "runtime deleted": (lambda tenant, _: tenant.delete("AgentRuntime", "agent"), True),
    "everything deleted": (delete_everything, True),
    "finalizer dropped": (drop_the_finalizer, True),
    "class deleted": (lambda tenant, _: tenant.delete("SandboxClass", "shell"), False),
    "runtime disabled": (set_limits(enabled=False), False),
    "policy widened": (widen, False),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_ending_promotes_the_same_bytes(project, tenant, ending):
    end, claim_goes = ENDINGS[ending]
    name = project.work("echo work >note")
    end(tenant, name)
    project.await_files(WORK)
    if claim_goes:
        tenant.await_gone("SandboxClaim", name)
    else:
        assert eventually("the status", lambda: tenant.status(name).get("lastSyncedVersion")) == project.head()
        assert tenant.status(name)["phase"] == "Failed"
    eventually("the record to go", lambda: not any((project.content / "sandboxes" / ".records").iterdir()))


def test_a_release_promotes_what_the_pod_writes_as_it_stops_and_the_next_session_waits_for_that(tenant, export):
    project = Project(tenant, export, releaseGrace="1s")
    args = tenant.get("SandboxClass", "shell")["spec"]["args"]
    args[-1] = args[-1].replace("trap exit TERM", "trap 'sleep 2; echo bye >/workspace/last; exit' TERM")
    tenant.patch("SandboxClass", "shell", spec={"args": args})
    project.work("echo work >note")
    project.agent.release()
    eventually("the deletion to start",
               lambda: all("deletionTimestamp" in each["metadata"] for each in tenant.claims()))
    assert project.agent.shell("two").run("cat /workspace/note /workspace/last") == "work\nbye"


def test_a_deleted_namespace_goes_and_is_reported_in_the_daemons(cluster, project, tenant):
    name = project.work("echo work >note")
    tenant.delete("Namespace", tenant.namespace)
    tenant.await_gone("Namespace", tenant.namespace)
    assert project.files() == WORK
    messages = [event["message"] for event in cluster.get("events", "-n", SYSTEM_NAMESPACE)["items"]]
    assert any(f"{tenant.namespace}/{name}" in message and project.head() in message for message in messages)


def test_a_daemon_killed_during_the_last_promotion_finishes_it_when_it_is_back(daemon, project, tenant):
    name = project.work("echo work >note")
    source = project.content / "sandboxes" / name
    (source / "large").write_text("x" * 100_000_000)
    tenant.delete("SandboxClaim", name)
    while not any(project.content.glob("sandboxes/.baselines/*/*/staging")) and not project.head():
        pass
    daemon.crash()
    daemon.start()
    tenant.await_gone("SandboxClaim", name)
    assert project.files() == files_in(source)


@contextmanager
def small_volume(folder):
    """The test runs in the cluster's mount namespace, so the kubelet sees this too."""
    folder.mkdir(parents=True)
    run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder)
    try:
        yield lambda: run("mount", "-o", "remount,size=16m", folder)
    finally:
        run("umount", "--lazy", folder)


def test_on_a_full_volume_the_claim_goes_the_files_stay_and_the_daemon_tries_again(project, tenant):
    with small_volume(project.content) as grow:
        name = project.work("echo work >note && yes | head -c 3000000 >large")
        assert refusal(project.sync(name)) == (503, "SyncFailed")
        assert "No space left" in tenant.status(name)["syncError"]
        tenant.delete("SandboxClaim", name)
        tenant.await_gone("SandboxClaim", name)
        assert f"sandboxes/{name}" in tenant.await_event("WorkKept")["message"]
        [record] = (project.content / "sandboxes" / ".records").iterdir()
        assert "No space left" in json.loads(record.read_text())["error"] and project.head() is None
        grow()
        project.await_files(files_in(project.content / "sandboxes" / name))


def test_the_sweeper_removes_only_what_nobody_needs(daemon, project, tenant, export):
    daemon.restart_adding("--scratch-retention", "1s", "--max-tree-entries", "2")
    live, done, kept = (project.work(script, session) for session, script in [
        ("live", "touch a"), ("done", "touch a"), ("kept", "touch a b c")])
    scratch = project.content / "sandboxes"
    (scratch / "mounted").mkdir()
    pod = tenant.sandbox_pods(live)[0]["spec"]
    pod["containers"][0]["volumeMounts"][0]["subPath"] = str((scratch / "mounted").relative_to(export))
    tenant.create(manifest("Pod", "debug", pod))
    for name in (kept, done):
        tenant.delete("SandboxClaim", name)
        tenant.await_gone("SandboxClaim", name)
    eventually("the sweep", lambda: not (scratch / done).exists())
    assert {path.name for path in scratch.glob("[!.]*")} == {live, kept, "mounted"}


def test_a_registry_is_told_that_a_target_allows_one_instance(tenant):
    tenant.add_class(filesystem=WORKSPACE)
    tenant.add_registry(targetPath="projects/a", maxInstances=2)
    [registry] = tenant.list("ToolRegistry")
    [found] = eventually("the condition", lambda: tenant.get("ToolRegistry", name_of(registry)).get(
        "status", {}).get("conditions"))
    assert (found["type"], found["status"]) == ("SandboxesValid", "False")
