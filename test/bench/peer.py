"""kubernetes-sigs/agent-sandbox under the same load, with each set of flags that is its best at something."""

import subprocess
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from kube import BUSYBOX, PEER_FLAGS, SYSTEM_NAMESPACE, Cluster, Failure, Json
from rig import CONTAINER_LIMITS, NAMESPACE, NEW_CRD_SECONDS, Figures, Load, Rig, await_slowly, timed

# The one that has these flags and kinds.
COMMIT = "2fd412d5"
PREFIX = "peer, "
API_VERSION = "extensions.agents.x-k8s.io/v1beta1"
OBJECTS = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}"
QUIET = "--api-connections=4 --separate-watch-connection --cache-label-selectors --disable-claim-events " \
    "--disable-claim-observability-annotations --zap-log-level=error"
FLAGS = {
    "defaults": "",
    "recommended": f"{QUIET} --sandbox-concurrent-workers=200 --sandbox-claim-concurrent-workers=150 "
                   "--sandbox-warm-pool-concurrent-workers=2 --sandbox-warm-pool-max-refill-rate=100",
    "lean": f"{QUIET} --sandbox-concurrent-workers=8 --sandbox-claim-concurrent-workers=32 "
            "--sandbox-warm-pool-replenish-delay=20s",
}
STALLED = "the peer left a claim unready"


def resource(kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec}


def install(rig: Rig, crds: Path, spares: int) -> None:
    """The controller runs as the chart's ServiceAccount, whose requests are metered, and its caller as another."""
    rig.cluster.kubectl("create", "-f", crds)
    rig.cluster.kubectl("wait", "--for", "condition=Established", "-f", crds)
    rig.cluster.kubectl("create", "serviceaccount", "-n", NAMESPACE, "caller")
    rig.cluster.kubectl("create", "clusterrolebinding", "peer", "--clusterrole=cluster-admin",
                        f"--serviceaccount={SYSTEM_NAMESPACE}:sandboxclaim", f"--serviceaccount={NAMESPACE}:caller")
    time.sleep(NEW_CRD_SECONDS)
    container = {"name": "sandbox", "image": BUSYBOX, "ports": [{"name": "http", "containerPort": 8080}],
                 "resources": CONTAINER_LIMITS}
    rig.cluster.apply(
        resource("SandboxTemplate", "bench", {"podTemplate": {"spec": {"containers": [container]}}}),
        resource("SandboxWarmPool", "bench", {"replicas": spares, "sandboxTemplateRef": {"name": "bench"}}))


def measure(binary: Path, crds: Path, load: Load, flags: str, rig: Rig) -> Figures:
    install(rig, crds, load.spares)
    api = Cluster(rig.cluster.write_kubeconfig(rig.folder / "caller", NAMESPACE, "caller")).api
    ready = {f"claim-{number}": threading.Event() for number in range(load.asks)}

    def watch() -> None:
        # The API server ends a watch that falls behind. The next begins with every claim as it is.
        while True:
            for event in api.stream(f"{OBJECTS}/sandboxclaims?watch=true"):
                if event["type"] == "ERROR":
                    break
                conditions = event["object"].get("status", {}).get("conditions", [])
                if any((each["type"], each["status"]) == ("Ready", "True") for each in conditions):
                    ready[event["object"]["metadata"]["name"]].set()

    def ask(number: int) -> None:
        name = f"claim-{number}"
        api.call("POST", f"{OBJECTS}/sandboxclaims", resource("SandboxClaim", name, {"warmPoolRef": {"name": "bench"}}))
        if not ready[name].wait(120):
            raise Failure(f"{STALLED}: {name}")

    def await_pool() -> None:
        def is_full() -> bool:
            status = api.call("GET", f"{OBJECTS}/sandboxwarmpools/bench").get("status")
            return status is not None and bool(status.get("readyReplicas", 0) == load.spares)

        await_slowly("the peer's pool to fill", is_full)

    def work() -> Figures:
        figures = timed(load, ask, lambda: api.call("GET", "/version"))
        await_pool()
        return figures

    command = [str(binary), f"--kubeconfig={rig.kubeconfig}", *PEER_FLAGS.split(), *flags.split()]
    with (rig.folder / "peer.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            # The first request for a new kind starts its cache, and watches are refused until that is ready.
            api.call("GET", f"{OBJECTS}/sandboxclaims")
            await_pool()
            threading.Thread(target=watch, daemon=True).start()
            return rig.metered_process(process.pid, work)
        finally:
            process.kill()


def sides(binary: Path, crds: Path, load: Load) -> dict[str, Callable[[Rig], Figures]]:
    return {PREFIX + name: partial(measure, binary, crds, load, flags) for name, flags in FLAGS.items()}
