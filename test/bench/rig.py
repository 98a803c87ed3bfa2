"""One side of a scenario on a fresh control plane: the install, the load, and the meters."""

import math
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kube import (API_VERSION, AUDIENCE, BUSYBOX, CHART, ROOT, SYSTEM_NAMESPACE, Cluster, Daemon, Failure, Json, run,
                  wait_for)

type Figures = dict[str, float]
# The figures of each side.
type Round = dict[str, Figures]

NAMESPACE = "bench"
VERBS = {"lists": ["list"], "writes": ["create", "update", "patch", "delete", "deletecollection"]}
GROUPS = ["", "apps", "networking.k8s.io", "authentication.k8s.io", "admissionregistration.k8s.io",
          "events.k8s.io", "agents.x-k8s.io", "extensions.agents.x-k8s.io", API_VERSION.split("/")[0]]
CONTAINER_LIMITS = {"limits": {"cpu": "100m", "memory": "64Mi"}}
# Longer than any period on which the daemon looks at its claims again.
IDLE_SECONDS = 12
# The API server delays creates of a kind for this long after its CRD is established.
NEW_CRD_SECONDS = 5


def flow_schema(name: str, verbs: list[str]) -> Json:
    """Makes the API server count the account's requests with these verbs, Leases apart, at their usual priority."""
    return {
        "apiVersion": "flowcontrol.apiserver.k8s.io/v1",
        "kind": "FlowSchema",
        "metadata": {"name": f"bench-{name}"},
        "spec": {
            "priorityLevelConfiguration": {"name": "workload-low"},
            "matchingPrecedence": 8000,
            "distinguisherMethod": {"type": "ByUser"},
            "rules": [{
                "subjects": [{"kind": "ServiceAccount",
                              "serviceAccount": {"name": "sandboxclaim", "namespace": SYSTEM_NAMESPACE}}],
                "resourceRules": [{"verbs": verbs, "apiGroups": GROUPS, "resources": ["*"], "namespaces": ["*"],
                                   "clusterScope": True}],
            }],
        },
    }


@dataclass(frozen=True)
class Requests:
    """The API server's own counts. All but the last are of the chart's ServiceAccount."""

    lists: float
    writes: float
    cluster_writes: float


@dataclass(frozen=True)
class Load:
    asks: int
    in_flight: int
    spares: int = 0
    pause_seconds: float = 0


@dataclass(frozen=True)
class Goal:
    """How many times better than the peer's best one figure of one side must be."""

    side: str
    figure: str
    times: float
    # The best of these sides shows how good the figure can be.
    floors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scenario:
    # They run in this order, each on a control plane of its own.
    sides: dict[str, Callable[[Rig], Figures]]
    # figure: (title, decimals)
    rows: dict[str, tuple[str, int]]
    targets: Callable[[list[Round]], dict[str, bool]]
    # Adds the figures that take two sides.
    compare: Callable[[Round], None] = lambda _: None
    # What the peer is put through, given the number of claims.
    load: Callable[[int], Load] | None = None
    goals: list[Goal] = field(default_factory=list)
    # Takes root, so it runs only when named.
    real_pods: bool = False
    # In place of `sides`: takes the binary and a folder.
    without_cluster: Callable[[Path, Path], Figures] | None = None


def resource(kind: str, name: str, spec: Json, namespace: str = NAMESPACE) -> Json:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def agent_objects(namespace: str, sandboxes: list[Json], ceiling: int, class_fields: Json) -> list[Json]:
    """One runtime whose sandboxes share a class."""
    own = partial(resource, namespace=namespace)
    return [
        own("SandboxClass", "bench", {"image": BUSYBOX, "ports": [{"name": "http", "port": 8080}],
                                      "resources": CONTAINER_LIMITS, **class_fields}),
        own("ToolRegistry", "tools", {"sandboxes": [{"class": {"name": "bench"}, **one} for one in sandboxes]}),
        own("AgentRuntime", "agent", {"toolRegistryRef": {"name": "tools"},
                                      "sandbox": {"enabled": True, "maxConcurrent": ceiling}}),
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "agent-facade", "namespace": namespace}}]


