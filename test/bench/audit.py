"""How the time of `audit` grows with the number of NetworkPolicies, live and on files."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from kube import ROOT, Failure, Json, as_list, run, wait_for
from offline import GROWTH_LIMIT, seconds_of
from rig import NAMESPACE, Figures, Rig, Round, Scenario

sys.path.append(str(ROOT / "test" / "cluster"))

from stand_in import CRD, StandInController  # type: ignore[import-not-found]  # noqa: E402

COUNTS = [10, 100, 1_000]
# On files, ten times more again, where the time to start hides nothing.
SERIES = {"live": COUNTS, "files": [*COUNTS, 10_000]}
RUNS = 11
SANDBOX = "coder"
POLICIES = f"/apis/networking.k8s.io/v1/namespaces/{NAMESPACE}/networkpolicies"
KUBECTL = ["kubectl", "get", "-n", NAMESPACE, "sandboxes,pods,networkpolicies", "-o", "json"]


def policy(number: int) -> Json:
    """Each selects the pod, so none is passed over. Every odd one is a finding."""
    gateway = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "inference"}},
               "podSelector": {"matchLabels": {"app": f"gateway-{number}"}}}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy",
            "metadata": {"name": f"policy-{number}", "namespace": NAMESPACE},
            "spec": {"podSelector": {}, "policyTypes": ["Egress"],
                     "egress": [{"to": [gateway], "ports": [{"port": 8080 + number % 2}]}]}}


def start_workspace(rig: Rig, *flags: str) -> list[Json]:
    """Our stand-in for agent-sandbox makes the pod, and is gone before the clock starts."""
    rendered: list[Json] = json.loads(run(
        rig.binary, "workspace", "render", "--profile", "step", "-o", "json", *flags,
        "--set", f"namespace.name={NAMESPACE},sandbox.id={SANDBOX},workspace.pvc.enabled=false"))["items"]
    rig.cluster.apply(CRD)
    rig.cluster.kubectl("wait", "--for", "condition=Established", "-f", "-", stdin=json.dumps(CRD))
    rig.cluster.apply(*rendered)
    controller = StandInController(rig.cluster)
    try:
        wait_for("the workspace's pod", lambda: rig.cluster.kubectl(
            "get", "pods", "-n", NAMESPACE, "--field-selector=status.phase=Running", "-o", "name"))
    finally:
        controller.stop()
    return rendered


def audit_ms(rig: Rig, findings: int, *flags: str | Path) -> float:
    def once() -> float:
        began = time.perf_counter()
        done = subprocess.run([rig.binary, "audit", "-n", NAMESPACE, SANDBOX, "-o", "json", *flags],
                              capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if not done.stdout or len(json.loads(done.stdout)["findings"]) != findings:
            raise Failure(f"audit should have had {findings} findings: {done.stderr}")
        return seconds

    return 1000 * statistics.median(once() for _ in range(RUNS))


def measure(rig: Rig) -> Figures:
    rendered = start_workspace(rig)
    own = sum(each["kind"] == "NetworkPolicy" for each in rendered)
    figures: Figures = {}
    created = own
    for count in SERIES["files"]:
        findings = (count - own) // 2
        saved = rig.folder / "workspace.json"
        saved.write_text(as_list([*rendered, *map(policy, range(own, count))]))
        figures[f"files {count}"] = audit_ms(rig, findings, "-f", saved)
        if count not in COUNTS:
            continue
        for number in range(created, count):
            rig.cluster.api.call("POST", POLICIES, policy(number))
        created = count
        figures[f"live {count}"] = audit_ms(rig, findings, "--kubeconfig", rig.cluster.kubeconfig)
        figures[f"kubectl {count}"] = 1000 * statistics.median(seconds_of(*KUBECTL) for _ in range(3))
    return figures


def targets(rounds: list[Round]) -> dict[str, bool]:
    def median(figure: str) -> float:
        return statistics.median(each["audit"][figure] for each in rounds)

    return {f"audit, {source}, takes linear time from {counts[0]} to {counts[-1]:,} policies":
            all(median(f"{source} {many}") < GROWTH_LIMIT * median(f"{source} {few}")
                for few, many in zip(counts, counts[1:]))
            for source, counts in SERIES.items()}


SCENARIO = Scenario({"audit": measure}, {
    f"{source} {count}": (f"{source}: {count:,} policies, ms", 0)
    for source, counts in {**SERIES, "kubectl": COUNTS}.items() for count in counts}, targets)
