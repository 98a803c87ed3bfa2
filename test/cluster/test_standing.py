"""`workspace render`, `audit` and `smoke` with real pods.

The controller is our stand-in, unless SANDBOXCLAIM_PEER and SANDBOXCLAIM_PEER_CRDS name agent-sandbox's own.
"""

import json
from contextlib import closing, contextmanager

import pytest
from images import image_with
from kube import BUSYBOX, CLUSTER, run
from objects import condition, manifest, name_of, uid_of
from resolver import start_dns, stop_dns
from standing import StandingWorkspace
from tenant import Tenant, eventually

CHECKS = {"controller", "drift", "sandbox", "user", "root", "files", "account", "token", "policies", "egress",
          "ingress"}


@pytest.fixture(scope="module")
def start(binary, cluster, export, sandbox_controller):
    def started(*flags, **more):
        return closing(StandingWorkspace(binary, cluster, export, *flags, **more))
    return started


@pytest.fixture(scope="module")
def shared(start):
    """With the step profile. Each test leaves it sound."""
    with start("--profile", "step") as workspace:
        workspace.await_ready()
        yield workspace


def audit(workspace, *flags, status):
    report = json.loads(workspace.command("audit", "-o", "json", *flags, status=status))
    return [(each["code"], each.get("field")) for each in report["findings"]]


def smoke(workspace, *flags, status):
    """The messages of each check, by level."""
    told = {"Ok": {}, "Note": {}, "Fault": {}}
    for line in json.loads(workspace.command("smoke", "-o", "json", *flags, status=status)):
        told[line["level"]][line["check"]] = told[line["level"]].get(line["check"], "") + line["message"]
    return told


def reaches(workspace, shell):
    return workspace.shell(f"nc -w 2 {shell.address.replace(':', ' ')} </dev/null && echo yes || true") == "yes"


@contextmanager
def no_enforcement(cluster_state):
    """Traffic between pods skips the enforcer's rules, and every policy stays in place."""
    switch = [CLUSTER, "exec", cluster_state, "tee", "/proc/sys/net/bridge/bridge-nf-call-iptables"]
    run(*switch, stdin="0")
    try:
        yield
    finally:
        run(*switch, stdin="1")


@pytest.fixture
def dns(cluster, cluster_state):
    start_dns(cluster, cluster_state)
    cluster.kubectl("wait", "-n", "kube-system", "pod/dns", "--for", "condition=Ready", "--timeout", "2m")
    yield
    stop_dns(cluster)


def test_a_standard_workspace_passes_smoke_but_not_the_audit_for_steps(start, dns):
    with start() as workspace:
        workspace.await_ready()
        assert audit(workspace, status=1) == [("ForbiddenVolume", "spec.volumes[2].projected"),
                                              ("OpenPolicy", "spec.egress[2].to[0]")]
        told = smoke(workspace, status=0)
        assert set(told["Ok"]) == CHECKS | {"dns"}
        assert "is for inference-gateway alone, and lasts 600 s" in told["Ok"]["token"]
        assert list(workspace.files.iterdir()) == []
        eventually("smoke's objects to go", lambda: sorted(
            name_of(each) for kind in ("Pod", "Sandbox", "NetworkPolicy") for each in workspace.list(kind)) == [
                "agent-workspace-approved-egress", "agent-workspace-default-deny", "coder", "coder"])

        workspace.apply("--set", "workspace.shutdownTime=2020-01-01T00:00:00Z")
        eventually("its expiry", lambda: condition(workspace.get("Sandbox", "coder")).get("reason") == "SandboxExpired")
        assert "SandboxExpired" in smoke(workspace, status=1)["Fault"]["sandbox"]


def test_the_audit_follows_the_live_policies_and_agrees_with_itself_on_files(shared, cluster, tmp_path):
    def on_files(status):
        saved = tmp_path / "saved.yaml"
        saved.write_text(cluster.kubectl("get", "-n", shared.namespace, "sandboxes,pods,networkpolicies", "-o", "yaml"))
        return shared.command("audit", "-o", "json", "-f", saved, status=status)

    shared.create(manifest("NetworkPolicy", "extra", {"podSelector": {"matchLabels": {"a": "b"}}, "egress": [{}]}))
    try:
        assert json.loads(on_files(0))["podUID"] == uid_of(shared.pod()) and audit(shared, status=0) == []
        shared.patch("NetworkPolicy", "extra", spec={"podSelector": {"matchLabels": None}})
        assert audit(shared, status=1) == [("OpenPolicy", "spec.egress[0]")]
        assert on_files(1) == shared.command("audit", "-o", "json", status=1)
    finally:
        shared.delete("NetworkPolicy", "extra")


