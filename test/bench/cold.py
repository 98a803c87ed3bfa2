"""No spares: every ask waits for a new Deployment, Service and NetworkPolicy."""

from __future__ import annotations

import json
import statistics
import threading
import uuid
from typing import Any

from kube import Cluster, Daemon, Failure, Http, Json
from rig import IDLE_SECONDS, NAMESPACE, Figures, Rig, Round, Scenario

IN_FLIGHT = 32
SESSION_LABEL = "omnia.altairalabs.ai/sandbox-session"
COLLECTIONS = [f"{api}/namespaces/{NAMESPACE}/{plural}" for api, plural in [
    ("/apis/networking.k8s.io/v1", "networkpolicies"), ("/api/v1", "services"), ("/apis/apps/v1", "deployments")]]
SPECIMEN = "specimen.json"


def session(number: int) -> str:
    return f"session-{number}"


def through_daemon(rig: Rig) -> Figures:
    token = rig.add_agent([{"name": "cold"}])
    replies: dict[int, Json] = {}

    def work(daemon: Daemon) -> Figures:
        api = Http(daemon.url, token)

        def acquire(number: int) -> None:
            request = {"agentRuntime": "agent", "sessionId": session(number), "handle": "cold/default"}
            replies[number] = api.call("POST", "/v1/sandboxes/acquire", request)

        return rig.load(acquire, IN_FLIGHT)

    figures = rig.metered_daemon(work)
    if len({reply["addresses"]["http"] for reply in replies.values()}) != rig.claims:
        raise Failure("some sessions were given the same address")
    keep_specimen(rig, replies[0])
    return figures


def keep_specimen(rig: Rig, reply: Json) -> None:
    """Saves the objects of one sandbox, so that the floor writes what the daemon does."""
    def as_created(stored: Any) -> Json:
        metadata = {key: value for key, value in stored["metadata"].items() if key in ("name", "labels", "annotations")}
        spec = {key: value for key, value in stored["spec"].items() if not key.startswith("clusterIP")}
        return {"metadata": metadata, "spec": spec}

    objects = [as_created(rig.cluster.api.call("GET", f"{path}/{reply['name']}-sandbox")) for path in COLLECTIONS]
    (rig.folder / SPECIMEN).write_text(json.dumps({**reply, "objects": json.dumps(objects)}))


def floor(rig: Rig) -> Figures:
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
        for path, body in zip(COLLECTIONS, json.loads(objects)):
            api.call("POST", path, body)
        if not ready[session(number)].wait(120):
            raise Failure(f"the pod of {session(number)} never became ready")

    threading.Thread(target=watch_pods, daemon=True).start()
    return rig.metered(lambda: rig.load(create, IN_FLIGHT))


def compare(sides: Round) -> None:
    sides["daemon"]["share"] = 100 * sides["daemon"]["rate"] / sides["floor"]["rate"]


def targets(rounds: list[Round]) -> dict[str, bool]:
    ours = [each["daemon"] for each in rounds]
    met = {
        "at least 75% of the floor's rate": statistics.median(each["share"] for each in ours) >= 75,
        "no LIST once the watches run": all(each["lists"] == 0 for each in ours),
        "no write while idle": all(each["idle_writes"] == 0 for each in ours),
    }
    if ours[0]["claims"] <= 300:
        met["under 30 MiB"] = all(each["peak_mib"] < 30 for each in ours)
    return met


SCENARIO = Scenario({"daemon": through_daemon, "floor": floor}, {
    "claims": ("claims", 0),
    "rate": ("claims a second", 1),
    "share": ("rate, % of the floor", 0),
    "p50_ms": ("latency p50, ms", 0),
    "p99_ms": ("latency p99, ms", 0),
    "writes": ("own API writes a claim", 1),
    "cluster_writes": ("all API writes a claim", 1),
    "cpu_ms": ("CPU a claim, ms", 1),
    "peak_mib": ("peak memory, MiB", 1),
    "lists": ("LISTs after start", 0),
    "idle_writes": (f"writes in {IDLE_SECONDS} s idle", 0),
}, targets, compare)
