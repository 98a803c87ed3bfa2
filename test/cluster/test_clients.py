"""The Python and Go clients, installed from git: with the daemon and real pods, then with a scripted server."""

import importlib
import socket
import ssl
import threading
import traceback
from contextlib import closing
from types import SimpleNamespace

import pytest
from client_drivers import Failed, GoDriver, PythonDriver
from client_tools import build_go_driver, install_python_client, publish
from install import usual_flags, write_certificate
from kube import HOST_IP, Http, run
from objects import condition, phase_of, uid_of
from project import Issuer, Project, declaration
from scripted_api import DONE, HANG_UP, ScriptedApi, refusing
from tenant import PATIENCE, Agent, eventually, in_background

HANDLE = "shell/default"
TOKEN = "a-secret-token"
MOST_ENTRIES = 10


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("git"))


@pytest.fixture(scope="module")
def sandboxclaim(repository, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(install_python_client(repository, tmp_path_factory.mktemp("python")))
        return importlib.import_module("sandboxclaim")


@pytest.fixture(scope="module")
def go_program(repository, tmp_path_factory):
    return build_go_driver(repository, tmp_path_factory.mktemp("go"))


@pytest.fixture(params=["python", "go"])
def client(request, sandboxclaim, go_program):
    with closing(PythonDriver(sandboxclaim) if request.param == "python" else GoDriver(go_program)) as driver:
        yield driver


@pytest.fixture
def go(go_program):
    with closing(GoDriver(go_program)) as driver:
        yield driver


@pytest.fixture(scope="module")
def keys(binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    certificate, key = write_certificate(folder, "127.0.0.1")
    return SimpleNamespace(certificate=certificate, key=key, issuer=Issuer(binary, folder),
                           delegation_key=folder / "delegation.key")


@pytest.fixture(scope="module")
def daemon(serving, export, keys):
    with serving() as running:
        running.restart(*usual_flags(export), "--tls-cert", keys.certificate, "--tls-key", keys.key,
                        "--delegation-jwks", keys.issuer.key_set, "--max-tree-entries", str(MOST_ENTRIES))
        yield running


@pytest.fixture
def new_project(daemon, tenant, export, keys, tmp_path, monkeypatch):
    """Makes a project, and sets the environment of its agent."""
    def make(**settings):
        project = Project(tenant, export, **settings)
        url = daemon.url.replace("http:", "https:")
        project.agent = Agent(url, project.agent.token, "agent", ssl.create_default_context(cafile=keys.certificate))
        (tmp_path / "token").write_text(project.agent.token)
        point_at(monkeypatch, url, tmp_path / "token", keys.certificate)
        return project
    return make


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return tmp_path / "token"


@pytest.fixture
def api(monkeypatch, token_file):
    with closing(ScriptedApi()) as server:
        point_at(monkeypatch, f"http://{server.address}", token_file)
        yield server


@pytest.fixture
def closed_port():
    """Refuses connections until the test has it listen."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


def point_at(monkeypatch, url, token_file, ca_file=""):
    monkeypatch.setenv("SANDBOXCLAIM_URL", url)
    monkeypatch.setenv("SANDBOXCLAIM_TOKEN_FILE", str(token_file))
    monkeypatch.setenv("SANDBOXCLAIM_CA_FILE", str(ca_file))


def address_of(port):
    return "{}:{}".format(*port.getsockname())


def failure_of(call, *arguments, **fields):
    with pytest.raises(Failed) as caught:
        call(*arguments, **fields)
    assert TOKEN not in "".join(traceback.format_exception(caught.value))
    return caught.value


def verdict_of(call, *arguments, **fields):
    failure = failure_of(call, *arguments, **fields)
    return failure.kind, failure.status, failure.refusal["reason"]


def work(sandbox, script):
    """Tries only once, so the port must be open by the time that the block starts."""
    reply = Http(f"http://{sandbox.addresses['http']}", timeout=PATIENCE).request(
        "POST", "/cgi-bin/run", f"cd /workspace && {script} && echo done".encode())
    assert reply.text == "done\n"


def is_ending(tenant, name):
    claim = tenant.get("SandboxClaim", name)
    return claim is None or "deletionTimestamp" in claim["metadata"]


# With the daemon.

def test_each_call_does_its_job(client, new_project, tenant, binary, keys):
    project = new_project()
    client.new()
    assert verdict_of(client.acquire, "one", handle="other/default") == ("Refused", 404, "UnknownSandbox")
    assert verdict_of(client.acquire, "one", handle=HANDLE, mustExist=True) == ("SandboxEnded", 410, "SandboxEnded")
    delegation = run(binary, "token", "mint", "--key", keys.delegation_key, "--subject", "ada", "--session", "one",
                     "--runtime", "agent", "--workspace", tenant.namespace).strip()
    got = client.acquire("one", handle=HANDLE, requestedBy={"subject": "ada"}, declaration=declaration("session"),
                         delegation=delegation)
    name = got["name"]
    claim = tenant.get("SandboxClaim", name)
    assert (got["uid"], got["created"], got["mount"]) == (uid_of(claim), True, {"role": "session"})
    assert claim["spec"]["requestedBy"] == {"subject": "ada"}

    assert project.work("echo work >note && mkfifo pipe") == name
    assert client.sync(name) == {"version": project.head(), "leftOut": ["pipe"], "leftOutCount": 1}
    assert project.files() == {"note": "work\n"}

    for undo in [lambda: client.touch(name), lambda: client.release("one", cancel=True)]:
        client.release("one")
        assert "releaseAt" in tenant.status(name)
        undo()
        assert "releaseAt" not in tenant.status(name)
    assert verdict_of(client.release, "one", handle="", immediate=True) == ("Refused", 400, "InvalidRequest")
    client.release("one", handle="shell/other", immediate=True)
    assert not is_ending(tenant, name)
    client.release("one", handle=HANDLE, immediate=True)
    assert is_ending(tenant, name) and failure_of(client.touch, name).kind == "SandboxEnded"


def test_ten_runs_back_to_back_neither_queue_nor_conflict(sandboxclaim, new_project, tenant):
    project = new_project(maxConcurrent=1)
    start = tenant.api.call("GET", tenant.path("SandboxClaim"))["metadata"]["resourceVersion"]
    changes = tenant.api.stream(f"{tenant.path('SandboxClaim')}?watch=true&resourceVersion={start}&timeoutSeconds=300")

    def states_until_ten_have_gone():
        states, gone = set(), 0
        while gone < 10:
            change = next(changes)
            states |= {phase_of(change["object"]), condition(change["object"]).get("reason")}
            gone += change["type"] == "DELETED"
        return states

    watching = in_background(states_until_ten_have_gone)
    client = sandboxclaim.Client("agent")
    for number in range(10):
        with client.sandbox("shell") as sandbox:
            work(sandbox, f"printf {number} >>runs")
        assert sandbox.created and sandbox.synced == {"version": project.head()} and is_ending(tenant, sandbox.name)
    states = watching.result(PATIENCE)
    assert "Bound" in states and not states & {"Queued", "CeilingReached"}
    assert project.files() == {"runs": "0123456789"}
    assert len(list((project.store / "versions").iterdir())) == 10


def test_a_block_that_raises_is_promoted_and_one_that_conflicts_raises(sandboxclaim, new_project, tenant):
    project = new_project()
    client = sandboxclaim.Client("agent")
    with pytest.raises(sandboxclaim.SyncConflict) as conflict, client.sandbox("shell") as slow:
        with pytest.raises(ZeroDivisionError), client.sandbox("shell") as quick:
            work(quick, "echo quick >note")
            1 / 0
        work(slow, "echo slow >note")
    assert conflict.value.head == project.head() and project.files() == {"note": "quick\n"}
    assert project.files(conflict.value.version) == {"note": "slow\n"}
    assert is_ending(tenant, quick.name) and is_ending(tenant, slow.name)


def test_after_a_failed_sync_the_sandbox_goes_and_its_work_is_kept(sandboxclaim, new_project, tenant):
    project = new_project()
    client = sandboxclaim.Client("agent")
    with pytest.raises(sandboxclaim.Refused, match="TreeTooLarge"), client.sandbox("shell") as first:
        work(first, f"echo work >note && mkdir junk && cd junk && touch `seq {MOST_ENTRIES}`")
    tenant.await_gone("SandboxClaim", first.name)
    assert (project.content / "sandboxes" / first.name / "note").read_text() == "work\n"
    assert list((project.content / "sandboxes" / ".records").glob(first.name + ".*"))


def test_a_block_whose_sandbox_was_replaced_raises_and_leaves_the_new_one(sandboxclaim, new_project, tenant):
    project = new_project()
    with pytest.raises(sandboxclaim.SandboxEnded), sandboxclaim.Client("agent").sandbox("shell", session="one") as old:
        work(old, "echo work >note")
        tenant.delete("SandboxClaim", old.name)
        tenant.await_gone("SandboxClaim", old.name)
        new = project.agent.acquire("one")["name"]
    assert not is_ending(tenant, new) and "releaseAt" not in tenant.status(new)
    assert project.files() == {"note": "work\n"}


def test_a_block_keeps_its_sandbox_alive_and_needs_no_target(sandboxclaim, new_project, tenant):
    project = new_project(entry={}, idleTimeout="15s")
    with sandboxclaim.Client("agent").sandbox("shell") as sandbox:
        project.agent.release(sandbox.session)
        eventually("a touch to cancel the release", lambda: "releaseAt" not in tenant.status(sandbox.name))
    assert sandbox.synced is None and is_ending(tenant, sandbox.name)


# With a scripted server: both clients.

def test_what_may_pass_is_tried_again(client, api, caplog):
    client.new()
    api.replies["acquire"][:0] = [HANG_UP, refusing(503, "Draining")]
    api.replies["sync"][:0] = [refusing(429, "TooManyRequests"), (503, b"<html>no backend</html>")]
    api.replies["touch"][:0] = [refusing(503, "Unavailable")]
    api.replies["release"][:0] = [HANG_UP]
    api.sandbox["fieldOfALaterRelease"] = 1
    assert client.acquire("one", handle=HANDLE)["name"] == "claim"
    assert client.sync("claim") == {"version": "v1"}
    client.touch("claim")
    client.release("one")
    assert api.operations() == ["acquire"] * 3 + ["sync"] * 3 + ["touch"] * 2 + ["release"] * 2
    assert TOKEN not in caplog.text


# case: (reply, kind, reason)
FINAL = {
    "a session's limit": (refusing(429, "MaxPerSession"), "Refused", "MaxPerSession"),
    "a timeout": (refusing(504, "Timeout"), "Refused", "Timeout"),
    "a reason of a later release": (refusing(403, "NotOnTuesdays"), "Refused", "NotOnTuesdays"),
    "a claim that is gone": (refusing(404, "UnknownSandbox"), "SandboxEnded", "UnknownSandbox"),
    "a conflict": (refusing(409, "SyncConflict", version="mine", head="theirs"), "SyncConflict", "SyncConflict"),
    "an echo of the token": ((400, f"bad header: Bearer {TOKEN}".encode()), "Refused", "UnexpectedReply"),
    "another server's page": ((200, b"<html>welcome</html>"), "Refused", "UnexpectedReply"),
    "a redirect": ((307, b"", ("Location", "/elsewhere/sync")), "Refused", "UnexpectedReply"),
}


@pytest.mark.parametrize("case", FINAL)
def test_any_other_refusal_is_final(client, api, case):
    reply, kind, reason = FINAL[case]
    api.replies["sync"][:0] = [reply]
    client.new()
    failure = failure_of(client.sync, "claim")
    assert (failure.kind, failure.status, failure.refusal["reason"]) == (kind, reply[0], reason)
    assert reason in str(failure) and len(api.requests) == 1
    assert reason == "UnexpectedReply" or failure.refusal == reply[1]


def test_retries_end_at_the_deadline_with_the_last_cause(client, api, closed_port, monkeypatch):
    api.replies["sync"] = [refusing(503, "SyncFailed")]
    client.new(seconds=2)
    assert verdict_of(client.sync, "claim") == ("Refused", 503, "SyncFailed")
    closed_port.listen()
    monkeypatch.setenv("SANDBOXCLAIM_URL", f"http://{address_of(closed_port)}")
    client.new(seconds=0.1)
    assert failure_of(client.sync, "claim").kind == "Unreachable"


def test_both_files_are_read_for_each_call(client, api, token_file, tmp_path_factory, monkeypatch):
    old, new = (write_certificate(tmp_path_factory.mktemp("tls"), "127.0.0.1") for _ in range(2))
    ca_file = token_file.with_name("ca.crt")
    ca_file.write_text(old[0].read_text())
    api.present(*old)
    point_at(monkeypatch, f"https://{api.address}", token_file, ca_file)
    client.new()
    client.touch("claim")

    api.present(*new)
    assert "does not vouch" in str(failure_of(client.touch, "claim"))
    ca_file.write_text("")
    assert "holds no certificate" in str(failure_of(client.touch, "claim"))
    ca_file.write_text(old[0].read_text() + new[0].read_text())
    token_file.write_text("the-next-token")
    client.touch("claim")
    api.present(*old)
    client.touch("claim")
    assert [request.headers["Authorization"] for request in api.requests] == [
        f"Bearer {TOKEN}", "Bearer the-next-token", "Bearer the-next-token"]


def test_no_proxy_is_used(client, closed_port, token_file, tmp_path, monkeypatch):
    """At the node's own address, because Go would exempt loopback anyway."""
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"]:
        for spelling in [name, name.upper()]:
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else f"http://{address_of(closed_port)}")
    certificate, key = write_certificate(tmp_path, HOST_IP)
    with closing(ScriptedApi(HOST_IP)) as remote:
        remote.present(certificate, key)
        point_at(monkeypatch, f"https://{remote.address}", token_file, certificate)
        client.new()
        client.touch("claim")
    assert remote.operations() == ["touch"]


@pytest.mark.parametrize("setting, value, complaint", [
    ("SANDBOXCLAIM_URL", "", "must be https://HOST:PORT"),
    ("SANDBOXCLAIM_URL", "https://127.0.0.1:port", "must be https://HOST:PORT"),
    ("SANDBOXCLAIM_URL", f"https://user:{TOKEN}@127.0.0.1", "must be https://HOST:PORT"),
    ("SANDBOXCLAIM_URL", f"http://{HOST_IP}:8083", "is not loopback"),
    ("SANDBOXCLAIM_URL", "http://localhost.invalid", "is not loopback"),
    ("SANDBOXCLAIM_TOKEN_FILE", "", "is not set"),
])
def test_a_bad_setting_is_named_before_any_call(client, api, monkeypatch, setting, value, complaint):
    monkeypatch.setenv(setting, value)
    failure = failure_of(client.new)
    assert failure.kind == "ConfigurationError" and setting in str(failure) and complaint in str(failure)


def test_a_bad_token_is_neither_sent_nor_quoted(client, api, token_file, monkeypatch):
    client.new()
    two_lines = f"{TOKEN}\nmore"
    assert "is not a token" in str(failure_of(client.acquire, "one", handle=HANDLE, delegation=two_lines))
    token_file.write_text(two_lines)
    assert "does not hold a token" in str(failure_of(client.touch, "claim"))
    monkeypatch.setenv("SANDBOXCLAIM_TOKEN_FILE", TOKEN)
    client.new()
    assert "cannot be read" in str(failure_of(client.touch, "claim"))
    assert api.requests == []


# With a scripted server: what only one client has.

def test_go_keeps_alive_through_failures_until_the_sandbox_ends(go, api):
    api.replies["touch"] = [DONE, refusing(401, "Unauthenticated"), DONE, refusing(410, "SandboxEnded")]
    go.new()
    assert failure_of(go.call, "keepAlive", body={**api.sandbox, "touchEverySeconds": 0.01}).kind == "SandboxEnded"
    assert api.operations() == ["touch"] * 4


def test_go_waits_for_a_port(go, api, closed_port):
    sandbox = {"addresses": {"late": address_of(closed_port)}}
    go.new()
    assert failure_of(go.call, "waitForPort", body=sandbox, name="misspelt").kind == "ConfigurationError"
    threading.Timer(0.3, closed_port.listen).start()
    assert go.call("waitForPort", body=sandbox, name="late") == address_of(closed_port)
    assert closed_port.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)


