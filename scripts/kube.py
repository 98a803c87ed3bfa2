"""What the demo, the cluster tests and the benchmark share: a small Kubernetes client, and the steps of an install."""

import base64
import copy
import http.client
import json
import os
import select
import socket
import ssl
import subprocess
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

type Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
CHART = ROOT / "manifests" / "chart"
CLUSTER = ROOT / "scripts" / "cluster"
API_VERSION = "omnia.altairalabs.ai/v1alpha1"
AUDIENCE = "omnia-sandbox-api"
SYSTEM_NAMESPACE = "sandboxclaim-system"
# On a local node: the address at which pods reach the host, and the image that is always loaded.
HOST_IP = "10.244.0.1"
BUSYBOX = "localhost/busybox:dev"
# agent-sandbox's controller, outside a pod and with no port open.
PEER_FLAGS = "--extensions --leader-elect=false --enable-webhook=false --metrics-bind-address=0 " \
    "--health-probe-bind-address=0"

# Arguments that turn any busybox image into a sandbox: `POST /cgi-bin/run` on port 8080 runs its body in a shell.
SHELL_SERVER = ["sh", "-c", r"""
mkdir -p /tmp/www/cgi-bin && cd /tmp/www && echo ok >index.html
cat >cgi-bin/run <<'CGI'
#!/bin/sh
printf 'Content-Type: text/plain\r\n\r\n'
sh -c "`head -c $CONTENT_LENGTH`" </dev/null 2>&1
CGI
chmod +x cgi-bin/run
trap exit TERM
httpd -f -p 8080 & wait
"""]


class Failure(Exception):
    """A step did not work. The message says which, and why."""


def run(*command: str | Path, stdin: str = "") -> str:
    """Returns a command's output, or raises with what it wrote to stderr."""
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise Failure(f"`{words}` exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def wait_for[T](what: str, probe: Callable[[], T | None], seconds: float = 120, pause: float = 0.1) -> T:
    """Returns the first true value of `probe`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise Failure(f"waited {seconds:g} s for {what}")
        time.sleep(pause)
    return value


def as_list(objects: Sequence[Json]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Reply:
    status: int
    text: str
    headers: http.client.HTTPMessage

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Http:
    """JSON over HTTP, with one kept-alive connection for each thread."""

    def __init__(self, url: str, token: str = "", tls: ssl.SSLContext | None = None, timeout: float = 200) -> None:
        self._url = urllib.parse.urlsplit(url)
        self._tls = tls
        self._timeout = timeout
        self._local = threading.local()
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def with_headers(self, headers: dict[str, str]) -> Http:
        other = copy.copy(self)
        other._headers = {**self._headers, **headers}
        return other

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Reply:
        """Sends `body` as JSON, or as it is if it is bytes."""
        if not hasattr(self._local, "connection"):
            self._local.connection = self._connect(self._timeout)
        connection: http.client.HTTPConnection = self._local.connection
        if connection.sock and _has_hung_up(connection.sock):
            connection.close()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            connection.request(method, path, data, {"Content-Type": content_type, **self._headers})
            response = connection.getresponse()
            return Reply(response.status, response.read().decode(), response.headers)
        except BaseException:
            connection.close()
            raise

    def call(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Any:
        """Returns the JSON of a successful reply, and raises for any other."""
        reply = self.request(method, path, body, content_type)
        if reply.status >= 300:
            raise Failure(f"{method} {path} answered {reply.status}: {reply.text}")
        return reply.json if reply.text else None

    def stream(self, path: str) -> Iterator[Json]:
        """Yields the events of a watch until the server ends it."""
        connection = self._connect(None)
        try:
            connection.request("GET", path, headers=self._headers)
            response = connection.getresponse()
            if response.status != 200:
                raise Failure(f"GET {path} answered {response.status}: {response.read().decode()}")
            yield from map(json.loads, response)
        finally:
            connection.close()

    def _connect(self, timeout: float | None) -> http.client.HTTPConnection:
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(self._url.netloc, timeout=timeout, context=self._tls)
        return http.client.HTTPConnection(self._url.netloc, timeout=timeout)


def _has_hung_up(connection: socket.socket) -> bool:
    """An idle connection has nothing to read unless the server has closed it."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))


class Cluster:
    """A cluster as one kubeconfig sees it. `api` needs a token in that file; the rest takes any credentials."""

    def __init__(self, kubeconfig: str | Path | None = None) -> None:
        self.kubeconfig = Path(kubeconfig or os.environ["KUBECONFIG"])

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return run("kubectl", "--kubeconfig", self.kubeconfig, *arguments, stdin=stdin)

    def get(self, *arguments: str) -> Any:
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))

    def apply(self, *objects: Json) -> None:
        self.kubectl("apply", "-f", "-", stdin=as_list(objects))

    def shell(self, namespace: str, pod: str, script: str, stdin: str = "") -> str:
        return self.kubectl("exec", "-i", "-n", namespace, pod, "--", "sh", "-c", script, stdin=stdin)

    def token(self, namespace: str, service_account: str, audience: str | None = AUDIENCE) -> str:
        """A runtime's token for the Sandbox API, or with no audience, a token for Kubernetes itself."""
        flags = ["--audience", audience] if audience else []
        return self.kubectl("create", "token", "-n", namespace, service_account, "--duration", "2h", *flags).strip()

    @cached_property
    def api(self) -> Http:
        server = self._config["clusters"][0]["cluster"]
        authority = base64.b64decode(server["certificate-authority-data"]).decode()
        token = self._config["users"][0]["user"]["token"]
        return Http(server["server"], token, ssl.create_default_context(cadata=authority))

    def write_kubeconfig(self, path: Path, namespace: str = SYSTEM_NAMESPACE, account: str = "sandboxclaim") -> Path:
        """Writes a kubeconfig for this cluster that holds a ServiceAccount's rights and no others."""
        path.touch(mode=0o600)
        path.write_text(json.dumps({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": self._config["clusters"][0]["cluster"]}],
            "users": [{"name": account, "user": {"token": self.token(namespace, account, audience=None)}}],
            "contexts": [{"name": account, "context": {"cluster": "cluster", "user": account, "namespace": namespace}}],
            "current-context": account,
        }))
        return path

    @cached_property
    def _config(self) -> Any:
        return json.loads(self.kubectl("config", "view", "--raw", "--minify", "--flatten", "-o", "json"))


