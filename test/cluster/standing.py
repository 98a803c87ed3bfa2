"""Standing workspaces, and the controller that runs them: agent-sandbox if it is given, or else our stand-in."""

import json
import os
import subprocess
from pathlib import Path

from kube import BUSYBOX, PEER_FLAGS, as_list, content_volume, run
from objects import condition, uid_of
from stand_in import CRD, StandInController
from tenant import Tenant, eventually

PEER, PEER_CRDS = os.environ.get("SANDBOXCLAIM_PEER"), os.environ.get("SANDBOXCLAIM_PEER_CRDS")
# A shell that ends as soon as it is asked to.
IDLE = ["sh", "-c", "trap exit TERM; sleep 3600 & wait"]


def controller_notice():
    if PEER:
        return f"Sandboxes ran under agent-sandbox: {PEER}"
    return "Sandboxes ran under our stand-in, not agent-sandbox; set SANDBOXCLAIM_PEER and SANDBOXCLAIM_PEER_CRDS"


class RealController:
    def __init__(self, cluster):
        self._process = subprocess.Popen([PEER, *PEER_FLAGS.split(), "--zap-log-level=error"],
                                         env={**os.environ, "KUBECONFIG": str(cluster.kubeconfig)})

    def stop(self):
        self._process.terminate()
        self._process.wait(60)


class SandboxController:
    """Installs the CRD and runs the controller. `close` takes both away again."""

    def __init__(self, cluster):
        assert bool(PEER) == bool(PEER_CRDS), "SANDBOXCLAIM_PEER and SANDBOXCLAIM_PEER_CRDS go together"
        self._cluster = cluster
        self._running = None
        self._on_definitions("apply", "--server-side")
        self._on_definitions("wait", "--for", "condition=Established")
        self.start()

    def start(self):
        self._running = (RealController if PEER else StandInController)(self._cluster)

    def stop(self):
        self._running.stop()

    def close(self):
        self.stop()
        self._on_definitions("delete")

    def _on_definitions(self, *command):
        self._cluster.kubectl(*command, "-f", PEER_CRDS or "-", stdin=json.dumps(CRD))


class StandingWorkspace(Tenant):
    """What `workspace render` prints, applied and running, in a namespace of its own with a volume in `folder`."""

    name = "coder"

    def __init__(self, binary, cluster, folder, *flags, image=BUSYBOX, command=IDLE):
        self.binary, self.cluster = binary, cluster
        super().__init__(cluster)
        self.files = Path(folder) / self.namespace
        self.files.mkdir()
        self.files.chmod(0o777)
        volume = content_volume(self.namespace, self.files)
        volume["spec"]["claimRef"]["name"] = "agent-workspace"
        self.create(volume)
        self._values = json.dumps({
            "namespace": {"name": self.namespace}, "sandbox": {"id": self.name},
            "workspace": {"container": {"image": image, "command": command, "resources": {"requests": {"cpu": "1m"}}}}})
        self._flags = flags
        self.apply()

    def apply(self, *more_flags):
        """Renders with the first flags and these. A pod that exists stays as it is."""
        rendered = run(self.binary, "workspace", "render", "-f", "-", "-o", "json", *self._flags, *more_flags,
                       stdin=self._values)
        self.cluster.kubectl("apply", "-f", "-", stdin=as_list(json.loads(rendered)["items"]))

    def pod(self):
        return self.get("Pod", self.name)

    def await_ready(self, other_than=None):
        """Returns the pod. `other_than` is one that is being replaced."""
        def ready():
            pod = self.pod()
            is_new = pod and not (other_than and uid_of(pod) == uid_of(other_than))
            both = is_new and all(condition(each).get("status") == "True"
                                  for each in (pod, self.get("Sandbox", self.name)))
            return pod if both else None
        return eventually("the workspace's pod", ready)

    def replace_pod(self):
        old = self.pod()
        self.delete("Pod", self.name)
        return self.await_ready(other_than=old)

    def shell(self, script):
        return self.cluster.shell(self.namespace, self.name, script).strip()

    def command(self, name, *flags, status):
        """Runs `audit` or `smoke` on it."""
        done = subprocess.run([self.binary, name, "-n", self.namespace, self.name, *flags], capture_output=True,
                              text=True, timeout=300)
        assert done.returncode == status and "Sanitizer" not in done.stderr, done.stdout + done.stderr
        return done.stdout
