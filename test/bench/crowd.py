"""What others cost: a queue of callers behind a low ceiling, a second replica, and pods that are not sandboxes."""

import acquires
from kube import BUSYBOX, Http
from rig import NAMESPACE, Figures, Load, Rig, Round, Scenario, agent_objects, cpu_seconds, peak_mebibytes, timed

CEILING = 32


def drain(rig: Rig) -> Figures:
    """All ask at once, and each gives its sandbox back as soon as it has it."""
    rig.cluster.apply(*agent_objects(NAMESPACE, [{"name": "tool"}], CEILING, {"workload": "Pod"}))
    with rig.daemon() as daemon:
        api = Http(daemon.url, rig.token(NAMESPACE))

        def converse(number: int) -> None:
            session = {"agentRuntime": "agent", "sessionId": acquires.session(number)}
            api.call("POST", "/v1/sandboxes/acquire", {**session, "handle": "tool/default"})
            api.call("POST", "/v1/sandboxes/release", {**session, "immediate": True})

        return rig.metered_process(daemon.process.pid, lambda: timed(
            Load(rig.claims, rig.claims), converse, lambda: api.request("GET", "/")))


def warm_at_follower(rig: Rig) -> Figures:
    figures, _ = acquires.measure(rig, Load(asks=100, in_flight=1, spares=150, pause_seconds=0.1), "Pod", True)
    return {figure: figures[figure] for figure in ["claims", "writes", "p50_ms", "p99_ms"]}


def unrelated_pods(rig: Rig) -> Figures:
    pod = {"metadata": {"generateName": "other-"}, "spec": {"containers": [{"name": "other", "image": BUSYBOX}]}}
    load = Load(10 * rig.claims, 8)
    with rig.daemon() as daemon:
        pid = daemon.process.pid
        seconds, mebibytes = cpu_seconds(pid), peak_mebibytes(pid)
        timed(load, lambda _: rig.cluster.api.call("POST", f"/api/v1/namespaces/{NAMESPACE}/pods", pod))
        return {"pods": load.asks, "cpu_ms": 1000 * (cpu_seconds(pid) - seconds) / load.asks,
                "peak_mib": peak_mebibytes(pid), "growth_mib": peak_mebibytes(pid) - mebibytes}


def targets(rounds: list[Round]) -> dict[str, bool]:
    unrelated = [each["unrelated pods"] for each in rounds]
    return {"unrelated pods take under 0.5 MiB": all(each["growth_mib"] < 0.5 for each in unrelated),
            "and under 0.05 ms of CPU each": all(each["cpu_ms"] < 0.05 for each in unrelated)}


SCENARIO = Scenario({"a queue draining": drain, "at a follower": warm_at_follower, "unrelated pods": unrelated_pods}, {
    **{figure: acquires.ROWS[figure] for figure in ["claims", "rate", "p50_ms", "p99_ms", "writes"]},
    "pods": ("pods made", 0),
    "cpu_ms": ("CPU for each, ms", 2),
    "peak_mib": ("peak memory, MiB", 1),
    "growth_mib": ("  more than before them", 1),
}, targets)