class Rig:
    def __init__(self, binary: Path, claims: int, folder: Path) -> None:
        self.binary = binary
        self.claims = claims
        # Both sides of a round see this folder, so one can leave a file for the other.
        self.folder = folder
        self.cluster = Cluster()
        run("helm", "install", "sandboxclaim", CHART, "-n", SYSTEM_NAMESPACE, "--create-namespace", "--set=replicas=0")
        self.cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
                           *(flow_schema(name, verbs) for name, verbs in VERBS.items()))
        # An administrator's requests would skip the API server's queues.
        self.kubeconfig = self.cluster.write_kubeconfig(folder / "kubeconfig")

    @contextmanager
    def node(self, is_real: bool) -> Iterator[None]:
        if is_real:
            time.sleep(NEW_CRD_SECONDS)
            yield
            return
        with subprocess.Popen([sys.executable, ROOT / "scripts" / "simulated_node.py"]) as process:
            try:
                wait_for("the simulated node", lambda: self.cluster.kubectl("get", "nodes", "-o", "name"))
                time.sleep(NEW_CRD_SECONDS)
                yield
            finally:
                process.terminate()

    def add_agent(self, sandboxes: list[Json], **class_fields: object) -> str:
        """Returns its token."""
        self.cluster.apply(*agent_objects(NAMESPACE, sandboxes, max(2 * self.claims, 1000), class_fields))
        return self.token(NAMESPACE)

    def token(self, namespace: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/agent-facade/token"
        return str(self.cluster.api.call("POST", path, {"spec": {"audiences": [AUDIENCE]}})["status"]["token"])

    def requests(self) -> Requests:
        metrics = self.cluster.api.request("GET", "/metrics").text

        def total(series: str) -> float:
            return sum(map(float, re.findall(rf"^{series}.*}} (\S+)$", metrics, re.MULTILINE)))

        dispatched = 'apiserver_flowcontrol_dispatched_requests_total{flow_schema="bench-%s"'
        written = 'apiserver_request_total{(?!.*resource="leases").*verb="(?:POST|PUT|PATCH|APPLY|DELETE)"'
        return Requests(total(dispatched % "lists"), total(dispatched % "writes"), total(written))

    def metered(self, work: Callable[[], Figures], idle_seconds: float = 0) -> Figures:
        """Adds the requests that `work` caused, and those of a quiet time after it."""
        before = self.requests()
        figures = work()
        finished = self.requests()
        time.sleep(idle_seconds)
        after = self.requests()
        if finished.writes == before.writes:
            raise Failure("the API server counted no write for the chart's ServiceAccount, so the meter is broken")
        return {
            **figures,
            "writes": (finished.writes - before.writes) / figures["claims"],
            "cluster_writes": (after.cluster_writes - before.cluster_writes) / figures["claims"],
            "lists": after.lists - before.lists,
            **({"idle_writes": after.writes - finished.writes} if idle_seconds else {}),
        }

    def metered_process(self, pid: int, work: Callable[[], Figures], idle_seconds: float = 0) -> Figures:
        """Adds what a controller used for `work`."""
        if self.requests().lists == 0:
            raise Failure("the API server counted none of the first LISTs, so the meter is broken")

        def with_cpu() -> Figures:
            before = cpu_seconds(pid)
            figures = work()
            return {**figures, "cpu_ms": 1000 * (cpu_seconds(pid) - before) / figures["claims"]}

        return {**self.metered(with_cpu, idle_seconds), "peak_mib": peak_mebibytes(pid)}

    @contextmanager
    def daemon(self) -> Iterator[Daemon]:
        """With default flags. It is asked often whether it is ready, since its start is timed."""
        daemon = Daemon(self.binary, self.kubeconfig, self.folder / "daemon.log", pause=0.02)
        try:
            yield daemon
        finally:
            status = daemon.stop()
        if status != 0:
            raise Failure(f"the daemon exited with {status}:\n{daemon.log.read_text()[-4000:]}")


def timed(load: Load, ask: Callable[[int], object], connect: Callable[[], object] = lambda: None) -> Figures:
    """Calls `ask` once for each claim, and times it as its caller would. Each caller has connected before."""
    def one(number: int) -> float:
        time.sleep(load.pause_seconds)
        start = time.perf_counter()
        ask(number)
        return time.perf_counter() - start

    all_connected = threading.Barrier(load.in_flight)
    with ThreadPoolExecutor(load.in_flight) as callers:
        list(callers.map(lambda _: (connect(), all_connected.wait(120)), range(load.in_flight)))
        start = time.perf_counter()
        latencies = sorted(callers.map(one, range(load.asks)))
        elapsed = time.perf_counter() - start
    percentiles = {f"p{rank}_ms": 1000 * latencies[math.ceil(rank * load.asks / 100) - 1] for rank in (50, 99)}
    return {"claims": load.asks, **({} if load.pause_seconds else {"rate": load.asks / elapsed}), **percentiles}


def await_slowly(what: str, probe: Callable[[], object]) -> None:
    """Seldom enough not to be part of the load."""
    def paused() -> object:
        time.sleep(0.5)
        return probe()

    wait_for(what, paused, 1800)


def cpu_seconds(pid: int) -> float:
    """Of all threads. A process's CPU clock is named by its id, as clock_getcpuclockid(3) does it."""
    return time.clock_gettime((~pid << 3) | 2)


def peak_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
