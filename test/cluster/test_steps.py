"""`step run` with real pods, as a worker that has only the rights of `step rbac`.

The controller is our stand-in, unless SANDBOXCLAIM_PEER and SANDBOXCLAIM_PEER_CRDS name agent-sandbox's own.
"""

import hashlib
import json
import signal
import subprocess
import uuid
from contextlib import closing

import pytest
from kube import Cluster, Http, run
from objects import manifest, shell_pod
from standing import StandingWorkspace
from step_image import load_image
from tenant import PATIENCE, Tenant, eventually

ROUTE = "/v1/steps/introspect"
GATEWAY_LABELS = {"app.kubernetes.io/name": "inference-gateway"}
# It says which credential it was shown, without giving it away.
GATEWAY = ["sh", "-c", r"""
mkdir -p /tmp/www/cgi-bin && cd /tmp/www && echo ok >index.html
cat >cgi-bin/gateway <<'CGI'
#!/bin/sh
head -c "$CONTENT_LENGTH" >/dev/null
printf 'Content-Type: text/plain\r\n\r\n'
printf %s "${HTTP_AUTHORIZATION#Bearer }" | sha256sum
CGI
chmod +x cgi-bin/gateway
trap exit TERM
httpd -f -p 8080 & wait
"""]
WAITS = 'printf %s "$AGENTWORKFLOWS_API_KEY" >key.new; mv key.new key; until [ -e go ]; do sleep 0.05; done'


