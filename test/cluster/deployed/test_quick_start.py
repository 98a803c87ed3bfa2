"""The README's commands, and the sample team in a namespace that denies by default."""

import json
import os
import re
import subprocess

from deployment import ARCHIVE, IMAGE, finds_no
from kube import CHART, ROOT, SYSTEM_NAMESPACE, run
from objects import manifest
from tenant import eventually

TEAM = "my-agents"
GOT_A_SANDBOX = re.compile(r"my-agent-sbx-\w+ (created|found)\nhttp 10\.96\.")
DNS = {"policyTypes": ["Egress"], "egress": [{
    "to": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}}],
    "ports": [{"port": 53, "protocol": "UDP"}],
}]}


def shell(script, binary):
    variables = {**os.environ, "IMAGE": IMAGE, "PATH": f"{binary.parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=ROOT, env=variables, capture_output=True,
                          text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def readme_commands(heading):
    section = (ROOT / "README.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    # The stage has run ./dev already, as the user who owns the checkout.
    return re.sub(r"(?m)^\./dev image.*", "", "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)))


def test_the_readmes_offline_commands_run(binary):
    assert "may be reached by" in shell(readme_commands("Test policy offline"), binary)


def test_the_dockerfile_makes_the_same_image():
    config = json.loads(run("skopeo", "inspect", "--config", ARCHIVE))["config"]
    recipe = (ROOT / "manifests" / "image" / "Dockerfile").read_text()
    assert config["User"] == "65532:65532"
    for line in [f"USER {config['User']}", f"ENTRYPOINT {json.dumps(config['Entrypoint'])}", f"ENV {config['Env'][0]}"]:
        assert line in recipe.splitlines()


def test_from_the_readme_to_a_team_that_denies_by_default(release, cluster, binary):
    told = shell(readme_commands("Run it"), binary)
    assert GOT_A_SANDBOX.search(told)
    assert "ok    network" in told and "ok    storage" in told and "FAULT" not in told
    release.await_rollout()
    assert len(release.metrics()) == 2
    eventually("the doctor's pods to go", lambda: "doctor" not in cluster.kubectl("get", "pods,netpol", "-n", TEAM))

    scraped = release.metrics()
    assert "".join(scraped).count('sandboxclaim_claims{namespace="my-agents",phase="Bound",runtime="my-agent"} 1') == 1
    run("promtool", "check", "metrics", stdin=max(scraped, key=len))
    run("promtool", "check", "rules", CHART / "alerts.yaml")
    exported = set(re.findall(r"^# TYPE (\w+)", "".join(scraped), re.MULTILINE))
    assert set(re.findall(r"sandboxclaim_\w+", (CHART / "alerts.yaml").read_text())) < exported
    assert all(name in (ROOT / "docs" / "operations.md").read_text() for name in exported)

    for name, spec in ("deny", {"policyTypes": ["Ingress", "Egress"]}), ("dns", DNS):
        cluster.apply(manifest("NetworkPolicy", name, spec, metadata={"name": name, "namespace": TEAM}))
    eventually("the claim to fail", lambda: "PolicyWidened" in cluster.kubectl("get", "sbclaim", "-n", TEAM))
    [fix] = re.findall(r"NetworkPolicy my-agents/dns opens sandboxes.*\n +fix: (.*)",
                       release.command("doctor", "-n", TEAM, "--no-pods", status=1))
    shell(fix, binary)
    cluster.kubectl("delete", "job", "-n", TEAM, "my-agent")
    again = [line for line in readme_commands("Run it").splitlines() if "kubectl" in line]
    assert GOT_A_SANDBOX.search(shell("\n".join(again), binary))

    release.expect_denials()
    release.helm("uninstall", "sandboxclaim")
    assert finds_no(cluster, "sandboxclaims", "-n", TEAM)
    eventually("the rest to go", lambda: finds_no(cluster, "deployments,services", "-n", TEAM))
    eventually("the drain to go with the install", lambda: finds_no(
        cluster, "leases", "-n", SYSTEM_NAMESPACE, "--field-selector", "metadata.name=sandboxclaim-drain"))
    cluster.kubectl("delete", "--wait=false", "-f", ROOT / "manifests" / "samples")
