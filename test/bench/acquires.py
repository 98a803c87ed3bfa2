"""The daemon's side of the scenarios that the peer runs too."""

from contextlib import nullcontext

from kube import API_VERSION, Failure, Http, Json
from rig import IDLE_SECONDS, NAMESPACE, Figures, Goal, Load, Rig, await_slowly, timed

ROWS = {
    "claims": ("claims", 0),
    "rate": ("claims a second", 1),
    "share": ("rate, % of the floor", 0),
    "p50_ms": ("latency p50, ms", 1),
    "p99_ms": ("latency p99, ms", 1),
    "writes": ("own API writes a claim", 1),
    "cluster_writes": ("all API writes a claim", 1),
    "cpu_ms": ("CPU a claim, ms", 1),
    "peak_mib": ("peak memory, MiB", 1),
    "lists": ("LISTs after start", 0),
    "idle_writes": (f"writes in {IDLE_SECONDS} s idle", 0),
}
CLASS = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}/sandboxclasses/bench"
# The class's status lags, and a claim that has not adopted its spare has work to come.
UNCLAIMED = f"/api/v1/namespaces/{NAMESPACE}/services?labelSelector=!omnia.altairalabs.ai/sandbox-session"


def session(number: int) -> str:
    return f"session-{number}"


def measure(rig: Rig, load: Load, workload: str, at_follower: bool = False) -> tuple[Figures, Json]:
    """Also returns the first reply. Writes and CPU count until the pool is full again."""
    token = rig.add_agent([{"name": "tool"}], workload=workload, warm={"spares": load.spares})
    replies: dict[int, Json] = {}

    def await_pool() -> None:
        def is_full() -> bool:
            status = rig.cluster.api.call("GET", CLASS).get("status", {})
            ready: int = status.get("readySpares", 0)
            return ready == load.spares == len(rig.cluster.api.call("GET", UNCLAIMED)["items"])

        if load.spares:
            await_slowly("the pool to fill", is_full)

    with rig.daemon() as daemon, rig.daemon() if at_follower else nullcontext(daemon) as asked:
        api = Http(asked.url, token)

        def acquire(number: int) -> None:
            request = {"agentRuntime": "agent", "sessionId": session(number), "handle": "tool/default"}
            replies[number] = api.call("POST", "/v1/sandboxes/acquire", request)

        def work() -> Figures:
            figures = timed(load, acquire, lambda: api.request("GET", "/"))
            await_pool()
            return figures

        await_pool()
        figures = rig.metered_process(daemon.process.pid, work, IDLE_SECONDS)
    if len({reply["addresses"]["http"] for reply in replies.values()}) != load.asks:
        raise Failure("some sessions were given the same address")
    return figures, replies[0]


def quietness(ours: list[Figures]) -> dict[str, bool]:
    return {"no LIST once the watches run": all(each["lists"] == 0 for each in ours),
            "no write while idle": all(each["idle_writes"] == 0 for each in ours)}


def thrift(side: str) -> list[Goal]:
    return [Goal(side, "cpu_ms", 4), Goal(side, "peak_mib", 3)]
