"""The chart's release, and a daemon that runs with its ServiceAccount."""

import re

from kube import CHART, SYSTEM_NAMESPACE, Daemon, free_port, run

DAEMON_USER = f"system:serviceaccount:{SYSTEM_NAMESPACE}:sandboxclaim"
UNKNOWN_TOKEN = "a-token-that-nobody-issued"
DENIAL = "a request that the chart's role forbids"
LOG_FAULTS = {
    "a sanitizer report": r"\w+Sanitizer|runtime error:",
    "a token": rf"eyJ[\w-]{{16}}|{UNKNOWN_TOKEN}",
    DENIAL: r"cannot \w+ resource",
}


def install_release(*flags):
    run("helm", "upgrade", "--install", "--reset-values", "--take-ownership", "sandboxclaim", CHART,
        "--namespace", SYSTEM_NAMESPACE, "--create-namespace", *flags)


def usual_flags(export):
    return ["--workspace-content-path", export, "--claim-policy-grace", "0s"]


def write_certificate(folder, name, kind="IP"):
    certificate, key = folder / "tls.crt", folder / "tls.key"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1",
        "-subj", "/CN=sandboxclaim", "-addext", f"subjectAltName={kind}:{name}", "-out", certificate, "-keyout", key)
    return certificate, key


def assert_clean(log, tolerated=()):
    for fault, pattern in LOG_FAULTS.items():
        found = re.search(pattern, log)
        assert not found or fault in tolerated, \
            f"the daemon's log holds {fault}:\n{log[max(0, found.start() - 300):found.end() + 3000]}"


class RestartableDaemon:
    """Keeps its address over restarts. Every stop must be a clean one."""

    def __init__(self, binary, kubeconfig, log, *flags):
        self._port = free_port()
        self._fixed = (binary, kubeconfig, log, "--log-level", "debug")
        self._flags = flags
        self._running = None
        self.log = log
        self.tolerated = []
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self, *flags):
        """Flags, if given, replace the usual ones."""
        self._running = Daemon(*self._fixed, *(flags or self._flags), port=self._port)

    def stop(self):
        if self._running:
            running, self._running = self._running, None
            status = running.stop()
            assert_clean(self.log.read_text(), self.tolerated)
            assert status == 0, self.log.read_text()[-3000:]

    def restart_adding(self, *flags):
        self.restart(*self._flags, *flags)

    def restart(self, *flags):
        self.stop()
        self.start(*flags)

    def readiness(self):
        return self._running.metrics.request("GET", "/readyz")

    def leads(self):
        return re.findall(r'"message":"(starting|leading|no longer leading)"', self.log.read_text())[-1] == "leading"

    def crash(self):
        running, self._running = self._running, None
        running.process.kill()
        running.process.wait()
