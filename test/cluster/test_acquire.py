"""From an acquire to a running sandbox, and what that sandbox is like inside."""

import http.client
import ssl

import pytest
from install import write_certificate
from objects import LABEL, LIMITS, also_serving, class_spec, condition, manifest, name_of, uid_of
from tenant import Agent, Shell, eventually, in_background, refusal, throughout

OWNED = ["Deployment", "Service", "NetworkPolicy"]


def test_an_acquire_gives_a_running_sandbox_that_goes_with_its_claim(cluster, tenant):
    ports = [{"name": "http", "port": 8080}, {"name": "files", "port": 8081}]
    agent = tenant.set_up({"ports": ports, "args": also_serving(8081)})
    got = agent.acquire(requestedBy={"subject": "someone", "agent": "agent"})
    name, sandbox = got["name"], got["name"] + "-sandbox"

    host = tenant.get("Service", sandbox)["spec"]["clusterIP"]
    assert got["created"] is True and got["addresses"] == {"http": f"{host}:8080", "files": f"{host}:8081"}
    assert Shell(got["addresses"]["http"]).run("echo hello") == "hello"

    claim = tenant.get("SandboxClaim", name)
    assert uid_of(claim) == got["uid"] and claim["metadata"]["generateName"] == "agent-sbx-"
    assert claim["spec"] == {
        "agentRuntimeRef": {"name": "agent"}, "classRef": {"name": "shell", "kind": "SandboxClass"},
        "sessionID": "one", "handle": "shell/default", "maxInstances": 1,
        "requestedBy": {"subject": "someone", "agent": "agent"}}
    labels = claim["metadata"]["labels"]
    assert (labels[LABEL + "sandbox-agent-runtime"], labels[LABEL + "sandbox-session"]) == ("agent", "one")
    [owner] = claim["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["blockOwnerDeletion"], owner.get("controller", False)) == ("AgentRuntime", True, False)
    status = claim["status"]
    assert (status["phase"], status["addresses"], status["sandboxName"]) == ("Bound", got["addresses"], sandbox)
    assert cluster.kubectl("get", "sbclaim", "-n", tenant.namespace, "--no-headers").split()[:6] == [
        name, "Bound", "SandboxReady", "agent", "one", "shell/default"]

    deployment = tenant.get("Deployment", sandbox)["spec"]
    assert (deployment["replicas"], deployment["strategy"]["type"]) == (1, "Recreate")
    assert deployment["selector"]["matchLabels"][LABEL + "sandbox-session"] == "one"
    assert agent.acquire() == {**got, "created": False}

    tenant.delete("SandboxClaim", name)
    for kind in OWNED:
        tenant.await_gone(kind, sandbox)
    eventually("the pod to go", lambda: not tenant.list("Pod"))


def test_the_sandbox_is_locked_down_whatever_its_class(tenant):
    shell = tenant.set_up().shell()
    assert shell.run("id -u; id -g").split() == ["65532", "65532"]
    lines = shell.run("grep -E '^(Cap|NoNew|Seccomp)' /proc/self/status").splitlines()
    process = dict(line.split(":\t") for line in lines)
    assert (int(process["CapBnd"], 16), process["NoNewPrivs"], process["Seccomp"]) == (0, "1", "2")
    assert shell.run("test -e /var/run/secrets || test -e /workspace || echo neither") == "neither"

    [pod] = tenant.list("Pod")
    assert (pod["spec"]["enableServiceLinks"], pod["spec"].get("volumes")) == (False, None)
    assert pod["metadata"]["labels"]["istio.io/dataplane-mode"] == "none"
    probe = pod["spec"]["containers"][0]["readinessProbe"]
    assert probe["tcpSocket"]["port"] in (8080, "http")
    assert (probe["periodSeconds"], probe["failureThreshold"], probe.get("initialDelaySeconds", 0)) == (1, 10, 0)


def test_the_class_shapes_the_pod(tenant):
    toleration = {"key": "sandboxes", "operator": "Exists"}
    shell = tenant.set_up({
        "env": [{"name": "A", "value": "1"}, {"name": "LITERAL", "value": "$(A) $$"}],
        "filesystem": {"readOnlyRoot": True, "scratch": [
            {"name": "tmp", "mountPath": "/tmp", "sizeLimit": "8Mi"},
            {"name": "n" * 63, "mountPath": "/fast", "sizeLimit": "1Mi", "medium": "Memory"}]},
        "readiness": {"port": "http", "httpGet": {"path": "/index.html"}},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [toleration],
        "imagePullSecrets": [{"name": "pull"}],
        "podLabels": {"team": "blue"},
        "podAnnotations": {"example.com/note": "a b"},
    }).shell()
    assert shell.run('echo "$LITERAL"') == "$(A) $$"
    assert "Read-only file system" in shell.run("touch /bin/a")
    assert shell.run("touch /fast/a && stat -f -c %T /fast") == "tmpfs"

    [pod] = tenant.list("Pod")
    spec, [container] = pod["spec"], pod["spec"]["containers"]
    assert (container["resources"]["limits"], container["readinessProbe"]["httpGet"]["path"]) == (LIMITS, "/index.html")
    assert sorted(volume["emptyDir"]["sizeLimit"] for volume in spec["volumes"]) == ["1Mi", "8Mi"]
    assert (spec["nodeSelector"], spec["imagePullSecrets"]) == ({"kubernetes.io/os": "linux"}, [{"name": "pull"}])
    assert toleration in spec["tolerations"]
    assert (pod["metadata"]["labels"]["team"], pod["metadata"]["annotations"]["example.com/note"]) == ("blue", "a b")


def test_a_claim_has_no_address_until_its_pod_is_ready(tenant):
    agent = tenant.set_up({"readiness": {"httpGet": {"path": "/ready"}}})
    asking = in_background(agent.acquire)
    name = name_of(tenant.await_claim("Pending", "Starting"))
    address = eventually("a pod", lambda: next((pod["status"].get("podIP") for pod in tenant.list("Pod")), None))
    assert "addresses" not in tenant.status(name) and not asking.done()
    Shell(f"{address}:8080").run("touch /tmp/www/ready")
    assert asking.result()["name"] == name


def test_acquires_of_one_handle_at_once_share_one_sandbox(tenant):
    agent = tenant.set_up()
    replies = [asking.result() for asking in [in_background(agent.acquire) for _ in range(8)]]
    assert {reply["uid"] for reply in replies} == {uid_of(claim) for claim in tenant.claims()}
    assert len(tenant.claims()) == len(tenant.list("Pod")) == 1


def test_the_longest_names_still_make_valid_objects(tenant):
    runtime, sandbox = "7." + "r" * 251, "s" * 63
    tenant.add_class()
    tenant.add_registry(name=sandbox)
    tenant.create(manifest("AgentRuntime", runtime, {
        "toolRegistryRef": {"name": "tools"},
        "podOverrides": {"serviceAccountName": "caller"},
        "sandbox": {"enabled": True}}))
    agent = tenant.add_caller("caller", runtime)
    request = ("S" * 63, f"{sandbox}/{'i' * 63}")
    assert agent.acquire(*request)["uid"] == agent.acquire(*request)["uid"]


def test_each_kind_of_class_is_looked_up_alone(tenant):
    name = tenant.namespace
    tenant.create(manifest("ClusterSandboxClass", name, class_spec(env=[{"name": "KIND", "value": "cluster"}])))
    agent = tenant.set_up(entry={"class": {"name": name, "kind": "ClusterSandboxClass"}})
    assert agent.shell().run("echo $KIND") == "cluster"
    tenant.add_claim("a", sessionID="a", classRef={"name": name})
    tenant.add_claim("b", sessionID="b", classRef={"name": "shell", "kind": "ClusterSandboxClass"})
    for session in "ab":
        tenant.await_claim("Failed", "ClassNotFound", session)


def test_a_class_edit_reaches_new_claims_and_restarts_nothing(tenant):
    agent = tenant.set_up({"env": [{"name": "EDITION", "value": "first"}]})
    old = agent.acquire()
    [pod] = tenant.sandbox_pods(old["name"])
    tenant.patch("SandboxClass", "shell", spec={"env": [{"name": "EDITION", "value": "second"}]})
    assert Shell(old["addresses"]["http"]).run("echo $EDITION") == "first"
    assert agent.shell("two").run("echo $EDITION") == "second"
    assert [uid_of(each) for each in tenant.sandbox_pods(old["name"])] == [uid_of(pod)]
    assert tenant.get("Deployment", old["name"] + "-sandbox")["metadata"]["generation"] == 1


def test_a_hand_written_claim_binds_but_cannot_stand_in_for_the_registrys(tenant):
    agent = tenant.set_up()
    tenant.add_class("other")
    tenant.add_claim(classRef={"name": "other"}, handle="shell/default")
    assert condition(tenant.await_claim("Bound"))["status"] == "True"
    assert refusal(agent.ask()) == (409, "DeclarationMismatch")


def test_the_api_is_served_over_tls(daemon, tenant, tmp_path):
    certificate, key = write_certificate(tmp_path, "127.0.0.1")
    daemon.restart("--tls-cert", certificate, "--tls-key", key)
    plain = tenant.set_up()
    with pytest.raises((OSError, http.client.HTTPException)):
        plain.ask()
    secure = Agent(daemon.url.replace("http:", "https:"), plain.token, "agent",
                   ssl.create_default_context(cafile=certificate))
    assert secure.acquire()["created"] is True


def test_a_daemon_keeps_to_the_namespaces_it_watches(daemon, tenant, neighbour):
    daemon.restart("--watch-namespace", tenant.namespace)
    outsider = neighbour.set_up()
    neighbour.add_claim()
    tenant.set_up().acquire()
    assert refusal(outsider.ask("two")) == (403, "WrongCaller")
    throughout(1, lambda: [claim.get("status") for claim in neighbour.claims()] == [None])
