"""A full pool of bare pods, asked for one at a time or all at once."""

from collections.abc import Callable

import acquires
from kube import API_VERSION, Cluster, Http, Json
from rig import NAMESPACE, Figures, Goal, Load, Rig, Round, Scenario, resource, timed

CLAIMS = f"/apis/{API_VERSION}/namespaces/{NAMESPACE}/sandboxclaims"


def create_claim(api: Http, number: int) -> Json:
    spec = {"agentRuntimeRef": {"name": "agent"}, "classRef": {"name": "bench"}, "handle": "tool/default",
            "sessionID": acquires.session(number)}
    claim: Json = api.call("POST", CLAIMS, resource("SandboxClaim", f"floor-{number}", spec))
    return claim


def bind_claim(api: Http, claim: Json) -> None:
    now = "2030-01-01T00:00:00Z"
    status = {"phase": "Bound", "lastUsedAt": now, "addresses": {"http": "10.96.0.1:8080"}, "conditions": [
        {"type": "Ready", "status": "True", "reason": "SandboxReady", "message": "", "lastTransitionTime": now}]}
    api.call("PUT", f"{CLAIMS}/{claim['metadata']['name']}/status", {**claim, "status": status})


def floor(rig: Rig, load: Load) -> Figures:
    """The caller creates a claim, and writes that it is bound."""
    api = Cluster(rig.kubeconfig).api
    return rig.metered(lambda: timed(load, lambda number: bind_claim(api, create_claim(api, number)),
                                     lambda: api.call("GET", "/version")))


def compare(sides: Round) -> None:
    if "rate" in sides["floor"]:
        sides["daemon"]["share"] = 100 * sides["daemon"]["rate"] / sides["floor"]["rate"]


def scenario(load: Callable[[int], Load], goals: list[Goal]) -> Scenario:
    sides = {"daemon": lambda rig: acquires.measure(rig, load(rig.claims), "Pod")[0],
             "floor": lambda rig: floor(rig, load(rig.claims))}
    return Scenario(sides, acquires.ROWS, lambda rounds: acquires.quietness([each["daemon"] for each in rounds]),
                    compare, load, [*goals, *acquires.thrift("daemon")])


STEADY = scenario(lambda _: Load(asks=100, in_flight=1, spares=150, pause_seconds=0.1),
                  [Goal("daemon", "p50_ms", 2, ("floor",)), Goal("daemon", "p99_ms", 2, ("floor",))])
BURST = scenario(lambda claims: Load(asks=claims, in_flight=claims, spares=claims),
                 [Goal("daemon", "rate", 4, ("floor",))])