def chart_objects(cluster: Cluster, groups: Sequence[str], namespace: str = SYSTEM_NAMESPACE,
                  helm_flags: Sequence[str] = (), release: str = "sandboxclaim") -> list[Json]:
    """The chart's ServiceAccount and its objects of some API groups, for a daemon that runs outside a pod."""
    rendered = run("helm", "template", release, CHART, "--namespace", namespace, *helm_flags)
    # kubectl reads the YAML, so that the demo needs no Python package.
    as_lines = ["create", "--dry-run=client", "--validate=false", "-n", namespace, "-o", r'jsonpath={@}{"\n"}']
    objects = map(json.loads, cluster.kubectl(*as_lines, "-f", "-", stdin=rendered).splitlines())
    return [each for each in objects if each["kind"] == "ServiceAccount" or each["apiVersion"].split(".")[0] in groups]


def install_chart(cluster: Cluster, namespace: str = SYSTEM_NAMESPACE, helm_flags: Sequence[str] = ()) -> None:
    """Installs the chart's CRDs, roles and admission policy, without its Deployment."""
    cluster.kubectl("apply", "--server-side", "-f", CHART / "crds")
    cluster.kubectl("wait", "--for", "condition=Established", "-f", CHART / "crds")
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    cluster.apply(*chart_objects(cluster, ["rbac", "admissionregistration"], namespace, helm_flags))


def content_volume(namespace: str, folder: Path, size: str = "10Gi") -> Json:
    """A hostPath volume over `folder`, reserved for the content PVC of `namespace`."""
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": f"{namespace}-content"},
        "spec": {
            "capacity": {"storage": size},
            "accessModes": ["ReadWriteMany", "ReadWriteOnce"],
            "hostPath": {"path": str(folder)},
            "claimRef": {"namespace": namespace, "name": f"workspace-{namespace}-content"},
        },
    }


class Daemon:
    """`sandboxclaim serve` as a child process, ready when the constructor returns."""

    def __init__(self, binary: str | Path, kubeconfig: Path, log: Path, *flags: str | Path,
                 host: str = "127.0.0.1", port: int | None = None, pause: float = 0.1) -> None:
        self.binary = binary
        self.log = log
        self.address = f"{host}:{port or free_port()}"
        self.url = f"http://{self.address}"
        metrics_address = f"127.0.0.1:{free_port()}"
        self.metrics = Http(f"http://{metrics_address}")
        command = [binary, "serve", "--kubeconfig", kubeconfig, "--listen", self.address,
                   "--metrics-listen", metrics_address, *([] if host == "127.0.0.1" else ["--insecure-http"]), *flags]
        with log.open("ab") as output:
            # In a session of its own, so that Ctrl-C leaves the stopping to its owner.
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                            start_new_session=True)
        try:
            wait_for("the daemon to be ready", self._is_ready, pause=pause)
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise Failure(f"the daemon exited with {self.process.returncode}:\n{self.log.read_text()[-4000:]}")
        try:
            return self.metrics.request("GET", "/readyz").status == 200
        except ConnectionError:
            return False