def test_a_workspace_reaches_only_the_gateways_pods_and_its_approved_range(shared, cluster, tmp_path):
    with closing(Tenant(cluster)) as outside:
        gateway, mirror, other = outside.add_pods(
            gateway={"app.kubernetes.io/name": "inference-gateway"}, mirror={}, other={})
        approved = {"cidr": outside.pod_ip("mirror") + "/32", "ports": [8080]}
        until = {"expiresOn": "2099-01-31"}
        catalog = tmp_path / "catalog.json"
        catalog.write_text(json.dumps({"spec": {"entries": [
            {"id": "mirror", "status": "approved", "destinations": [approved], **until}]}}))
        ranges = json.dumps([{"catalogRef": "mirror", **approved, **until}])
        try:
            shared.apply("--catalog", catalog, "--set", f"networkPolicy.gateway.namespace={outside.namespace}",
                         "--set", f"sandbox.externalEgressAllowed=true,networkPolicy.allowedEgressCidrs={ranges}")
            eventually("the new rules", lambda: reaches(shared, gateway) and reaches(shared, mirror))
            assert gateway.reaches(other.address) and not reaches(shared, other)
            assert audit(shared, "--gateway-namespace", outside.namespace, status=1) == [
                ("OpenPolicy", "spec.egress[1].to[0]")]
        finally:
            shared.apply()


def test_smoke_fails_where_policies_are_not_enforced(shared, cluster_state):
    shared.apply("--set", "networkPolicy.allowDns=true")
    try:
        with no_enforcement(cluster_state):
            assert audit(shared, status=0) == []
            told = smoke(shared, "--settle", "1s", status=1)
    finally:
        shared.apply()
    assert "no Service has port 53" in told["Note"]["dns"]
    assert set(told["Fault"]) == {"egress", "ingress"} and set(told["Ok"]) == CHECKS - {"egress", "ingress"}


def test_smoke_replaces_a_drifted_pod_and_keeps_its_files(start, cluster_state):
    """Neither image can listen, and only the second can connect."""
    bare, listener = ("sh", "rm", "sleep"), ("--listener-image", BUSYBOX)
    with start("--profile", "step", image=image_with(cluster_state, *bare)) as workspace:
        old = workspace.await_ready()
        workspace.shell("echo mine >/workspace/notes")
        image = image_with(cluster_state, *bare, "bash", "timeout")
        workspace.apply("--set", f"workspace.container.image={image},workspace.mountPath=/work")
        assert audit(workspace, status=1) == [("Drift", "spec.containers[0].image"),
                                              ("Drift", "spec.containers[0].volumeMounts[0].mountPath")]

        told = smoke(workspace, *listener, "--no-refresh", status=1)
        assert set(told["Fault"]) == {"drift", "network"} and uid_of(workspace.pod()) == uid_of(old)
        assert "it has no nc" in told["Fault"]["network"] and "egress" not in told["Ok"], "a missing tool is no block"

        told = smoke(workspace, *listener, status=0)
        assert image in told["Note"]["drift"] and set(told["Ok"]) == CHECKS
        assert uid_of(workspace.pod()) != uid_of(old)
        assert workspace.shell("read word </work/notes; echo $word") == "mine"
        assert audit(workspace, status=0) == []


def test_smoke_keeps_the_pod_that_holds_a_deleted_volume_and_tells_of_dns_that_fails(start, cluster):
    with start("--profile", "step") as workspace:
        old = workspace.await_ready()
        # It stands for the protection that a cluster gives a claim in use.
        workspace.patch("PersistentVolumeClaim", "agent-workspace", metadata={"finalizers": ["example.com/held"]})
        workspace.apply("--set", "workspace.mountPath=/work,networkPolicy.allowDns=true")
        workspace.delete("PersistentVolumeClaim", "agent-workspace")
        cluster.kubectl("create", "-n", "kube-system", "service", "clusterip", "dns", "--tcp=53",
                        "--clusterip=10.96.0.10")
        try:
            told = smoke(workspace, "--settle", "1s", status=1)
        finally:
            cluster.kubectl("delete", "-n", "kube-system", "service/dns")
            workspace.patch("PersistentVolumeClaim", "agent-workspace", metadata={"finalizers": None})
        assert "is being deleted" in told["Fault"]["volume"] and "drift" in told["Fault"]
        assert "cannot resolve kubernetes.default.svc" in told["Fault"]["dns"]
        assert uid_of(workspace.pod()) == uid_of(old) and "deletionTimestamp" not in workspace.pod()["metadata"]


def test_without_a_controller_smoke_deletes_no_pod(shared, sandbox_controller):
    old = shared.pod()
    sandbox_controller.stop()
    try:
        shared.apply("--set", "workspace.container.resources.limits.cpu=2")
        told = smoke(shared, "--timeout", "1s", status=1)
    finally:
        sandbox_controller.start()
        shared.apply()
    assert {"controller", "drift"} <= set(told["Fault"])
    assert uid_of(shared.pod()) == uid_of(old) and "deletionTimestamp" not in shared.pod()["metadata"]


def test_a_workspace_that_does_not_exist_fails_both(shared):
    shared.name = "absent"
    try:
        assert audit(shared, status=1) == [("Missing", None)]
        assert "does not exist" in smoke(shared, status=1)["Fault"]["sandbox"]
    finally:
        del shared.name
