"""`audit` and then `step run` of a trivial command, beside the kubectl calls that a script would make for them."""

import json
import statistics
import time
from pathlib import Path

from audit import SANDBOX, start_workspace
from kube import run
from rig import NAMESPACE, Figures, Rig, Round, Scenario
from step_image import load_image

RUNS = 21
TIMES_FASTER = 2
Command = list[str | Path]


def measure(rig: Rig) -> Figures:
    start_workspace(rig, "--set", f"workspace.container.image={load_image(rig.binary)}")
    policy = rig.folder / "policy.json"
    policy.write_text(json.dumps({"workflows": {"bench": {"agents": {
        "trivial": {"namespace": NAMESPACE, "sandbox": SANDBOX, "command": ["true"]}}}}}))
    rig.cluster.kubectl("create", "serviceaccount", "-n", NAMESPACE, "worker")
    rig.cluster.kubectl("apply", "-f", "-",
                        stdin=run(rig.binary, "step", "rbac", "--policy", policy, "--worker", f"{NAMESPACE}/worker"))
    worker: Command = ["--kubeconfig", rig.cluster.write_kubeconfig(rig.folder / "worker", NAMESPACE, "worker")]
    kubectl: Command = ["kubectl", *worker, "--cache-dir", rig.folder / "kubectl"]
    # One call cannot both get by name and list.
    reads: list[Command] = [[*kubectl, "get", "-o", "json", f"sandboxes.agents.x-k8s.io/{SANDBOX}", f"pod/{SANDBOX}"],
                            [*kubectl, "get", "-o", "json", "networkpolicies"]]
    recheck: Command = [*kubectl, "get", "-o", "json", f"pod/{SANDBOX}"]
    taken: dict[str, list[float]] = {}
    for number in range(1 + RUNS):
        calls: dict[str, list[Command]] = {
            "audit": [[rig.binary, "audit", *worker, SANDBOX]],
            "step": [[rig.binary, "step", "run", *worker, "--policy", policy, "--run", str(number), "trivial",
                      "--receipts", rig.folder / "receipts"]],
            "reads": reads,
            "exec": [[*kubectl, "exec", "-i", SANDBOX, "--", "true"]],
            "recheck": [recheck]}
        for name, commands in calls.items():
            began = time.perf_counter()
            for command in commands:
                run(*command, stdin="{}")
            taken.setdefault(name, []).append(1000 * (time.perf_counter() - began))
    # The first turn fills kubectl's cache of the API's kinds.
    each = {name: statistics.median(times[1:]) for name, times in taken.items()}
    ours = each["audit"] + each["step"]
    same = 2 * each["reads"] + each["exec"] + each["recheck"]
    return {**each, "ours": ours, "same": same, "times": same / ours, "least": (each["reads"] + each["exec"]) / ours}


def targets(rounds: list[Round]) -> dict[str, bool]:
    return {f"audit and step run are {TIMES_FASTER}x faster than the same calls by kubectl":
            statistics.median(each["step"]["times"] for each in rounds) >= TIMES_FASTER}


SCENARIO = Scenario({"step": measure}, {
    "audit": ("audit, ms", 0),
    "step": ("step run, ms", 0),
    "ours": ("both, ms", 0),
    "reads": ("kubectl: an audit's gets, ms", 0),
    "exec": ("kubectl: exec, ms", 0),
    "recheck": ("kubectl: get the pod, ms", 0),
    "same": ("kubectl: the same calls, ms", 0),
    "times": ("times faster", 2),
    "least": ("  than one audit and the exec", 2),
}, targets, real_pods=True)
