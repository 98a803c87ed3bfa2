"""The scratch workspace on the content volume."""

import pytest
from kube import content_volume
from objects import WORKSPACE, manifest, name_of, uid_of
from tenant import Shell, eventually, in_background

CLASS = {"filesystem": {**WORKSPACE, "scratch": [{"name": "cache", "mountPath": "/cache", "sizeLimit": "1Mi"}]}}


def test_files_survive_a_killed_pod_and_caches_do_not(tenant, export):
    tenant.add_storage(export)
    agent = tenant.set_up(CLASS)
    got = agent.acquire()
    shell = Shell(got["addresses"]["http"])
    assert shell.run("mkdir /workspace/src && echo kept >/workspace/src/a && touch /cache/b && echo done") == "done"

    directory = f"{tenant.namespace}/{tenant.namespace}/sandboxes/{got['name']}"
    assert tenant.status(got["name"])["volumeSubPath"] == directory
    assert (export / directory / "src" / "a").read_text() == "kept\n"

    [killed] = tenant.list("Pod")
    tenant.delete("Pod", name_of(killed))
    tenant.await_gone("Pod", name_of(killed))
    assert agent.acquire() == {**got, "created": False}
    assert shell.run("cat /workspace/src/a; ls /cache") == "kept"


def test_each_claim_starts_in_an_empty_directory_of_its_own(tenant, export):
    tenant.add_storage(export)
    agent = tenant.set_up(CLASS)
    assert agent.shell("one").run("touch /workspace/a; ls -A /workspace") == "a"
    agent.release("one", immediate=True)
    for asking in [in_background(agent.shell, session) for session in ["one", "two"]]:
        assert asking.result().run("ls -A /workspace") == ""


def test_a_reused_claim_name_inherits_no_files(tenant, export):
    tenant.add_storage(export)
    tenant.set_up(CLASS)
    for session in ["one", "two"]:
        tenant.add_claim("same-name", sessionID=session)
        shell = Shell(tenant.await_claim("Bound", session=session)["status"]["addresses"]["http"])
        assert shell.run(f"touch /workspace/{session}; ls -A /workspace") == session
        tenant.delete("SandboxClaim", "same-name")
        tenant.await_gone("SandboxClaim", "same-name")


def test_the_content_claim_follows_the_workspace_and_outlives_it(tenant):
    tenant.add_workspace(storage={"size": "3Gi", "storageClass": "slow", "accessModes": ["ReadWriteOnce"]})
    tenant.set_up(CLASS)
    tenant.add_claim()
    [claim] = eventually("the content claim", lambda: tenant.list("PersistentVolumeClaim"))
    assert name_of(claim) == f"workspace-{tenant.namespace}-content" and "ownerReferences" not in claim["metadata"]
    spec = claim["spec"]
    assert (spec["resources"]["requests"], spec["storageClassName"], spec["accessModes"]) == (
        {"storage": "3Gi"}, "slow", ["ReadWriteOnce"])

    tenant.patch("Workspace", tenant.namespace, spec={"storage": {"enabled": False}})
    tenant.add_claim("later", sessionID="two")
    tenant.await_claim("Failed", "NoWorkspaceStorage", "two")
    [kept] = tenant.list("PersistentVolumeClaim")
    assert uid_of(kept) == uid_of(claim) and "deletionTimestamp" not in kept["metadata"]


def test_a_claim_waits_for_an_existing_claim_to_appear(tenant, export):
    volume = tenant.create(content_volume(tenant.namespace, export))
    tenant.patch("PersistentVolume", name_of(volume), spec={"claimRef": {"name": "kept"}})
    tenant.add_workspace(storage={"existingClaim": "kept"})
    asking = in_background(tenant.set_up(CLASS).shell)
    tenant.await_claim("Pending", "WaitingForStorage")
    assert tenant.list("Deployment") == tenant.list("PersistentVolumeClaim") == []
    tenant.create(manifest("PersistentVolumeClaim", "kept", {
        "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}))
    assert asking.result().run("touch /workspace/a && echo written") == "written"


def test_a_scoped_volume_drops_the_prefix(daemon, tenant, export):
    daemon.restart("--workspace-content-path", export, "--workspace-content-scoped")
    own_part = export / tenant.namespace / tenant.namespace
    own_part.mkdir(parents=True)
    tenant.add_storage(own_part)
    got = tenant.set_up(CLASS).acquire()
    Shell(got["addresses"]["http"]).run("echo here >/workspace/a")
    assert (own_part / "sandboxes" / got["name"] / "a").read_text() == "here\n"


def test_without_the_export_the_kubelet_makes_the_directory(daemon, tenant, export):
    daemon.restart("--create-content-pvc=true")
    # The kubelet copies the mode of the volume's root, and hostPath volumes ignore fsGroup.
    root = export / tenant.namespace
    root.mkdir()
    root.chmod(0o777)
    tenant.add_storage(root)
    assert tenant.set_up(CLASS).shell().run("touch /workspace/a && echo written") == "written"


def test_a_read_only_role_is_mounted_read_only(tenant, export):
    tenant.add_storage(export)
    shell = tenant.set_up({**CLASS, "mounts": [{"role": "scratch", "access": "ReadOnly"}]}).shell()
    assert "Read-only file system" in shell.run("touch /workspace/a")


@pytest.mark.parametrize("workspace", [None, {}], ids=["no Workspace", "no storage"])
def test_a_namespace_that_will_never_have_storage_fails_the_claim(tenant, workspace):
    if workspace is not None:
        tenant.add_workspace(**workspace)
    tenant.set_up(CLASS)
    tenant.add_claim()
    tenant.await_claim("Failed", "NoWorkspaceStorage")
    assert tenant.list("Deployment") == []


def test_an_install_that_creates_no_content_claims_fails_the_claim(daemon, tenant):
    daemon.restart("--create-content-pvc=false")
    tenant.add_workspace(storage={"enabled": True})
    tenant.set_up(CLASS)
    tenant.add_claim()
    tenant.await_claim("Failed", "NoWorkspaceStorage")
    assert tenant.list("PersistentVolumeClaim") == []
