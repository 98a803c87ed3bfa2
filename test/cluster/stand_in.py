"""A stand-in for kubernetes-sigs/agent-sandbox, with a minimal CRD. It is ours, and does only what the tests need.

Like the real controller, it makes one pod for a Sandbox, owns it, makes it again once it is gone, leaves it alone when
the template changes, reports Ready, and keeps to shutdownTime. It has no Service, volume templates or suspension.
"""

import threading
from datetime import datetime, timezone

from kube import Failure
from objects import condition, name_of, path_of, uid_of

GROUP = "agents.x-k8s.io"
POD_LABEL = f"{GROUP}/sandbox-name-hash"
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": f"sandboxes.{GROUP}", "annotations": {"description": "A stand-in for tests"}},
    "spec": {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": "Sandbox", "plural": "sandboxes"},
        "versions": [{
            "name": "v1beta1", "served": True, "storage": True, "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": {
                "status": ANYTHING,
                "spec": {"type": "object", "required": ["podTemplate"], "properties": {
                    "podTemplate": ANYTHING,
                    "service": {"type": "boolean"},
                    "shutdownTime": {"type": "string", "format": "date-time"},
                    "shutdownPolicy": {"type": "string", "enum": ["Retain", "Delete"], "default": "Retain"},
                }},
            }}},
        }],
    },
}


def path_to(kind, resource):
    return path_of(kind, resource["metadata"]["namespace"], name_of(resource))


def pod_for(sandbox):
    template = sandbox["spec"]["podTemplate"]
    metadata = template.get("metadata", {})
    owner = {"apiVersion": sandbox["apiVersion"], "kind": "Sandbox", "name": name_of(sandbox), "uid": uid_of(sandbox),
             "controller": True, "blockOwnerDeletion": True}
    return {"spec": template["spec"], "metadata": {
        "name": name_of(sandbox), "ownerReferences": [owner], "annotations": metadata.get("annotations"),
        "labels": {**metadata.get("labels", {}), POD_LABEL: uid_of(sandbox)[:8]}}}


def readiness_of(pod):
    phase = pod["status"]["phase"]
    if phase in ("Succeeded", "Failed"):
        return f"Pod{phase}", f"the pod is {phase}"
    if phase == "Running" and condition(pod).get("status") == "True":
        return "DependenciesReady", "the pod is ready"
    return "DependenciesNotReady", f"the pod is {phase}, and not ready"


class StandInController:
    def __init__(self, cluster):
        self._api = cluster.api
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def _run(self):
        while not self._stopping.wait(0.2):
            try:
                sandboxes = self._api.call("GET", path_of("Sandbox", ""))["items"]
                pods = self._api.call("GET", f"{path_of('Pod', '')}?labelSelector={POD_LABEL}")["items"]
                by_path = {path_to("Pod", pod): pod for pod in pods}
                for sandbox in sandboxes:
                    if "deletionTimestamp" not in sandbox["metadata"]:
                        self._reconcile(sandbox, by_path.get(path_to("Pod", sandbox)))
            except (Failure, OSError) as trouble:
                print(f"the stand-in controller will try again: {trouble}")

    def _reconcile(self, sandbox, pod):
        spec = sandbox["spec"]
        if pod and uid_of(sandbox) not in [owner["uid"] for owner in pod["metadata"].get("ownerReferences", [])]:
            self._report(sandbox, "ReconcilerError", "another's pod has this name")
        elif "shutdownTime" in spec and datetime.fromisoformat(spec["shutdownTime"]) <= datetime.now(timezone.utc):
            self._report(sandbox, "SandboxExpired", "its time is over")
            if pod:
                self._api.request("DELETE", path_to("Pod", pod))
            if spec["shutdownPolicy"] == "Delete":
                self._api.request("DELETE", path_to("Sandbox", sandbox))
        elif pod:
            self._follow_metadata(sandbox, pod)
            self._report(sandbox, *readiness_of(pod), [each["ip"] for each in pod["status"].get("podIPs", [])])
        else:
            made = self._api.request("POST", path_of("Pod", sandbox["metadata"]["namespace"]), pod_for(sandbox))
            self._report(sandbox, *(readiness_of(made.json) if made.status == 201 else
                                    ("ReconcilerError", f"Error seen: {made.json['message']}")))

    def _follow_metadata(self, sandbox, pod):
        wanted = sandbox["spec"]["podTemplate"].get("metadata", {})
        if any(not wanted.get(part, {}).items() <= pod["metadata"].get(part, {}).items()
               for part in ("labels", "annotations")):
            self._api.request("PATCH", path_to("Pod", pod), {"metadata": wanted}, "application/merge-patch+json")

    def _report(self, sandbox, reason, message, addresses=()):
        ready = {"type": "Ready", "status": str(reason == "DependenciesReady"), "reason": reason, "message": message,
                 "observedGeneration": sandbox["metadata"]["generation"]}
        if ready.items() <= condition(sandbox).items():
            return
        ready["lastTransitionTime"] = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
        status = {"conditions": [ready], "podIPs": list(addresses)}
        self._api.request("PUT", path_to("Sandbox", sandbox) + "/status", {**sandbox, "status": status})