def test_a_block_touches_through_failures_and_never_after_its_release(sandboxclaim, api):
    api.sandbox["touchEverySeconds"] = 0.01
    api.replies["touch"] = [DONE, refusing(401, "Unauthenticated"), DONE, refusing(503, "Unavailable")]
    threads = threading.active_count()
    with sandboxclaim.Client("agent").sandbox("shell/second", session="one"):
        eventually("five touches", lambda: api.operations().count("touch") >= 5)
    eventually("the touches to end", lambda: threading.active_count() <= threads)
    assert api.requests[-1].body == {"agentRuntime": "agent", "sessionId": "one", "handle": "shell/second",
                                     "immediate": True, "cancel": False}


def test_a_block_touches_at_its_own_pace_if_the_daemon_names_none(sandboxclaim, api, monkeypatch):
    monkeypatch.setattr(sandboxclaim.sandbox, "DEFAULT_TOUCH_SECONDS", 0.01)
    with sandboxclaim.Client("agent").sandbox("shell"):
        eventually("two touches", lambda: api.operations().count("touch") >= 2)


def test_a_block_waits_for_the_port_that_it_names_or_else_for_any(sandboxclaim, api, closed_port):
    api.sandbox["addresses"] = {"late": address_of(closed_port), "http": api.address}
    client = sandboxclaim.Client("agent")
    with client.sandbox("shell") as sandbox:
        assert sandbox.addresses == api.sandbox["addresses"]
    with pytest.raises(sandboxclaim.ConfigurationError, match="has no port"):
        client.sandbox("shell", port="misspelt").__enter__()
    threading.Timer(0.3, closed_port.listen).start()
    with client.sandbox("shell", port="late"):
        assert closed_port.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)


