"""A node with no kubelet: marks its pods ready, gives them addresses and finishes their deletions. Nothing runs.

Run it inside a `control` cluster: scripts/cluster exec STATE python3 scripts/simulated_node.py
"""

import ipaddress
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor

from kube import HOST_IP, Cluster, Failure, Http, Json

NAME = "simulated"
POD_NETWORK = ipaddress.ip_network("10.128.0.0/12")
# Enough writes in flight that the API server, not this node, sets the pace.
WRITERS = 8


def register(api: Http) -> None:
    capacity = {"cpu": "100000", "memory": "1000Ti", "ephemeral-storage": "1000Ti", "pods": "100000"}
    reply = api.request("POST", "/api/v1/nodes", {
        "metadata": {"name": NAME, "labels": {"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux"}},
        "status": {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": "True"}]},
    })
    if reply.status not in (201, 409):
        raise Failure(f"registering the node answered {reply.status}: {reply.text}")


def running_status(pod: Json, address: str) -> Json:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return {
        "phase": "Running",
        "startTime": now,
        "hostIP": HOST_IP,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [{"type": condition, "status": "True", "lastTransitionTime": now}
                       for condition in ("PodScheduled", "Initialized", "ContainersReady", "Ready")],
        "containerStatuses": [{"name": container["name"], "image": container["image"], "ready": True, "started": True,
                               "state": {"running": {"startedAt": now}}} for container in pod["spec"]["containers"]],
    }


def write(api: Http, method: str, pod: Json, suffix: str, body: Json, content_type: str) -> None:
    path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"]) + suffix
    reply = api.request(method, path, body, content_type)
    # The pod may have gone, or been replaced, since the event.
    if reply.status not in (200, 404, 409):
        raise Failure(f"{method} {path} answered {reply.status}: {reply.text}")


def mark_ready(api: Http, pod: Json, address: str) -> None:
    write(api, "PATCH", pod, "/status", {"status": running_status(pod, address)}, "application/merge-patch+json")


def finish_deletion(api: Http, pod: Json) -> None:
    options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
    write(api, "DELETE", pod, "", options, "application/json")


def report(outcome: Future[None]) -> None:
    if error := outcome.exception():
        print(f"simulated node: {error}", file=sys.stderr)


def serve(api: Http) -> None:
    addresses = map(str, POD_NETWORK.hosts())
    started: set[str] = set()
    with ThreadPoolExecutor(WRITERS) as writers:
        while True:
            # A watch with no resourceVersion begins with every pod that exists, so a restart misses nothing.
            for event in api.stream(f"/api/v1/pods?watch=true&fieldSelector=spec.nodeName={NAME}"):
                if event["type"] == "ERROR":
                    break
                pod = event["object"]
                uid = pod["metadata"]["uid"]
                if event["type"] == "DELETED":
                    started.discard(uid)
                elif pod["metadata"].get("deletionGracePeriodSeconds"):
                    writers.submit(finish_deletion, api, pod).add_done_callback(report)
                elif pod["status"]["phase"] == "Pending" and uid not in started:
                    started.add(uid)
                    writers.submit(mark_ready, api, pod, next(addresses)).add_done_callback(report)


if __name__ == "__main__":
    cluster_api = Cluster().api
    register(cluster_api)
    serve(cluster_api)
