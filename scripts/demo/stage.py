"""What the story acts on: two agents, their sandboxes and a listener, in one namespace."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from kube import Cluster, Daemon, Failure, Http, Json, run, wait_for

AGENTS = ("alice", "mallory")
LISTENER = "listener"
PORT = 8080
TARGET = "projects/site"
TOKEN_FOLDER = "/var/run/sandboxclaim"
CLAIMS = "sandboxclaims.omnia.altairalabs.ai"


@dataclass(frozen=True)
class Sandbox:
    name: str
    uid: str
    address: str


@dataclass(frozen=True)
class Answer:
    status: int
    body: str


def http_script(address: str, method: str, path: str, body: str = "", header: str = "Accept: */*") -> str:
    """A shell script that makes one request and prints the reply, or nothing if it cannot connect.

    It uses nc because some static builds of busybox's wget crash, which would look like a block.
    The pipe stays open for writing, since a server takes the end of input for a caller that hung up.
    """
    lines = [f"{method} {path} HTTP/1.1", f"Host: {address}", "Connection: close", "Content-Type: application/json",
             f"Content-Length: {len(body.encode())}"]
    return f"""(
pipe=$(mktemp -u) && mkfifo $pipe && exec 3<>$pipe && rm $pipe || exit
printf '%s\\r\\n' {shlex.join(lines)} "{header}" '' >&3
printf %s {shlex.quote(body)} >&3
nc -w 5 {' '.join(address.rsplit(':', 1)).replace('[', '').replace(']', '')} <&3 2>/dev/null || true
)"""


def parse_answer(text: str) -> Answer | None:
    if not text.startswith("HTTP/"):
        return None
    return Answer(int(text.split()[1]), text.replace("\r\n", "\n").partition("\n\n")[2])


@dataclass
class Stage:
    cluster: Cluster
    namespace: str
    daemon: Daemon
    description: str
    real_pods: bool
    has_workspace: bool
    # False where the daemon listens on this machine's loopback, which pods cannot reach.
    pods_reach_daemon: bool

    def get(self, *arguments: str) -> Any:
        return self.cluster.get("-n", self.namespace, *arguments)

    def call_api(self, agent: str, route: str, body: Json) -> Answer:
        """Calls the Sandbox API with an agent's own token, from its pod where that can be done."""
        path = f"/v1/sandboxes/{route}"
        if self.pods_reach_daemon:
            header = f"Authorization: Bearer $(cat {TOKEN_FOLDER}/token)"
            request = http_script(self.daemon.address, "POST", path, json.dumps(body), header)
            # Each call is safe to repeat, and an agent repeats one that gets no answer.
            return wait_for(f"the daemon to answer pod {agent}'s {route}", lambda: self.request(agent, request), 30)
        token = (self.cluster.shell(self.namespace, agent, f"cat {TOKEN_FOLDER}/token") if self.real_pods
                 else self.cluster.token(self.namespace, f"{agent}-facade"))
        reply = Http(self.daemon.url, token).request("POST", path, body)
        return Answer(reply.status, reply.text)

    def acquire(self, agent: str, session: str, sandbox: str = "shell") -> Sandbox:
        body = {"agentRuntime": agent, "sessionId": session, "handle": f"{sandbox}/default"}
        answer = self.call_api(agent, "acquire", body)
        if answer.status != 200:
            raise Failure(f"acquire answered {answer.status}: {answer.body}")
        reply = json.loads(answer.body)
        return Sandbox(reply["name"], reply["uid"], reply["addresses"]["http"])

    def versions(self, command: str, *arguments: str) -> str:
        return run(self.daemon.binary, "versions", command, TARGET, *arguments, "-n", self.namespace,
                   "--kubeconfig", self.cluster.kubeconfig, "--url", self.daemon.url, "--insecure-http")

    def request(self, pod: str, script: str) -> Answer | None:
        return parse_answer(self.cluster.shell(self.namespace, pod, script))

    def run_in(self, sandbox: Sandbox, script: str, agent: str = "alice") -> str:
        """Has an agent's pod ask the sandbox to run a script."""
        request = http_script(sandbox.address, "POST", "/cgi-bin/run", script)
        # The node learns of a ready pod a moment after the API server does.
        answer = wait_for(f"pod {agent} to reach {sandbox.address}", lambda: self.request(agent, request), 30)
        if answer.status != 200:
            raise Failure(f"the sandbox answered {answer.status}: {answer.body}")
        return answer.body.strip()

    def ready_pod(self, sandbox: Sandbox) -> Json | None:
        pods = self.get("pods", "-l", f"omnia.altairalabs.ai/sandbox-id={sandbox.uid}")["items"]
        return next((pod for pod in pods if is_ready(pod)), None)

    def claim_status(self, session: str) -> Json:
        claims = self.get(CLAIMS)["items"]
        return next((claim.get("status", {}) for claim in claims if claim["spec"]["sessionID"] == session), {})


def is_ready(pod: Json) -> bool:
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def address_of(pod: Json) -> str:
    return f"{pod['status']['podIP']}:{PORT}"
