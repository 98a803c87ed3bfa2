"""What `check`, `render` and `simulate` make of Connections, and `session-fetch` by itself."""

import json
import stat
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from kube import ROOT
from manifests import claim, fields_of, ours, registry, runtime, sandbox_class

EXAMPLE = ROOT / "examples" / "connections" / "team.yaml"
GIT = [{"role": "git", "name": "forge"}]
SESSION = {"signInURL": "https://git.example.com"}
GRANT = "the-grant"


def connection(name="forge", **more):
    return ours("Connection", name, {"hosts": ["git.example.com"], **more})


def offering(**more):
    return sandbox_class(connections=[{"role": "git", **more}], env=[{"name": "TOKEN", "value": "a"}])


@pytest.mark.parametrize("objects, field, cause", [
    ([connection(hosts=["*.github.io"])], "spec.hosts", "public suffix"),
    ([connection(hosts=["a.example.com", "169.254.169.254"])], "spec.hosts", "IP address"),
    ([connection(secret={"name": "a", "key": "b"})], "spec.secret", "exactly one"),
    ([connection(browserSession={"signInURL": "https://other.example.com"})], "spec.browserSession", "does not open"),
    ([connection(browserSession={**SESSION, "enrolmentClass": {"name": "std"}}), sandbox_class()],
     "spec.browserSession.enrolmentClass", "needs enrolment, view"),
    ([offering(session={"args": ["{{.Missing}}"]})], "spec.connections", '"{{.Missing}}", does not render'),
    ([offering(required=True), registry()], "spec.sandboxes[0].connections", "needs a Connection for role git"),
    ([offering(), registry(connections=GIT), connection("forgo")], "spec.sandboxes[0].connections", "did you mean"),
    ([offering(), registry(), runtime(connections=GIT), connection("other")], "spec.sandbox.connections[0]",
     "is not among the files"),
    ([sandbox_class(), registry(connections=GIT), connection()], "spec.sandboxes[0].connections", "has no role git"),
    ([offering(), registry(connections=GIT), connection(browserSession=SESSION)], "spec.sandboxes[0].connections",
     "has no session"),
    ([offering(), registry(connections=GIT), connection(secret={"name": "a", "key": "b", "variable": "TOKEN"})],
     "spec.sandboxes[0].connections", "the class sets TOKEN"),
])
def test_each_check_is_a_finding_at_its_field(here, objects, field, cause):
    findings = here.findings(objects)
    assert len(findings) == 1 and fields_of(findings)[0].startswith(field) and cause in findings[0]["cause"], findings


def test_a_connection_that_only_the_cluster_has_is_no_fault(here):
    assert here.report([offering(), registry(connections=GIT)], status=0)["findings"] == []


def test_the_example_renders_a_proxy_for_each_sandbox_and_no_secret(here):
    made = here.rendered(EXAMPLE.read_text())
    assert sorted(each["kind"] for each in made if each["metadata"]["name"].endswith("-proxy")) == sorted(
        ["Deployment", "NetworkPolicy", "Service"] * 2)
    assert "Secret" not in {each["kind"] for each in made}
    said = here.run("render", "-o", "words", EXAMPLE, status=0).stdout
    assert "git.example.com, *.cdn.example.com, through its own proxy, by Connection forge, with Secret forge" in said
    assert "by Connection mail, signed in as its user" in said and "DNS" not in said


def test_an_enrolment_renders_its_pod(here):
    offered = sandbox_class(connections=[{"role": "git", "session": {}}], view={"port": "mcp"},
                            enrolment={"args": ["{{.StateDomains}}"]})
    asked = claim(enrolment={"connection": "forge"}, connections=GIT)
    del asked["spec"]["agentRuntimeRef"]
    [pod] = [each for each in here.rendered([offered, connection(browserSession=SESSION), asked])
             if each["kind"] == "Pod"]
    assert pod["spec"]["containers"][0]["args"] == ["example.com"]


def test_a_scenario_meets_the_checks(here):
    here.run("simulate", EXAMPLE, here.write("""
kind: Scenario
name: a session needs its user
steps:
  - {acquire: {session: a, handle: code/default}, expect: {reply: OK}}
  - {acquire: {session: a, handle: mail/default}, expect: {reply: ConnectionNeedsUser}}
  - {acquire: {session: a, handle: mail/default, user: {name: someone}}, expect: {reply: OK}}
"""), status=0)


@pytest.fixture
def store():
    """Gives its `replies` in turn."""
    class Store(BaseHTTPRequestHandler):
        def do_GET(self):
            assert (self.path, self.headers["Authorization"]) == ("/v1/session", f"Bearer {GRANT}")
            status, body = server.replies.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def fetch(here, store, *replies, status):
    store.replies = list(replies)
    done = here.run("session-fetch", "--grant", here.write(GRANT + "\n", "token"), "--state-file", "state/session.json",
                    "--url", f"http://127.0.0.1:{store.server_port}/v1/session", "--termination-log",
                    here.write("", "last-words"), status=status)
    assert store.replies == [] and GRANT not in done.stderr
    return (here.path / "last-words").read_text()


def test_a_fetch_waits_for_the_store_and_writes_a_private_file(here, store):
    assert fetch(here, store, (503, ""), (429, ""), (200, '{"cookies":[]}'), status=0) == ""
    [file] = (here.path / "state").iterdir()
    assert file.read_text() == '{"cookies":[]}' and stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("reply, status, words", [
    ((409, json.dumps({"reason": "SessionNotStored"})), 3, "no session is stored"),
    ((404, ""), 3, "no session is stored"),
    ((409, json.dumps({"reason": "GrantSpent", "message": GRANT})), 1, "the session store answered 409 GrantSpent"),
    ((401, GRANT), 1, "the session store answered 401"),
])
def test_a_fetch_that_fails_says_why_and_never_quotes_the_store(here, store, reply, status, words):
    assert fetch(here, store, reply, status=status) == f"session-fetch failed: {words}"
    assert not (here.path / "state").exists()


def test_a_grant_is_copied_with_its_authority(here):
    here.write("authority", "given/ca.crt")
    here.run("session-fetch", "--grant", here.write(GRANT, "given/token"), "--copy-to", "copy/token", status=0)
    assert {each.name: each.read_text() for each in (here.path / "copy").iterdir()} == {
        "token": GRANT, "ca.crt": "authority"}
    here.run("session-fetch", "--grant", "missing", "--copy-to", "copy/token", "--termination-log",
             here.write("", "last-words"), status=2)
    assert (here.path / "last-words").read_text().startswith("session-fetch failed: cannot read the grant")
