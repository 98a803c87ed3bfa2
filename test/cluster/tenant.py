"""One test's namespace, and what its agents do there."""

import http.client
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from kube import AUDIENCE, Failure, Http, content_volume, wait_for
from objects import (LABEL, claim_spec, class_spec, condition, manifest, name_of, path_of, phase_of, shell_pod,
                     without_none)

PATIENCE = 60
MERGE_PATCH = "application/merge-patch+json"


def eventually(what, probe):
    return wait_for(what, probe, PATIENCE)


def throughout(seconds, check):
    """Asserts that something stays true, for rules about what must not happen."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        assert check()
        time.sleep(0.2)


def in_background(function, *arguments, **keywords):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments, **keywords)
    pool.shutdown(wait=False)
    return future


def refusal(reply):
    assert reply.json["message"], "a refusal names its cause"
    return reply.status, reply.json["reason"]


class Shell:
    """The shell server of a sandbox or a pod, reached from the node, which no policy blocks."""

    def __init__(self, address):
        self.address = address

    def run(self, script):
        # kube-proxy routes a Service a moment after its pod is ready.
        eventually(f"{self.address} to answer", self._answers)
        reply = Http(f"http://{self.address}", timeout=PATIENCE).request("POST", "/cgi-bin/run", script.encode())
        assert reply.status == 200
        return reply.text.strip()

    def reaches(self, address):
        host, port = address.split(":")
        return self.run(rf"printf 'GET / HTTP/1.0\r\n\r\n' | timeout 2 nc {host} {port}").startswith("HTTP/1.1 200")

    def _answers(self):
        try:
            return Http(f"http://{self.address}", timeout=0.5).request("GET", "/").status == 200
        except OSError:
            return False


class Agent:
    """A runtime's side of the Sandbox API."""

    def __init__(self, url, token, runtime, tls=None):
        self.url, self.token, self.runtime = url, token, runtime
        self.http = Http(url, token, tls, timeout=2 * PATIENCE)

    def post(self, route, **body):
        return self.http.request("POST", f"/v1/sandboxes/{route}", {"agentRuntime": self.runtime, **body})

    def ask(self, session="one", handle="shell/default", **more):
        return self.post("acquire", sessionId=session, handle=handle, **more)

    def acquire(self, *arguments, **more):
        reply = self.ask(*arguments, **more)
        assert reply.status == 200, reply.text
        return reply.json

    def shell(self, *arguments):
        return Shell(self.acquire(*arguments)["addresses"]["http"])

    def start_asking(self, session="one", handle="shell/default"):
        """Sends an acquire and returns its connection, for the test to read or close."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=2 * PATIENCE)
        body = json.dumps({"agentRuntime": self.runtime, "sessionId": session, "handle": handle})
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        connection.request("POST", "/v1/sandboxes/acquire", body, headers)
        return connection

    def touch(self, name):
        return self.post(f"{name}/touch")

    def release(self, session="one", **more):
        reply = self.post("release", sessionId=session, **more)
        assert reply.status == 204, reply.text


class Tenant:
    """A namespace that enforces the restricted profile, seen with an administrator's rights."""

    def __init__(self, cluster, daemon_url=None):
        self.api = cluster.api
        self.daemon_url = daemon_url
        self.namespace = f"test-{uuid.uuid4().hex[:8]}"
        self._to_delete = []
        self.create(manifest("Namespace", self.namespace, labels={"pod-security.kubernetes.io/enforce": "restricted"}))
        eventually("the default ServiceAccount", lambda: self.get("ServiceAccount", "default"))

    def close(self):
        # The next test's daemon would otherwise find this one's claims ending.
        for claim in self.api.request("GET", self.path("SandboxClaim")).json["items"]:
            path = self.path("SandboxClaim", name_of(claim))
            self.api.request("DELETE", path)
            self.api.request("PATCH", path, {"metadata": {"finalizers": None}}, MERGE_PATCH)
        for path in self._to_delete:
            self.api.request("DELETE", path)

    def path(self, kind, name=""):
        return path_of(kind, self.namespace, name)

    def create(self, resource):
        created = self.api.call("POST", self.path(resource["kind"]), resource)
        if "namespace" not in created["metadata"]:
            self._to_delete.append(self.path(resource["kind"], name_of(created)))
        return created

    def get(self, kind, name):
        reply = self.api.request("GET", self.path(kind, name))
        assert reply.status in (200, 404), reply.text
        return reply.json if reply.status == 200 else None

    def list(self, kind):
        return self.api.call("GET", self.path(kind))["items"]

    def patch(self, kind, name, **changes):
        return self.api.call("PATCH", self.path(kind, name), changes, MERGE_PATCH)

    def delete(self, kind, name):
        self.api.call("DELETE", self.path(kind, name))

    def token(self, account, audience=AUDIENCE):
        request = {"spec": {"audiences": [audience] if audience else []}}
        return self.api.call("POST", self.path("ServiceAccount", account) + "/token", request)["status"]["token"]

    def add_class(self, name="shell", **changes):
        return self.create(manifest("SandboxClass", name, class_spec(**changes)))

    def add_registry(self, **entry):
        sandbox = {"name": "shell", "class": {"name": "shell"}, **entry}
        self.create(manifest("ToolRegistry", "tools", {"sandboxes": [sandbox]}))

    def add_runtime(self, name="agent", **sandbox):
        spec = {"toolRegistryRef": {"name": "tools"}, "sandbox": without_none({"enabled": True, **sandbox})}
        self.create(manifest("AgentRuntime", name, spec))
        return self.add_caller(f"{name}-facade", name)

    def add_caller(self, account, runtime):
        self.create(manifest("ServiceAccount", account))
        return Agent(self.daemon_url, self.token(account), runtime)

    def set_up(self, sandbox_class=None, entry=None, **limits):
        """The usual class, registry and runtime. Returns the agent."""
        self.add_class(**sandbox_class or {})
        self.add_registry(**entry or {})
        return self.add_runtime(**limits)

    def add_workspace(self, **spec):
        self.create(manifest("Workspace", self.namespace, {"namespace": {"name": self.namespace}, **spec}))

    def add_storage(self, export):
        self.create(content_volume(self.namespace, export))
        self.add_workspace(storage={"enabled": True})

    def add_claim(self, name="by-hand", **changes):
        return self.create(manifest("SandboxClaim", name, claim_spec(**changes)))

    def add_pods(self, **labels_by_name):
        """Starts ordinary pods together, and returns their shells."""
        for name, labels in labels_by_name.items():
            self.create(shell_pod(name, labels))
        return [Shell(f"{self.pod_ip(name)}:8080") for name in labels_by_name]

    def pod_ip(self, name):
        eventually(f"pod {name}", lambda: condition(self.get("Pod", name)).get("status") == "True")
        return self.get("Pod", name)["status"]["podIP"]

    def sandbox_pods(self, claim):
        return self.api.call("GET", f"{self.path('Pod')}?labelSelector={LABEL}sandbox-claim={claim}")["items"]

    def claims(self, session=None):
        return [claim for claim in self.list("SandboxClaim") if session in (None, claim["spec"]["sessionID"])]

    def status(self, claim):
        return self.get("SandboxClaim", claim).get("status", {})

    def await_claim(self, phase, reason=None, session="one"):
        def found():
            return next((claim for claim in self.claims(session)
                         if phase_of(claim) == phase and reason in (None, condition(claim).get("reason"))), None)
        try:
            return eventually(f"session {session} to have a claim in {phase}/{reason}", found)
        except Failure as failure:
            raise AssertionError(f"{failure}; found {[claim.get('status') for claim in self.claims()]}") from None

    def await_event(self, reason):
        return eventually(f"a {reason} Event", lambda: next(
            (event for event in self.list("Event") if event["reason"] == reason), None))

    def await_gone(self, kind, name):
        eventually(f"{kind} {name} to go", lambda: self.get(kind, name) is None)
