"""An install of the chart with its image, and the teams that use it."""

import json
import os
import ssl
import subprocess
from pathlib import Path

from install import DENIAL, assert_clean
from kube import CHART, ROOT, SYSTEM_NAMESPACE, Http, run
from objects import WORKSPACE, manifest, name_of
from project import TARGET, files_in
from tenant import Shell, Tenant, eventually

REGISTRY = "localhost:5000"
IMAGE = f"{REGISTRY}/sandboxclaim"
ARCHIVE = f"oci-archive:{ROOT}/build/image.tar"
SERVICE = "sandboxclaim." + SYSTEM_NAMESPACE + ".svc"


def start_registry(state):
    """On the cluster's own loopback, so it ends with the cluster."""
    (state / "registry.yaml").write_text(json.dumps({
        "version": "0.1", "storage": {"filesystem": {"rootdirectory": str(state / "registry")}},
        "http": {"addr": REGISTRY}}))
    with (state / "log" / "registry.log").open("w") as log:
        subprocess.Popen(["docker-registry", "serve", state / "registry.yaml"], stdout=log, stderr=log)
    settings = state / ".config" / "containers" / "registries.conf"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'[[registry]]\nlocation = "{REGISTRY}"\ninsecure = true\n')
    os.environ["HOME"] = str(state)
    push = ["skopeo", "copy", ARCHIVE, f"docker://{IMAGE}:0.1.0"]
    eventually("the push", lambda: subprocess.run(push).returncode == 0)


def finds_no(cluster, *arguments):
    return not cluster.kubectl("get", *arguments, "-o", "name")


class Release:
    """Whatever a test has installed. Closing it checks the logs, and leaves the cluster without it."""

    def __init__(self, cluster, binary, folder):
        self.cluster, self.binary, self.folder = cluster, binary, folder
        self.tolerated = []
        self._teams = []
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.apply(manifest("Namespace", SYSTEM_NAMESPACE, labels=restricted))

    def close(self):
        print(self.cluster.kubectl("get", "pods,sandboxclaims", "--all-namespaces"), logs := self.logs(), sep="\n")
        restarts = self.cluster.kubectl("get", "pods", "--all-namespaces", "-l", "!job-name,!k8s-app", "-o",
                                        "jsonpath={.items[*].status.containerStatuses[*].restartCount}")
        for team in self._teams:
            team.close()
        self.helm("uninstall", "sandboxclaim", "--no-hooks", "--ignore-not-found")
        self.system("delete", "pods,leases", "--all", "--force")
        assert_clean(logs, self.tolerated)
        assert set(restarts.split()) <= {"0"}, "a container has crashed"

    def system(self, *arguments, stdin=""):
        return self.cluster.kubectl("-n", SYSTEM_NAMESPACE, *arguments, stdin=stdin)

    def logs(self):
        return subprocess.run(["kubectl", "logs", "-n", SYSTEM_NAMESPACE, "-l", "app.kubernetes.io/name=sandboxclaim",
                               "--tail=300"], capture_output=True, text=True).stdout

    def expect_denials(self):
        """From here on, the daemon loses rights before it stops."""
        assert_clean(self.logs())
        self.tolerated.append(DENIAL)

    def helm(self, *arguments):
        return run("helm", *arguments, "--namespace", SYSTEM_NAMESPACE)

    def values(self, **more):
        path = self.folder / "values.json"
        path.write_text(json.dumps({"image": {"repository": IMAGE},
                                    "operator": {"sandboxAPI": {"claimPolicyGrace": "2s"}}, **more}))
        return "--values", path

    def install(self, chart=CHART, **values):
        self.helm("upgrade", "--install", "sandboxclaim", chart, *self.values(**values))
        self.await_rollout()

    def await_rollout(self):
        self.system("rollout", "status", "deployment/sandboxclaim", "--timeout=120s")

    def address(self):
        return self.system("get", "service", "sandboxclaim", "-o", "jsonpath={.spec.clusterIP}")

    def replicas(self):
        return self.system("get", "pods", "-l", "app.kubernetes.io/name=sandboxclaim", "-o",
                           "jsonpath={.items[*].status.podIP}").split()

    def metrics(self):
        return [Http(f"http://{address}:8080").request("GET", "/metrics").text for address in self.replicas()]

    def command(self, *arguments, status=0):
        done = subprocess.run([self.binary, *arguments], capture_output=True, text=True, timeout=240)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def add_team(self, **storage):
        self._teams.append(Team(self, storage))
        return self._teams[-1]


class NamedAddress(ssl.SSLContext):
    """The tests run on the node, which has no cluster DNS, so they dial the Service's address and expect its name."""

    def wrap_socket(self, connection, **options):
        return super().wrap_socket(connection, **{**options, "server_hostname": SERVICE})


class Team(Tenant):
    """A namespace whose one sandbox promotes to TARGET."""

    def __init__(self, release, storage):
        super().__init__(release.cluster, "http://unset")
        self.release = release
        self.storage = storage

    def move_in(self, **entry):
        self.add_workspace(storage={"size": "1Gi", "storageClass": "local", **self.storage})
        return self.connect(self.set_up({"filesystem": WORKSPACE, "workload": "Pod"}, {"targetPath": TARGET, **entry},
                                        maxConcurrent=8))

    def at(self, address, port, token, timeout=45):
        """The daemon, under the authority that it has published here."""
        published = eventually("the authority", lambda: self.get("ConfigMap", "sandboxclaim-ca"))
        tls = NamedAddress(ssl.PROTOCOL_TLS_CLIENT)
        tls.verify_flags |= ssl.VERIFY_X509_STRICT
        tls.load_verify_locations(cadata=published["data"]["ca.crt"])
        return Http(f"https://{address}:{port}", token, tls, timeout=timeout)

    def connect(self, agent):
        address = self.release.address()

        def is_routed():
            try:
                return self.at(address, 8443, "", timeout=2).request("GET", "/").status == 404
            except ssl.SSLCertVerificationError:
                raise
            except OSError:
                return False

        eventually("the Service to be routed", is_routed)
        self.agent = agent
        agent.http = self.at(address, 8443, agent.token)
        return self

    def work(self, script, session="one"):
        got = self.agent.acquire(session)
        assert Shell(got["addresses"]["http"]).run(f"cd /workspace && {script} && echo done") == "done"
        return got["name"]

    def versions(self, verb, *arguments):
        return self.release.command("versions", verb, "-n", self.namespace, TARGET, *arguments)

    def volume_folder(self):
        volume = self.get("PersistentVolumeClaim", f"workspace-{self.namespace}-content")["spec"]["volumeName"]
        return Path(self.get("PersistentVolume", volume)["spec"]["hostPath"]["path"])

    def files_at_head(self, folder):
        store = folder / self.namespace / self.namespace / TARGET / ".arena"
        return files_in(store / "versions" / (store / "HEAD").read_text())

    def volume_agents(self):
        return [pod for pod in self.list("Pod") if name_of(pod).startswith("sandboxclaim-volume-agent")]
