"""Content volumes through volume agents and through a shared export, and what the doctor makes of them."""

import json
import re

import pytest
from deployment import SERVICE
from install import write_certificate
from kube import SYSTEM_NAMESPACE, Failure, content_volume
from objects import manifest, name_of
from project import files_in
from tenant import eventually, refusal


def test_two_teams_on_volumes_that_the_daemon_cannot_mount(release, tmp_path):
    release.install()
    teams = [release.add_team(accessModes=[mode]).move_in() for mode in ["ReadWriteOnce", "ReadWriteMany"]]
    claims = {}
    for team in teams:
        folder = tmp_path / team.namespace
        (folder / "in").mkdir(parents=True)
        (folder / "in" / "seed").write_text(team.namespace * 200_000)
        team.versions("import", folder / "in")
        claims[team] = team.work("mkdir closed && echo inside >closed/file && chmod 0 closed/file closed")
        assert team.agent.post(claims[team] + "/sync").status == 200
        team.versions("export", folder / "out")
        assert files_in(folder / "out") == {"seed": team.namespace * 200_000, "closed/file": "inside\n"}
        assert len(json.loads(team.versions("list", "-o", "json"))["versions"]) == 2
    first, second = teams
    for team in teams:
        assert [each.name for each in team.volume_folder().iterdir()] == [team.namespace]
    assert "persistentVolumeClaim" not in release.system("get", "deployment", "sandboxclaim", "-o", "json")

    [agent] = first.volume_agents()
    [neighbour] = first.add_pods(neighbour={"app.kubernetes.io/name": "sandboxclaim"})
    eventually("the agent's policy to hold", lambda: neighbour.run(
        f"timeout 2 nc {agent['status']['podIP']} 8444 </dev/null && echo open || echo closed").endswith("closed"))

    first.work("echo more >note")
    first.delete("Pod", name_of(agent))
    eventually("the old agent to go", lambda: name_of(agent) not in map(name_of, first.volume_agents()))
    first.agent.release(immediate=True)
    first.await_gone("SandboxClaim", claims[first])
    assert first.files_at_head(first.volume_folder())["note"] == "more\n"

    folder = second.volume_folder()
    second.work("echo last >note")
    second.delete("Namespace", second.namespace)
    second.await_gone("SandboxClaim", claims[second])
    assert [path.read_text() for path in folder.glob("*/*/sandboxes/*/note")] == ["last\n"]


def test_a_namespace_scoped_install_with_its_own_certificate_and_export(release, cluster, export, issuer, tmp_path):
    served, astray, unserved = release.add_team(), release.add_team(), release.add_team()
    certificate, key = write_certificate(tmp_path, SERVICE, "DNS")
    release.system("create", "secret", "tls", "mine", "--cert", certificate, "--key", key)
    own = content_volume(SYSTEM_NAMESPACE, export)
    cluster.apply(own, manifest("PersistentVolumeClaim", None, metadata=own["spec"]["claimRef"], spec={
        "storageClassName": "", "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}))
    on_export = content_volume(served.namespace, export)
    served.create({**on_export, "spec": {**on_export["spec"], "storageClassName": "local"}})
    release.install(tls={"secretName": "mine"}, watchNamespaces=[served.namespace, astray.namespace],
                    workspaceContent={"existingClaim": own["spec"]["claimRef"]["name"]},
                    delegation={"jwks": issuer.key_set.read_text()})

    name = served.move_in().work("echo work >note")
    assert served.agent.post(name + "/sync").status == 200
    assert served.files_at_head(export) == {"note": "work\n"} and served.volume_agents() == []
    declared = issuer.agent_for(served.agent, served, "two").ask(
        "two", declaration={"mounts": [{"role": "project", "id": "shop"}]})
    assert refusal(declared) == (422, "MountNotFound") and "arena/workspaces/shop/user" in declared.text

    with pytest.raises(Failure, match=f"{served.namespace} still has claims"):
        release.install(watchNamespaces=[astray.namespace])

    def daemon_may_create_pods(team):
        return "pods" in cluster.kubectl("auth", "can-i", "--list", "-n", team.namespace, "--as",
                                         f"system:serviceaccount:{SYSTEM_NAMESPACE}:sandboxclaim")

    assert daemon_may_create_pods(served) and not daemon_may_create_pods(unserved)
    assert "does not serve namespace" in release.command("doctor", "--no-pods", "-n", unserved.namespace, status=1)

    # This team's PVC is on another disk, and a policy lets everything in, as a plugin that enforces nothing would.
    astray.move_in().agent.acquire()
    astray.create(manifest("NetworkPolicy", "open", {"podSelector": {}, "ingress": [{}]}))
    found = release.command("doctor", "-n", astray.namespace, status=1)
    assert re.findall(r"FAULT (\w+)", found) == ["policies", "network", "storage"]
    assert "a policy that denies ingress\n" in found and "cannot see a marker file" in found

    release.expect_denials()
    cluster.kubectl("delete", "rolebinding", "-n", served.namespace, "sandboxclaim-daemon")
    cluster.kubectl("delete", "validatingadmissionpolicybindings", "--all")
    found = json.loads(release.command("doctor", "--no-pods", "-o", "json", status=1).splitlines()[0])
    assert [line["check"] for line in found if line["level"] == "Fault"] == ["rbac", "admission", "admission"]
