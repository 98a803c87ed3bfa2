"""The daemon's memory under abuse and with a long queue, with its memory and CPU time capped."""

import json
import resource
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from kube import API_VERSION, Daemon, Failure, Http, wait_for
from rig import NAMESPACE, Figures, Rig, Round, Scenario, peak_mebibytes
from rig import resource as custom_resource

CALLERS = 5000
MEMORY_CAP_BYTES = 256 << 20
CPU_CAP_SECONDS = 60


def head(length: int, token: str, route: str = "sandboxes/acquire", more: str = "") -> bytes:
    return (f"POST /v1/{route} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Length: {length}\r\n{more}\r\n").encode()


def request(body: bytes, token: str) -> bytes:
    return head(len(body), token) + body


class Siege:
    """One noisy runtime with a ceiling of 1, and a quiet one that must still be served."""

    def __init__(self, rig: Rig, stack: ExitStack) -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        self._stack = stack
        quiet_token = rig.add_agent([{"name": "cold"}])
        rig.cluster.apply(
            custom_resource("AgentRuntime", "noisy", {"toolRegistryRef": {"name": "tools"},
                                                      "sandbox": {"enabled": True, "maxConcurrent": 1}}),
            {"apiVersion": "v1", "kind": "ServiceAccount",
             "metadata": {"name": "noisy-facade", "namespace": NAMESPACE}})
        self.token = rig.cluster.token(NAMESPACE, "noisy-facade")
        self.daemon = Daemon(rig.binary, rig.kubeconfig, rig.folder / "daemon.log")
        stack.callback(self.daemon.stop)
        resource.prlimit(self.daemon.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2)
        resource.prlimit(self.daemon.process.pid, resource.RLIMIT_CPU, (CPU_CAP_SECONDS,) * 2)
        self._quiet = Http(self.daemon.url, quiet_token)

    def send(self, data: bytes) -> socket.socket:
        host, port = self.daemon.address.split(":")
        caller = self._stack.enter_context(socket.create_connection((host, int(port)), timeout=60))
        with suppress(ConnectionError):
            caller.sendall(data)
        return caller

    def quiet_acquire_ms(self, session: str) -> float:
        began = time.perf_counter()
        self._quiet.call("POST", "/v1/sandboxes/acquire",
                         {"agentRuntime": "agent", "sessionId": session, "handle": "cold/default"})
        return 1000 * (time.perf_counter() - began)

    def figures(self, quiet_ms: float) -> Figures:
        return {"callers": CALLERS, "quiet_ms": quiet_ms, "peak_mib": peak_mebibytes(self.daemon.process.pid)}


def abuse(rig: Rig) -> Figures:
    with ExitStack() as stack:
        siege = Siege(rig, stack)
        token = siege.token
        refused: list[Callable[[int], bytes]] = [
            lambda _: request(b"[" * 65_000, token),
            lambda _: request(b'{"a":' * 13_000, token),
            lambda _: request(b"[" + b"0," * 32_000 + b"0]", token),
            lambda _: request(b"x" * 300_000, token),
            lambda _: head(0, token, more="X: " + "x" * 100_000 + "\r\n"),
            lambda number: request(b"{}", f"{number:04000}"),
        ]
        unfinished = [head(65_000, token) + b"x" * 64_000, head(9, token, more="a: b\r\n" * 5000),
                      b"POST / HTTP/1.1\r\nX: " + b"x" * 30_000,
                      head(1 << 20, "x", "versions/write") + b"x" * 1_000_000]
        expected = []
        for number in range(CALLERS // 2):
            expected.append(siege.send(refused[number % len(refused)](number)))
            siege.send(unfinished[number % len(unfinished)])
        for number in range(600):
            ticket = f"X-Sandboxclaim-Ticket: {NAMESPACE}/{min(number, 300)}\r\n"
            parcel = b"x" * (1 << 20 if number >= 300 else 0)
            siege.send(head(len(parcel), "x", "versions/write", ticket) + parcel).close()
        quiet_ms = siege.quiet_acquire_ms("during")
        for caller in expected:
            if not (reply := caller.recv(200)).startswith(b"HTTP/1.1 4"):
                raise Failure(f"a bad request was answered with {reply!r}")
        figures = siege.figures(quiet_ms)
    return figures


def queue(rig: Rig) -> Figures:
    def queued() -> int:
        claims = rig.cluster.api.call("GET", f"/apis/{API_VERSION}/namespaces/{NAMESPACE}/sandboxclaims")["items"]
        time.sleep(2)
        return sum(claim.get("status", {}).get("phase") == "Queued" for claim in claims)

    with ExitStack() as stack:
        siege = Siege(rig, stack)
        bodies = ({"agentRuntime": "noisy", "sessionId": f"s{number}", "handle": "cold/default"}
                  for number in range(CALLERS + 1))
        callers = [siege.send(request(json.dumps(body).encode(), siege.token)) for body in bodies]
        quiet_ms = siege.quiet_acquire_ms("during")
        wait_for("every claim to be queued", lambda: queued() == CALLERS)
        answered = 0
        for caller in callers:
            caller.setblocking(False)
            with suppress(BlockingIOError):
                answered += len(caller.recv(1))
        if answered != 1:
            raise Failure(f"{answered} callers were answered, and only the one with the slot should have been")
        figures = siege.figures(quiet_ms)
    return figures


def targets(rounds: list[Round]) -> dict[str, bool]:
    return {"under 40 MiB through abuse": all(each["abuse"]["peak_mib"] < 40 for each in rounds)}


SCENARIO = Scenario({"abuse": abuse, "waiting acquires": queue}, {
    "callers": ("connections", 0),
    "peak_mib": ("peak memory, MiB", 1),
    "quiet_ms": ("another runtime's acquire, ms", 0),
}, targets)
