"""Upgrade under load, rollback and uninstall, through Helm and through its rendered output."""

import itertools
import json
import shutil
import threading

import pytest
from deployment import finds_no
from kube import CHART, SYSTEM_NAMESPACE, wait_for
from objects import name_of, phase_of
from tenant import eventually, in_background


class ThroughHelm:
    def __init__(self, release):
        self.release = release

    def apply(self, chart, **values):
        self.release.install(chart, **values)

    def roll_back(self):
        self.release.helm("rollback", "sandboxclaim")
        self.release.await_rollout()

    def uninstall(self):
        self.release.helm("uninstall", "sandboxclaim")
        assert "Drained" in self.release.system("logs", "job/sandboxclaim-drain")


class ThroughKubectl:
    def __init__(self, release):
        self.release = release
        self.rendered = []

    def apply(self, chart, **values):
        self.release.system("apply", "--server-side", "--force-conflicts", "-f", chart / "crds")
        self.release.system("wait", "--for", "condition=Established", "-f", chart / "crds")
        self.rendered.append(self.release.helm("template", "sandboxclaim", chart, *self.release.values(**values)))
        self.send(self.rendered[-1])

    def send(self, manifests):
        self.release.cluster.kubectl("apply", "-f", "-", stdin=manifests)
        self.release.await_rollout()

    def roll_back(self):
        self.send(self.rendered[0])

    def uninstall(self):
        assert "Drained" in self.release.command("drain")
        self.release.cluster.kubectl("delete", "--ignore-not-found", "-f", "-", stdin="".join(self.rendered))


class Load:
    """Conversations back to back, as a client has them: a call that is cut off or told to try again is repeated."""

    def __init__(self, team):
        self.team, self.finished = team, 0
        self._stop = threading.Event()
        self._running = in_background(self._run)

    def _call(self, route, **body):
        def answered():
            try:
                reply = self.team.agent.post(route, **body)
            except OSError:
                return None
            return reply.status != 503 and reply

        reply = wait_for(route, answered, 240)
        assert reply.status < 300, reply.text
        return reply

    def _run(self):
        for number in itertools.takewhile(lambda _: not self._stop.wait(1), itertools.count()):
            name = self._call("acquire", sessionId=f"load-{number}", handle="shell/default").json["name"]
            self._call(name + "/sync")
            self._call("release", sessionId=f"load-{number}", immediate=True)
            self.finished += 1

    def await_more(self):
        wanted = self.finished + 1
        wait_for("another conversation", lambda: self.finished >= wanted or self._running.done(), 240)

    def stop(self):
        self._stop.set()
        self._running.result()


def phases_until_gone(team, last):
    """Every phase that any of the team's claims has."""
    phases = set()
    for event in team.api.stream(team.path("SandboxClaim") + "?watch=1&timeoutSeconds=900"):
        phases.add(phase_of(event["object"]))
        if event["type"] == "DELETED" and name_of(event["object"]) == last:
            return phases


def policies(cluster):
    return cluster.kubectl("get", "validatingadmissionpolicies", "-o", "name").split()


@pytest.mark.parametrize("way", [ThroughHelm, ThroughKubectl])
def test_upgrade_rollback_and_uninstall_lose_nothing(release, cluster, tmp_path, way):
    newer = shutil.copytree(CHART, tmp_path / "chart")
    policy = newer / "templates" / "claim-policy.yaml"
    policy.write_text(policy.read_text().replace("only the sandboxclaim daemon may", "none but the daemon may"))
    installer = way(release)
    installer.apply(CHART)
    team = release.add_team().move_in()
    standing = team.work("echo before >note", "standing")
    [pod], [first_policy], folder = team.sandbox_pods(standing), policies(cluster), team.volume_folder()
    phases = in_background(phases_until_gone, team, standing)

    load = Load(team)
    try:
        load.await_more()
        # These replace the daemon's pods and the volume agent.
        installer.apply(newer, logLevel="warning", volumeAgent={"podLabels": {"release": "newer"}})
        assert len(policies(cluster)) == 2 and first_policy in policies(cluster)
        eventually("the newer agent", lambda: [each["metadata"]["labels"].get("release")
                                               for each in team.volume_agents()] == ["newer"])
        load.await_more()
        installer.roll_back()
        load.await_more()
    finally:
        load.stop()
    assert [each["metadata"]["uid"] for each in team.sandbox_pods(standing)] == [pod["metadata"]["uid"]]

    team.work("echo after >>note", "standing")
    release.expect_denials()
    installer.uninstall()
    assert phases.result(60) == {None, "Pending", "Bound"}
    assert team.files_at_head(folder) == {"note": "before\nafter\n"}
    assert team.claims() == [] and policies(cluster) == []
    eventually("the rest to go", lambda: finds_no(cluster, "deployments,services", "-n", team.namespace))
    assert team.list("PersistentVolumeClaim")
    eventually("the drain to go", lambda: "drain" not in release.system("get", "leases", "-o", "name"))


def test_an_outdated_crd_is_reported_and_a_drain_without_a_daemon_says_so(release, cluster):
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/podLabels"
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", CHART / "crds")
    cluster.kubectl("patch", "crd", "sandboxclasses.omnia.altairalabs.ai", "--type=json", "-p",
                    json.dumps([{"op": "remove", "path": field}]))
    try:
        release.helm("install", "sandboxclaim", CHART, "--skip-crds", *release.values(replicas=1))
        release.await_rollout()
        assert "lacks spec.podLabels" in release.command("doctor", "--no-pods", status=1)
        eventually("the log to say so", lambda: "lacks spec.podLabels" in release.logs())
    finally:
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", CHART / "crds")

    team = release.add_team()
    release.system("scale", "deployment", "sandboxclaim", "--replicas=0")
    eventually("the daemon to go", lambda: finds_no(cluster, "pods", "-n", SYSTEM_NAMESPACE))
    team.add_claim()
    assert "no daemon has begun" in release.command("drain", "--timeout=0s", status=1)
    assert "being drained" in release.command("doctor", "--no-pods", status=1)
    assert "no drain to end" in release.command("drain", "--cancel", "--daemon-namespace", "default", status=1)
    release.command("drain", "--cancel")
    assert "drain" not in release.system("get", "leases", "-o", "name")