class Worker:
    def __init__(self, workspace, gateway, folder):
        self.workspace, self.folder = workspace, folder
        self._gateway_url = f"http://gateway.{gateway.namespace}.svc.cluster.local:80/cgi-bin/gateway"
        self._started = []
        workspace.create(manifest("ServiceAccount", "worker"))
        self.rights = run(workspace.binary, "step", "rbac", "--policy", self._policy(["true"]),
                          "--worker", f"{workspace.namespace}/worker")
        workspace.cluster.kubectl("apply", "-f", "-", stdin=self.rights)
        self.kubeconfig = workspace.cluster.write_kubeconfig(folder / "kubeconfig", workspace.namespace, "worker")

    def start(self, script, *flags, run_id=None, stdin="{}", **agent):
        command = ["sh", "-c", script] if isinstance(script, str) else script
        (self.folder / "input.json").write_text(stdin)
        with (self.folder / "input.json").open() as given:
            self._started.append(subprocess.Popen(
                [self.workspace.binary, "step", "run", "--policy", self._policy(command, **agent), "coder",
                 "--run", run_id or uuid.uuid4().hex, "--kubeconfig", self.kubeconfig,
                 *(flags or ["-o", "json", "--receipts", self.folder / "receipts"])],
                stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return self._started[-1]

    @staticmethod
    def result(process, outcome):
        out, err = process.communicate(timeout=2 * PATIENCE)
        assert process.returncode == (outcome != "Succeeded") and "Sanitizer" not in err, out + err
        assert json.loads(out)["outcome"] == outcome and "awf_" not in out + err, out
        return json.loads(out)

    def step(self, outcome, *arguments, **more):
        return self.result(self.start(*arguments, **more), outcome)

    def waiting(self, **more):
        """Returns a step that runs until the file `go` is there, and its credential."""
        process = self.start(WAITS, **more)
        key = self.workspace.files / "key"
        eventually("the command", lambda: key.exists() or process.poll() is not None)
        assert key.exists(), process.communicate()
        return process, key.read_text()

    def receipts(self):
        return [json.loads(line) for line in (self.folder / "receipts").read_text().splitlines()]

    def lease(self):
        return self.workspace.get("Lease", "step-coder")

    def skip_the_wait(self):
        """As if the time for which a failure holds the Lease had passed."""
        self.workspace.patch("Lease", "step-coder", spec={"acquireTime": "2020-01-01T00:00:00.000000Z"})

    def reset(self):
        while self._started:
            with self._started.pop() as process:
                process.kill()
        self.skip_the_wait()
        for file in [self.folder / "receipts", self.workspace.files / "key", self.workspace.files / "go"]:
            file.unlink(missing_ok=True)

    def _policy(self, command, **agent):
        path = self.folder / f"{uuid.uuid4().hex}.json"
        place = {"namespace": self.workspace.namespace, "sandbox": self.workspace.name}
        gateway = {"gatewayUrl": self._gateway_url, "gatewayPort": 8080}
        path.write_text(json.dumps({**gateway, "classification": "restricted", "workflows": {
            "Code": {"allowedModels": ["small"], "costLimitUsd": 1,
                     "agents": {"coder": {**place, "command": command, "costUsd": 0.01, **agent}}}}}))
        return path


@pytest.fixture(scope="module")
def gateway(cluster):
    with closing(Tenant(cluster)) as made:
        pod = shell_pod("gateway", GATEWAY_LABELS, GATEWAY)
        pod["spec"]["containers"][0]["ports"] = [{"name": "http", "containerPort": 8080}]
        made.create(pod)
        made.create(manifest("Service", "gateway",
                             {"selector": GATEWAY_LABELS, "ports": [{"port": 80, "targetPort": "http"}]}))
        yield made


@pytest.fixture(scope="module")
def shared(binary, cluster, export, sandbox_controller, gateway, tmp_path_factory):
    flags = ["--profile", "step", "--set", f"networkPolicy.gateway.namespace={gateway.namespace}"]
    with closing(StandingWorkspace(binary, cluster, export, *flags, image=load_image(binary), command=[])) as workspace:
        made = Worker(workspace, gateway, tmp_path_factory.mktemp("worker"))
        workspace.await_ready()
        yield made


@pytest.fixture
def worker(shared):
    """Each test leaves the workspace sound."""
    yield shared
    shared.reset()


@pytest.fixture(scope="module")
def route(serving):
    with serving() as daemon:
        yield daemon.url


def post(url, bearer, body):
    return Http(url, bearer).request("POST", ROUTE, body.encode(), "application/x-www-form-urlencoded")


@pytest.fixture(scope="module")
def introspect(cluster, gateway, route):
    gateway.create(manifest("ServiceAccount", "gateway"))
    cluster.kubectl("create", "clusterrolebinding", gateway.namespace, "--clusterrole", "sandboxclaim-introspect",
                    "--serviceaccount", f"{gateway.namespace}:gateway")
    bearer = gateway.token("gateway")
    eventually("the binding", lambda: post(route, bearer, "token=none").status == 200)
    yield lambda credential: post(route, bearer, f"token={credential}").json
    cluster.kubectl("delete", "clusterrolebinding", gateway.namespace)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_the_example_agent_calls_its_gateway_and_leaves_two_receipts(worker, gateway):
    gateway.pod_ip("gateway")
    address = gateway.get("Service", "gateway")["spec"]["clusterIP"]
    knock = rf"printf 'GET / HTTP/1.0\r\n\r\n' | nc -w 3 {address} 80 || true"
    eventually("a route to the gateway", lambda: worker.workspace.shell(knock))
    task = json.dumps({"command": ["rm", "-r", "."], "namespace": "default", "sandbox": "$(touch x)"})
    watched = 'curl() { echo "$@" >arguments; command curl "$@"; }; . /app/agent.sh'
    result = worker.step("Succeeded", watched, stdin=task, run_id="review-17")
    assert "awf_" not in (worker.workspace.files / "arguments").read_text()
    start, completion = worker.receipts()
    assert result["output"] == (worker.workspace.files / "review.txt").read_text()
    assert result["output"].split()[0] == start["credentialSha256"]
    assert (worker.workspace.files / "task.json").read_text() == task
    both = {"attempt": result["attempt"], "run": "review-17", "step": "coder", "workflow": "Code", "costUsd": 0.01,
            "podUid": worker.workspace.pod()["metadata"]["uid"], "formatVersion": 1}
    assert start.items() >= {**both, "event": "agent_start", "inputSha256": sha256(task)}.items()
    assert completion.items() >= {**both, "event": "agent_exec", "outcome": "Succeeded", "exitCode": 0,
                                  "outputSha256": sha256(result["output"]), "revoked": True}.items()
    assert "whose outcome is Succeeded" in worker.step("AlreadyAttempted", "true", run_id="review-17")["message"]


def test_a_whole_mebibyte_goes_in_and_out_and_text_is_as_the_command_wrote_it(worker):
    text = json.dumps('"' * (2**19 - 1))
    assert worker.step("Succeeded", "cat", stdin=text, maxOutputBytes=2**20)["output"] == text
    assert worker.step("Succeeded", r"printf 'a\377b'")["output"] == "ab"
    out, err = worker.start("echo out; echo err >&2; exit 3", "-o", "text").communicate(timeout=PATIENCE)
    assert out == "out\n"
    assert [json.loads(line)["event"] for line in err.splitlines()[:2]] == ["agent_start", "agent_exec"]
    assert err.splitlines()[2:] == ["err", "sandboxclaim: CommandFailed: the command exited with 3"]


def test_the_credential_lives_only_while_its_step_holds_the_workspace(worker, gateway, route, introspect):
    workspace = worker.workspace
    process, credential = worker.waiting(run_id="live")
    assert introspect(credential).items() >= {
        "active": True, "team": workspace.namespace, "run": "live", "step": "coder", "classification": "restricted",
        "allowedModels": ["small"], "costLimitUsd": 1}.items()
    assert introspect(credential.replace(credential[4:68], "0" * 64)) == {"active": False}
    for bearer, status in [("", 401), (credential, 401), (gateway.token("gateway", audience=None), 401),
                           (gateway.token("default"), 403), (workspace.token("worker"), 403)]:
        assert post(route, bearer, f"token={credential}").status == status
    assert credential[4:68] not in json.dumps([worker.lease(), worker.receipts()]) + workspace.shell("ps -o args")
    assert "until" in worker.step("WorkspaceBusy", "touch second")["message"]

    (workspace.files / "go").touch()
    worker.result(process, "Succeeded")
    assert introspect(credential) == {"active": False} and not (workspace.files / "second").exists()
    worker.step("Succeeded", "true")


@pytest.mark.parametrize("outcome, script, agent", [
    ("TimedOut", "setsid sleep 600 & sleep 600", {"timeoutSeconds": 1}),
    ("TooMuchOutput", "yes", {}),
    ("OutputBlocked", "env", {}),
    ("NotStarted", ["no-such-program"], {}),
    ("NotStarted", "true", {"runner": ["/no/such/runner"]}),
])
def test_a_failed_step_shows_nothing_revokes_its_credential_and_keeps_the_lease(worker, outcome, script, agent):
    assert "output" not in worker.step(outcome, script, **agent)
    lease = worker.lease()
    assert "credentialSha256" not in json.dumps(lease) and worker.receipts()[1]["outcome"] == outcome
    assert lease["spec"]["leaseDurationSeconds"] == agent.get("timeoutSeconds", 120) + 30
    worker.step("WorkspaceBusy", "true")


def test_a_command_can_reach_into_neither_the_runner_nor_the_first_process(worker):
    script = "for pid in 1 $PPID; do for file in environ fd/0; do (: </proc/$pid/$file) && echo $pid/$file; done; done"
    result = worker.step("Succeeded", script + "; true")
    assert "output" not in result and result["errors"].count("Permission denied") == 4


def test_no_step_runs_beside_a_shell_that_reads_its_standard_input(worker):
    workspace = worker.workspace
    sandbox = workspace.get("Sandbox", "coder")["spec"]["podTemplate"]["spec"]
    shell = {**sandbox["containers"][0], "command": ["sh", "-c", "trap exit TERM; read -r line"], "stdin": True}
    workspace.patch("Sandbox", "coder", spec={"podTemplate": {"spec": {"containers": [shell]}}})
    try:
        workspace.replace_pod()
        assert "standard input of sh (pid 1)" in worker.step("NotStarted", "touch beside")["message"]
        assert not (workspace.files / "beside").exists()
    finally:
        workspace.patch("Sandbox", "coder", spec={"podTemplate": {"spec": sandbox}})
        workspace.replace_pod()


def test_without_a_start_receipt_nothing_runs(worker):
    result = worker.step("Unavailable", "touch unrecorded", "-o", "json", "--receipts", worker.folder / "no" / "such")
    assert "cannot write a receipt" in result["message"] and not (worker.workspace.files / "unrecorded").exists()


def test_an_open_policy_and_a_drifted_pod_are_refused_with_their_fix(worker):
    workspace = worker.workspace
    workspace.create(manifest("NetworkPolicy", "open", {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}))
    assert [one["field"] for one in worker.step("OpenPolicy", "true")["findings"]] == ["spec.egress[0]"]
    workspace.delete("NetworkPolicy", "open")
    workspace.apply("--set", "workspace.container.image=other:1")
    assert "smoke" in worker.step("PodDrifted", "true")["findings"][0]["fix"]
    workspace.apply()
    assert not (worker.folder / "receipts").exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_workers_credential_dies_and_its_step_is_not_run_again(worker, introspect, stop):
    process, credential = worker.waiting(run_id=stop.name, timeoutSeconds=8 if stop == signal.SIGKILL else 120)
    process.send_signal(stop)
    if stop == signal.SIGTERM:
        worker.result(process, "Unknown")
    assert [each.get("outcome") for each in worker.receipts()] == [None, "Unknown"][:1 + (stop == signal.SIGTERM)]
    eventually("the credential to die", lambda: introspect(credential) == {"active": False})
    worker.step("WorkspaceBusy", "true")
    if stop == signal.SIGTERM:
        (worker.workspace.files / "go").touch()
    eventually("the runner to end", lambda: "step runner" not in worker.workspace.shell("ps -o args"))
    worker.skip_the_wait()
    assert "whose outcome is Unknown" in worker.step("AlreadyAttempted", "true", run_id=stop.name)["message"]
    worker.step("Succeeded", "test -e key")


def test_a_pod_that_is_replaced_ends_its_step_and_keeps_the_files(worker, introspect):
    process, credential = worker.waiting(run_id="replaced")
    worker.workspace.replace_pod()
    worker.result(process, "PodReplaced")
    assert introspect(credential) == {"active": False}
    worker.skip_the_wait()
    worker.step("AlreadyAttempted", "true", run_id="replaced")
    worker.step("Succeeded", "test -e key")


def test_what_a_killed_runner_leaves_gets_no_later_credential(worker):
    worker.step("Unknown", "setsid sleep 600 & kill -KILL $PPID")
    worker.skip_the_wait()
    assert "sleep (pid" in worker.step("StraysRemain", "true", run_id="after-strays")["message"]
    worker.workspace.replace_pod()
    worker.skip_the_wait()
    worker.step("Succeeded", "true", run_id="after-strays")


def test_the_worker_can_do_nothing_else(worker):
    workspace, api = worker.workspace, Cluster(worker.kubeconfig).api
    for method, path in [
            ("POST", workspace.path("Pod")), ("DELETE", workspace.path("Pod", "coder")), ("GET", workspace.path("Pod")),
            ("GET", workspace.path("Pod", "other") + "/exec"), ("GET", workspace.path("Secret")),
            ("POST", workspace.path("NetworkPolicy")), ("DELETE", workspace.path("NetworkPolicy", "any")),
            ("PUT", workspace.path("Sandbox", "coder")), ("POST", workspace.path("Lease")),
            ("DELETE", workspace.path("Lease", "step-coder")), ("GET", workspace.path("Lease", "other"))]:
        assert api.request(method, path).status == 403, (method, path)
    worker.step("Succeeded", "true", run_id="remembered")
    workspace.cluster.kubectl("apply", "-f", "-", stdin=worker.rights)
    worker.step("AlreadyAttempted", "true", run_id="remembered")
