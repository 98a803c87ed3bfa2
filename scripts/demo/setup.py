"""Sets the stage on a throw-away cluster or on the user's own, and undoes what it did."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import kube
from demo import objects
from demo.stage import CLAIMS, Stage, is_ready
from kube import Cluster, Daemon, Failure, Json, as_list, wait_for

PUBLIC_BUSYBOX = "busybox:1.37.0"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"


def on_local_cluster(cluster: Cluster, binary: Path, cleanup: ExitStack, real_pods: bool) -> Stage:
    """Whoever started the cluster takes it down, with everything in it."""
    namespace = "demo"
    state = Path(os.environ["SANDBOXCLAIM_CLUSTER"])
    content = state / "content"
    content.mkdir()
    if not real_pods:
        node = subprocess.Popen([sys.executable, kube.ROOT / "scripts" / "simulated_node.py"], start_new_session=True)
        cleanup.callback(node.terminate)
    kube.install_chart(cluster)
    cluster.apply(objects.namespace(namespace), kube.content_volume(namespace, content),
                  objects.workspace(namespace, None))
    populate(cluster, namespace, kube.BUSYBOX, has_workspace=True)
    # Without root, the cluster maps no uid for the daemon to hand a sandbox's directory to.
    flags = ["--workspace-content-path", str(content), "--claim-policy-grace", "1s"] if real_pods else []
    daemon = Daemon(binary, cluster.write_kubeconfig(state / "daemon.kubeconfig"), state / "daemon.log", *flags,
                    host=kube.HOST_IP if real_pods else "127.0.0.1")
    cleanup.callback(stop, daemon)
    description = (f"Kubernetes {version(cluster)} on this machine, with real pods and NetworkPolicy enforced."
                   if real_pods else
                   f"Kubernetes {version(cluster)} on this machine: a real control plane and a SIMULATED node.\n"
                   "No container runs, so this script calls for the agents. Real pods need root.")
    return Stage(cluster, namespace, daemon, description, real_pods, has_workspace=True, pods_reach_daemon=real_pods)


def check_own_cluster(cluster: Cluster, storage_class: str | None) -> None:
    daemons = cluster.get("deployments", "--all-namespaces", "-l", "app.kubernetes.io/name=sandboxclaim")["items"]
    if daemons:
        raise Failure(f"sandboxclaim is installed in namespace {daemons[0]['metadata']['namespace']}, and the demo's "
                      "own daemon would compete with it; use another cluster, or leave out --kubeconfig")
    if storage_class:
        cluster.get("storageclass", storage_class)


def on_own_cluster(cluster: Cluster, binary: Path, cleanup: ExitStack, image: str | None,
                   storage_class: str | None) -> Stage:
    """Changes nothing that exists. Each removal is registered before its object is made, in case of Ctrl-C."""
    check_own_cluster(cluster, storage_class)
    namespace = f"sandboxclaim-demo-{secrets.token_hex(3)}"
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    has_workspace = bool(storage_class) or has_default_storage(cluster)
    print(f"Setting up namespace {namespace}", flush=True)
    cleanup.callback(print, f"Removed namespace {namespace} and everything else that the demo made.")
    add_missing_crds(cluster, cleanup)

    rbac = kube.chart_objects(cluster, ["rbac"], namespace, release=namespace)
    top_level = [objects.namespace(namespace), *rbac, *([objects.workspace(namespace, storage_class)] * has_workspace)]
    cleanup.callback(cluster.kubectl, "delete", "--ignore-not-found", "--timeout", "5m", "-f", "-",
                     stdin=as_list(top_level))
    cluster.kubectl("create", "-f", "-", stdin=as_list(top_level))
    cleanup.callback(drop_finalizers, cluster, namespace)
    populate(cluster, namespace, image or default_image(cluster), has_workspace)

    kubeconfig = cluster.write_kubeconfig(folder / "kubeconfig", namespace)
    daemon = Daemon(binary, kubeconfig, folder / "daemon.log", "--watch-namespace", namespace)
    cleanup.callback(stop, daemon)
    description = (f"Your cluster, Kubernetes {version(cluster)}. The daemon runs on this machine, where pods cannot "
                   "reach it,\nso this script carries each agent's call, with the token from that agent's pod.")
    return Stage(cluster, namespace, daemon, description, True, has_workspace, pods_reach_daemon=False)


def version(cluster: Cluster) -> str:
    return str(json.loads(cluster.kubectl("get", "--raw", "/version"))["gitVersion"])


def has_default_storage(cluster: Cluster) -> bool:
    classes = cluster.get("storageclasses")["items"]
    return any(each["metadata"].get("annotations", {}).get(DEFAULT_CLASS) == "true" for each in classes)


def default_image(cluster: Cluster) -> str:
    """A cluster from `./dev cluster up` can pull nothing, and holds a busybox of its own."""
    held = cluster.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.images[*].names[*]}").split()
    return kube.BUSYBOX if kube.BUSYBOX in held else PUBLIC_BUSYBOX


def add_missing_crds(cluster: Cluster, cleanup: ExitStack) -> None:
    for path in sorted((kube.CHART / "crds").iterdir()):
        if not cluster.kubectl("get", "--ignore-not-found", "-o", "name", "-f", path):
            cleanup.callback(cluster.kubectl, "delete", "--ignore-not-found", "-f", path)
            cluster.kubectl("create", "-f", path)
    cluster.kubectl("wait", "--for", "condition=Established", "-f", kube.CHART / "crds")


def drop_finalizers(cluster: Cluster, namespace: str) -> None:
    """The daemon has stopped, and the namespace cannot go while a claim waits for it."""
    for claim in cluster.kubectl("get", CLAIMS, "-n", namespace, "-o", "name").split():
        cluster.kubectl("patch", "-n", namespace, claim, "--type", "merge", "-p", '{"metadata": {"finalizers": null}}')


def populate(cluster: Cluster, namespace: str, image: str, has_workspace: bool) -> None:
    wait_for("the namespace's default ServiceAccount",
             lambda: cluster.kubectl("get", "--ignore-not-found", "-n", namespace, "serviceaccount", "default"))
    items = [*objects.tools(image, has_workspace), *objects.agents(), *objects.pods(image)]
    cluster.kubectl("create", "-n", namespace, "-f", "-", stdin=as_list(items))
    wait_for("the agents' pods to run", lambda: all(map(has_started, cluster.get("pods", "-n", namespace)["items"])))


def has_started(pod: Json) -> bool:
    for container in pod["status"].get("containerStatuses", []):
        if container["state"].get("waiting", {}).get("reason") in ("ImagePullBackOff", "InvalidImageName"):
            raise Failure(f"the cluster cannot pull {container['image']}; name a busybox image with --image")
    return is_ready(pod)


def stop(daemon: Daemon) -> None:
    if status := daemon.stop():
        raise Failure(f"the daemon exited with {status}:\n{daemon.log.read_text()[-4000:]}")
