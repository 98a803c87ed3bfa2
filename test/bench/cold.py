"""No spares: every ask waits for a new workload, Service and NetworkPolicy."""

import json
import statistics
import threading
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import acquires
import warm
from acquires import session
from kube import Cluster, Failure, Json
from rig import NAMESPACE, Figures, Goal, Load, Rig, Round, Scenario, timed

SESSION_LABEL = "omnia.altairalabs.ai/sandbox-session"
WORKLOADS = {"Deployment": ("/apis/apps/v1", "deployments"), "Pod": ("/api/v1", "pods")}
SPECIMEN = "specimen.json"
# Services get their addresses one at a time. A pod that is ready before its Service saves updates of the endpoints.
SERVICE_FIRST, SERVICE_LAST = [0, 1, 2], [0, 2, 1]


def load(claims: int) -> Load:
    return Load(claims, min(claims, 32))


def collections(workload: str) -> list[str]:
    return [f"{api}/namespaces/{NAMESPACE}/{plural}" for api, plural in [
        ("/apis/networking.k8s.io/v1", "networkpolicies"), ("/api/v1", "services"), WORKLOADS[workload]]]


def through_daemon(workload: str, rig: Rig) -> Figures:
    figures, first = acquires.measure(rig, load(rig.claims), workload)
    keep_specimen(rig, workload, first)
    return figures


def keep_specimen(rig: Rig, workload: str, reply: Json) -> None:
    """Saves the objects of one sandbox, so that the floor writes what the daemon does."""
    def as_created(stored: Any) -> Json:
        metadata = {key: value for key, value in stored["metadata"].items() if key in ("name", "labels", "annotations")}
        spec = {key: value for key, value in stored["spec"].items() if not key.startswith(("clusterIP", "nodeName"))}
        return {"metadata": metadata, "spec": spec}

    objects = [as_created(rig.cluster.api.call("GET", f"{path}/{reply['name']}-sandbox"))
               for path in collections(workload)]
    (rig.folder / SPECIMEN).write_text(json.dumps({**reply, "objects": json.dumps(objects)}))


def floor(workload: str, order: list[int], with_claim: bool, rig: Rig) -> Figures:
    """The caller writes the three objects itself, and watches for the pod to be ready."""
    specimen = json.loads((rig.folder / SPECIMEN).read_text())
    api = Cluster(rig.kubeconfig).api
    ready = {session(number): threading.Event() for number in range(rig.claims)}

    def watch_pods() -> None:
        for event in api.stream(f"/api/v1/namespaces/{NAMESPACE}/pods?watch=true"):
            pod = event["object"]
            if any((each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", [])):
                ready[pod["metadata"]["labels"][SESSION_LABEL]].set()

    def create(number: int) -> None:
        objects = (specimen["objects"].replace(session(0), session(number))
                   .replace(specimen["name"], f"floor-{number}").replace(specimen["uid"], str(uuid.uuid4())))
        claim = warm.create_claim(api, number) if with_claim else None
        writes = list(zip(collections(workload), json.loads(objects)))
        for place in order:
            api.call("POST", *writes[place])
        if not ready[session(number)].wait(120):
            raise Failure(f"the pod of {session(number)} never became ready")
        if claim:
            warm.bind_claim(api, claim)

    threading.Thread(target=watch_pods, daemon=True).start()
    return rig.metered(lambda: timed(load(rig.claims), create, lambda: api.call("GET", "/version")))


def compare(sides: Round) -> None:
    for workload in WORKLOADS:
        sides[workload]["share"] = 100 * sides[workload]["rate"] / sides[f"{workload} floor"]["rate"]


def targets(rounds: list[Round]) -> dict[str, bool]:
    ours = [each[workload] for each in rounds for workload in WORKLOADS]
    met = {"Deployment: at least 75% of the floor's rate":
           statistics.median(each["Deployment"]["share"] for each in rounds) >= 75, **acquires.quietness(ours)}
    if ours[0]["claims"] <= 300:
        met["under 30 MiB"] = all(each["peak_mib"] < 30 for each in ours)
    return met


def sides(workload: str) -> dict[str, Callable[[Rig], Figures]]:
    """The last is no floor, since a sandbox cannot be had without its claim. It shows what the claim costs."""
    return {workload: partial(through_daemon, workload),
            f"{workload} floor": partial(floor, workload, SERVICE_FIRST, False),
            f"{workload} claim floor": partial(floor, workload, SERVICE_LAST, True),
            f"{workload}, Service last": partial(floor, workload, SERVICE_LAST, False)}


def goal(workload: str, times: float) -> Goal:
    return Goal(workload, "rate", times, (f"{workload} floor", f"{workload} claim floor"))


SCENARIO = Scenario(sides("Deployment") | sides("Pod"), acquires.ROWS, targets, compare, load,
                    [goal("Deployment", 1), goal("Pod", 2), *acquires.thrift("Deployment"), *acquires.thrift("Pod")])
