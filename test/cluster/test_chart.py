"""The chart as rendered, and as a running install."""

import json
import re
import shutil
import ssl
from contextlib import closing

import pytest
import yaml
from install import assert_clean, install_release, write_certificate
from kube import CHART, CLUSTER, SYSTEM_NAMESPACE, Failure, content_volume, run
from objects import manifest
from project import TARGET, Person, Project, declaration, files_in
from tenant import Agent, Shell, Tenant, eventually, refusal


def render(*flags):
    return run("helm", "template", "sandboxclaim", CHART, "--namespace", "elsewhere", *flags)


def rendered(kind, *flags):
    return next(each for each in yaml.safe_load_all(render(*flags)) if each["kind"] == kind)


def daemon_container(*flags):
    return rendered("Deployment", *flags)["spec"]["template"]["spec"]["containers"][0]


def test_it_renders_the_same_each_time():
    assert render("--include-crds") == render("--include-crds")


def test_several_replicas_need_an_election():
    assert rendered("Deployment")["spec"]["replicas"] == 2
    assert "--leader-elect=true" in daemon_container()["args"]
    with pytest.raises(Failure, match="leader election"):
        render("--set", "leaderElection=false")
    alone = rendered("Deployment", "--set", "leaderElection=false,replicas=1")["spec"]
    assert alone["strategy"] == {"type": "Recreate"}


def test_a_misspelt_value_is_refused():
    with pytest.raises(Failure, match="watchNamespace"):
        render("--set", "watchNamespace=a")


def test_the_default_image_names_no_registry():
    assert re.fullmatch(r"sandboxclaim:[\d.]+", daemon_container()["image"])


def test_the_policy_follows_the_releases_namespace_and_is_named_for_its_rules():
    name = rendered("ValidatingAdmissionPolicy")["metadata"]["name"]
    assert re.fullmatch(r"sandboxclaim-sandbox-claim-[0-9a-f]{8}", name)
    assert rendered("ValidatingAdmissionPolicy", "--namespace", "other")["metadata"]["name"] != name
    assert "'system:serviceaccount:elsewhere:sandboxclaim'" in json.dumps(rendered("ValidatingAdmissionPolicy"))


@pytest.mark.parametrize("value, flag", [
    ("workspaceContent.existingClaim=export", "--workspace-content-path=/workspace-content"),
    ("workspaceContent.scoped=true", "--workspace-content-scoped"),
    ("workspaceContent.createClaims=false", "--create-content-pvc=false"),
    ("watchNamespaces={a,b}", "--watch-namespace=b"),
    ("allowEgressNamespaces={a,b}", "--allow-egress-namespace=b"),
    ("workspaceContent.sessionRetention=720h", "--session-retention=720h"),
    ("operator.sandboxAPI.claimPolicyGrace=5s", "--claim-policy-grace=5s"),
    ("delegation.jwksUrl=https://keys.example/jwks", "--delegation-jwks=https://keys.example/jwks"),
    ("logLevel=debug", "--log-level=debug"),
])
def test_a_value_becomes_a_flag(value, flag):
    assert flag in daemon_container("--set", value)["args"]
    assert flag not in daemon_container()["args"]


@pytest.fixture
def image(cluster_state, binary, tmp_path):
    """The binary under test and the libraries it loads."""
    rootfs = tmp_path / "rootfs"
    for library in re.findall(r"(/\S+) \(0x", run("ldd", binary)):
        copy = rootfs / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
    run("strip", "--strip-debug", "-o", rootfs / "sandboxclaim", binary)
    run("chmod", "-R", "a+rX", rootfs)
    run(CLUSTER, "image", cluster_state, "localhost/sandboxclaim:test", rootfs, "/sandboxclaim")
    shutil.rmtree(rootfs)
    return {"repository": "localhost/sandboxclaim", "tag": "test"}


@pytest.fixture
def installed(cluster, image, export, issuer, tmp_path):
    """The chart's own Deployment, in a restricted namespace. Gives its URL and a context that trusts it."""
    def system(*arguments):
        return cluster.kubectl("-n", SYSTEM_NAMESPACE, *arguments)

    address = system("get", "service", "sandboxclaim", "-o", "jsonpath={.spec.clusterIP}")
    certificate, key = write_certificate(tmp_path, address)
    system("label", "--overwrite", "namespace", SYSTEM_NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
    system("create", "secret", "tls", "sandboxclaim-tls", "--cert", certificate, "--key", key)
    volume = content_volume(SYSTEM_NAMESPACE, export)
    claim = manifest("PersistentVolumeClaim", None, metadata=volume["spec"]["claimRef"], spec={
        "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}})
    cluster.apply(volume, claim)
    values = tmp_path / "values.json"
    values.write_text(json.dumps({
        "image": image,
        "workspaceContent": {"existingClaim": claim["metadata"]["name"]},
        "operator": {"sandboxAPI": {"claimPolicyGrace": "0s"}},
        "delegation": {"jwks": issuer.key_set.read_text()},
        "resources": {"limits": {"memory": "2Gi"}},  # the sanitizers need it
    }))
    try:
        install_release("--values", values)
        system("rollout", "status", "deployment/sandboxclaim", "--timeout=90s")
        yield f"https://{address}:8443", ssl.create_default_context(cafile=certificate)
        assert_clean(system("logs", "--selector", "app.kubernetes.io/name=sandboxclaim", "--tail=-1"))
    finally:
        print(system("describe", "pods"))
        install_release("--set", "replicas=0")
        system("delete", "secret", "sandboxclaim-tls")
        eventually("the daemon's pod to go", lambda: not system("get", "pods", "-o", "name"))


def test_the_installed_daemon_does_the_whole_job(cluster, installed, export, issuer, binary, tmp_path):
    """Here it runs as uid 65532, over TLS, and a person reaches it through the API server."""
    url, tls = installed
    with closing(Tenant(cluster, url)) as tenant:
        project = Project(tenant, export, mounts=[{"role": "scratch"}, {"role": "project"}])
        agent = Agent(url, project.agent.token, "agent", tls)

        def routed():
            try:
                return agent.touch("nothing").status == 404
            except ConnectionError:
                return False

        eventually("the Service to be routed", routed)
        person = Person(binary, cluster, tenant, tmp_path, "edit")
        (tmp_path / "in").mkdir()
        (tmp_path / "in" / "seed").write_text("seed\n")
        person.run("import", TARGET, tmp_path / "in")
        got = agent.acquire()
        assert Shell(got["addresses"]["http"]).run("""cd /workspace && echo more >>seed && mkdir closed &&
            echo inside >closed/file && chmod 0 closed/file closed && echo done""") == "done"
        assert agent.post(got["name"] + "/sync").status == 200
        person.run("export", TARGET, tmp_path / "out")
        assert files_in(tmp_path / "out") == {"seed": "seed\nmore\n", "closed/file": "inside\n"}

        declared = issuer.agent_for(agent, tenant, "two").ask("two", declaration=declaration("project", "shop"))
        assert refusal(declared) == (422, "MountNotFound") and "arena/workspaces/shop/user" in declared.text
        agent.release(immediate=True)
        tenant.await_gone("SandboxClaim", got["name"])
