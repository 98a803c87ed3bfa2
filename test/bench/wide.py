"""Many claims, in one runtime or spread out: what each costs, a restart, and the calls on those that exist."""

import statistics
import time
from collections.abc import Callable
from functools import partial

from acquires import session
from kube import API_VERSION, Daemon, Failure, Http, Json
from rig import Figures, Load, Rig, Round, Scenario, agent_objects, peak_mebibytes, timed

# What the daemon lists at its start, but for its Lease and its records.
LISTS = [f"{api}/{plural}" for api, plurals in {
    f"/apis/{API_VERSION}": "sandboxclaims sandboxclasses clustersandboxclasses agentruntimes toolregistries "
                            "workspaces versionrequests",
    "/api/v1": "pods services persistentvolumeclaims",
    "/apis/admissionregistration.k8s.io/v1": "validatingadmissionpolicies validatingadmissionpolicybindings",
    "/apis/apps/v1": "deployments",
    "/apis/networking.k8s.io/v1": "networkpolicies",
}.items() for plural in plurals.split()]


class Agents:
    """Claim `number` is in the namespace that its remainder gives."""

    def __init__(self, rig: Rig, namespaces: int) -> None:
        names = [f"team-{number}" for number in range(namespaces)]
        rig.cluster.apply(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in names))
        rig.cluster.apply(*(each for name in names
                            for each in agent_objects(name, [{"name": "tool"}], rig.claims, {"workload": "Pod"})))
        self._tokens = [rig.token(name) for name in names]
        self._clients: dict[str, Http] = {}

    def call(self, daemon: Daemon, number: int, route: str, **body: str) -> Json:
        api = self._clients.setdefault(daemon.url, Http(daemon.url))
        caller = api.with_headers({"Authorization": f"Bearer {self._tokens[number % len(self._tokens)]}"})
        reply: Json = caller.call("POST", f"/v1/sandboxes/{route}", {"agentRuntime": "agent", **body})
        return reply

    def acquire(self, daemon: Daemon, number: int) -> Json:
        return self.call(daemon, number, "acquire", sessionId=session(number), handle="tool/default")


def measure(namespaces: int, rig: Rig) -> Figures:
    agents = Agents(rig, namespaces)
    names: dict[int, str] = {}
    # Connections, buffers and what each namespace costs come with the first part.
    first_part = max(rig.claims // 2, namespaces if namespaces < rig.claims else 0)
    began = time.perf_counter()
    with rig.daemon() as daemon:
        empty_start = time.perf_counter() - began

        def fill(first: int, count: int) -> Figures:
            return rig.metered_process(daemon.process.pid, lambda: timed(
                Load(count, min(32, count)),
                lambda number: names.update({first + number: agents.acquire(daemon, first + number)["name"]})))

        earlier, figures = fill(0, first_part), fill(first_part, rig.claims - first_part)
    figures |= {"claims": len(names), "start_s": empty_start, "first_cpu_ms": earlier["cpu_ms"],
                "kib": 1024 * (figures["peak_mib"] - earlier["peak_mib"]) / figures["claims"]}

    began = time.perf_counter()
    for path in LISTS:
        if rig.cluster.api.request("GET", path).status != 200:
            raise Failure(f"{path} cannot be listed")
    listed = time.perf_counter()
    with rig.daemon() as leader:
        figures |= {"lists_s": listed - began, "restart_s": time.perf_counter() - listed,
                    "restart_mib": peak_mebibytes(leader.process.pid)}
        with rig.daemon() as follower:
            calls = {
                "acquire": lambda number: agents.acquire(leader, number),
                "follower": lambda number: agents.acquire(follower, number),
                "touch": lambda number: agents.call(leader, number, f"{names[number]}/touch"),
                "release": lambda number: agents.call(leader, number, "release", sessionId=session(number)),
            }
            few = Load(min(200, len(names)), 1)
            # The first may record a use that is due.
            timed(few, calls["acquire"])
            writes = rig.requests().writes
            figures["acquire"] = timed(few, calls.pop("acquire"))["p50_ms"]
            figures["acquire_writes"] = rig.requests().writes - writes
            return figures | {name: timed(few, call)["p50_ms"] for name, call in calls.items()}


def targets(rounds: list[Round]) -> dict[str, bool]:
    def median(figure: Callable[[Figures], float]) -> float:
        """Of the worse side."""
        return max(statistics.median(figure(each[side]) for each in rounds) for side in rounds[0])

    return {"at most 6 KiB for each sandbox": median(lambda side: side["kib"]) <= 6,
            "CPU for each within 1.25x of the first part's":
                median(lambda side: side["cpu_ms"] / side["first_cpu_ms"]) <= 1.25,
            # The daemon is asked whether it is ready every 0.02 s.
            "a restart within 1.25x of its lists":
                median(lambda side: (side["restart_s"] - 0.02) / side["lists_s"]) <= 1.25}


SCENARIO = Scenario({"one runtime": partial(measure, 1), "200 namespaces": partial(measure, 200)}, {
    "claims": ("claims", 0),
    "rate": ("claims a second", 1),
    "first_cpu_ms": ("CPU a claim, first part, ms", 1),
    "cpu_ms": ("  second part", 1),
    "peak_mib": ("peak memory, MiB", 1),
    "kib": ("each further sandbox, KiB", 1),
    "start_s": ("start with no claims, s", 2),
    "restart_s": ("restart until ready, s", 2),
    "lists_s": ("their lists by hand, s", 2),
    "restart_mib": ("peak memory at restart, MiB", 1),
    "acquire": ("acquire again, p50 ms", 1),
    "acquire_writes": ("  writes and token reviews", 0),
    "follower": ("the same at a follower", 1),
    "touch": ("touch, p50 ms", 1),
    "release": ("release, p50 ms", 1),
}, targets)
