"""How long admission pauses when the leader goes: from the signal until the other replica has admitted a claim."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from kube import API_VERSION, Daemon, Http
from rig import NAMESPACE, Figures, Load, Rig, Round, Scenario, timed

CLAIMS = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}/sandboxclaims"
LIMITS = {"SIGTERM": 2, "SIGKILL": 20}


def measure(rig: Rig) -> Figures:
    token = rig.add_agent([{"name": "cold"}])

    def acquire(daemon: Daemon, session: str) -> None:
        request = {"agentRuntime": "agent", "sessionId": session, "handle": "cold/default"}
        Http(daemon.url, token).call("POST", "/v1/sandboxes/acquire", request)

    def start() -> Daemon:
        return Daemon(rig.binary, rig.kubeconfig, rig.folder / "daemon.log")

    daemons = [start()]
    figures: Figures = {"claims": rig.claims}
    try:
        timed(Load(rig.claims, 32), lambda number: acquire(daemons[0], f"session-{number}"))
        for name in LIMITS:
            daemons.append(start())
            version = rig.cluster.api.call("GET", f"{CLAIMS}?limit=1")["metadata"]["resourceVersion"]
            began = time.perf_counter()
            daemons[-2].process.send_signal(signal.Signals[name])
            daemons[-2].process.wait()
            with ThreadPoolExecutor(1) as caller:
                asked = caller.submit(acquire, daemons[-1], name)
                next(event for event in rig.cluster.api.stream(f"{CLAIMS}?watch=true&resourceVersion={version}")
                     if event["object"]["spec"]["sessionID"] == name and "status" in event["object"])
                figures[name] = time.perf_counter() - began
                asked.result()
    finally:
        for daemon in daemons:
            daemon.stop()
    return figures


def targets(rounds: list[Round]) -> dict[str, bool]:
    return {f"under {limit} s after {name}": all(each["daemon"][name] < limit for each in rounds)
            for name, limit in LIMITS.items()}


SCENARIO = Scenario({"daemon": measure}, {
    "claims": ("claims that exist", 0),
    **{name: (f"admitting after {name}, s", 2) for name in LIMITS},
}, targets)
