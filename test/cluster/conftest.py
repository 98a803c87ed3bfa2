"""The suite shares one cluster. Tests run one at a time, because each daemon watches every namespace."""

import os
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from kube import CHART, Cluster, Failure

pytest.register_assert_rewrite("install", "project", "standing", "tenant")

from install import DAEMON_USER, RestartableDaemon, install_release, usual_flags  # noqa: E402
from project import Issuer, Project  # noqa: E402
from standing import SandboxController, controller_notice  # noqa: E402
from tenant import Tenant  # noqa: E402

RAN_SANDBOXES = pytest.StashKey()


def setting(name):
    if name not in os.environ:
        pytest.exit(f"{name} is not set; run these tests with ./dev test", returncode=2)
    return Path(os.environ[name]).resolve()


@pytest.fixture(scope="session")
def binary():
    return setting("SANDBOXCLAIM_BINARY")


@pytest.fixture(scope="session")
def cluster_state():
    return setting("SANDBOXCLAIM_CLUSTER")


@pytest.fixture(scope="session")
def cluster(cluster_state):
    """The throw-away cluster, never the one in the user's own kubeconfig, with the chart installed."""
    cluster = Cluster(cluster_state / "kubeconfig")
    os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
    install_release("--set", "replicas=0")
    cluster.kubectl("wait", "--for", "condition=Established", "-f", CHART / "crds")
    return cluster


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Without a control plane, every later test would fail only after its whole timeout."""
    if not (yield).get_result().failed:
        return
    try:
        Cluster(setting("SANDBOXCLAIM_CLUSTER") / "kubeconfig").kubectl("get", "namespaces", "--request-timeout=60s")
    except Failure as failure:
        item.session.shouldfail = f"the control plane is down: {failure}"


@pytest.fixture(scope="session")
def export(cluster_state):
    """The folder behind every content volume. It goes with the cluster, after the last pod that mounts it."""
    folder = cluster_state / "export"
    folder.mkdir(exist_ok=True)
    os.chown(folder, 65532, 65532)
    return folder


@pytest.fixture(scope="session")
def daemon_kubeconfig(cluster, tmp_path_factory):
    return cluster.write_kubeconfig(tmp_path_factory.mktemp("credentials") / "kubeconfig")


@pytest.fixture(scope="session")
def past_the_policy(cluster):
    """An administrator who passes for the daemon."""
    return cluster.api.with_headers({"Impersonate-User": DAEMON_USER, "Impersonate-Group": "system:masters"})


@pytest.fixture(scope="session")
def serving(binary, daemon_kubeconfig, export, tmp_path_factory):
    @contextmanager
    def serve():
        log = tmp_path_factory.mktemp("daemon") / "log"
        daemon = RestartableDaemon(binary, daemon_kubeconfig, log, *usual_flags(export))
        daemon.start()
        try:
            yield daemon
        finally:
            print(f"the end of {log}:\n{log.read_text()[-3000:]}")
            daemon.stop()
    return serve


@pytest.fixture
def daemon(serving):
    with serving() as running:
        yield running


@pytest.fixture
def tenant(cluster, daemon):
    with closing(Tenant(cluster, daemon.url)) as made:
        yield made


@pytest.fixture
def neighbour(cluster, daemon):
    with closing(Tenant(cluster, daemon.url)) as made:
        yield made


@pytest.fixture(scope="module")
def unserved(cluster):
    """A namespace with no daemon running, for what the API server does by itself."""
    with closing(Tenant(cluster)) as made:
        yield made


@pytest.fixture
def project(tenant, export):
    return Project(tenant, export)


@pytest.fixture
def issuer(binary, tmp_path):
    return Issuer(binary, tmp_path)


@pytest.fixture(scope="module")
def sandbox_controller(cluster, pytestconfig):
    """For one module, so that the others find a cluster without the Sandbox CRD."""
    pytestconfig.stash[RAN_SANDBOXES] = True
    with closing(SandboxController(cluster)) as running:
        yield running


def pytest_terminal_summary(terminalreporter, config):
    if RAN_SANDBOXES in config.stash:
        terminalreporter.write_line(controller_notice())