@pytest.mark.parametrize("created", [True, False])
def test_a_sandbox_that_never_accepts_is_released_and_only_a_new_one_at_once(sandboxclaim, api, closed_port, created,
                                                                             monkeypatch):
    monkeypatch.setattr(sandboxclaim.sandbox, "PORT_WAIT_SECONDS", 0.1)
    api.sandbox.update(created=created, addresses={"http": address_of(closed_port)})
    with pytest.raises(sandboxclaim.Unreachable, match="clientSelector"):
        sandboxclaim.Client("agent").sandbox("shell").__enter__()
    assert api.operations() == ["acquire", "release"] and api.requests[-1].body["immediate"] is created


def test_the_error_of_a_block_comes_before_that_of_its_sync(sandboxclaim, api):
    api.replies["sync"] = [refusing(409, "SyncConflict", version="mine", head="theirs")]
    with pytest.raises(KeyboardInterrupt) as caught, sandboxclaim.Client("agent").sandbox("shell"):
        raise KeyboardInterrupt
    assert "SyncConflict" in caught.value.__notes__[0] and api.operations()[-1] == "release"


def test_a_failed_release_is_only_logged_and_no_workspace_is_no_error(sandboxclaim, api, caplog):
    api.replies.update(sync=[refusing(409, "NoWorkspace")], release=[refusing(403, "WrongCaller")])
    with sandboxclaim.Client("agent").sandbox("shell") as sandbox:
        pass
    assert sandbox.synced is None and "was not released" in caplog.text
