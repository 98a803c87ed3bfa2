"""Connections, the egress proxy and enrolment, with real pods and the real image. The tests share one install."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from deployment import Release
from kube import SYSTEM_NAMESPACE, Failure, Http
from objects import LABEL, condition, manifest, name_of, shell_pod
from outside import AUTHORITY, BRIDGE, OTHER_SITE, PORT, SITE, TOOLS, load_images, start_site
from project import Issuer
from tenant import Shell, eventually, in_background, refusal

URL = f"https://{SITE}:{PORT}"
SMALL = {"requests": {"cpu": "1m", "memory": "1Mi"}, "limits": {"cpu": "1", "memory": "256Mi"}}
HOME = {"scratch": [{"name": "home", "mountPath": "/home/agent", "sizeLimit": "64Mi"}]}
TRUST = [{"name": name, "value": AUTHORITY}
         for name in ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE"]]
DASHBOARD = {"app.kubernetes.io/component": "dashboard"}


@pytest.fixture(scope="module")
def world(cluster, cluster_state, binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("connections")
    load_images(cluster_state, folder)
    issuer = Issuer(binary, folder)
    with closing(Release(cluster, binary, folder)) as release:
        outside = release.add_team()
        site_ip = start_site(outside)
        outside.create(shell_pod("dashboard", DASHBOARD))
        [stranger] = outside.add_pods(stranger={})
        release.install(
            delegation={"jwks": issuer.key_set.read_text()},
            egressProxy={"insecureTestHosts": [f"{SITE}={site_ip}", f"{OTHER_SITE}={site_ip}"]},
            browserSessions={"enabled": True, "viewers": [{"namespace": outside.namespace, "labels": DASHBOARD}]},
            sandbox={"browserClass": {"image": BRIDGE, "enrolment": {"resources": SMALL, "env": TRUST}}})
        yield SimpleNamespace(release=release, issuer=issuer, site_ip=site_ip, stranger=stranger,
                              site_service=f"site.{outside.namespace}.svc.cluster.local",
                              dashboard=Shell(f"{outside.pod_ip('dashboard')}:8080"))


def move_in(world, roles, bindings):
    team = world.release.add_team()
    team.add_workspace()
    team.connect(team.set_up(
        {"image": TOOLS, "resources": SMALL, "filesystem": HOME, "connections": roles,
         "env": [{"name": "HOME", "value": "/home/agent"}, *TRUST]}, {"connections": bindings}))
    return team


def opens(shell, address):
    return shell.run(f"nc -w 2 {address.replace(':', ' ')} -e true && echo open || echo closed").endswith("open")


def test_a_sandbox_reaches_its_connections_hosts_and_nothing_else(world):
    team = move_in(world, [{"role": "site", "required": True}, {"role": "inside"}],
                   [{"role": "site", "name": "site"}, {"role": "inside", "name": "inside"}])
    assert refusal(team.agent.ask()) == (422, "ConnectionNotFound")
    team.create(manifest("Secret", "keys", stringData={"token": "in a variable", "netrc": "in a file"}))
    team.create(manifest("Connection", "site", {
        "hosts": [f"*.site.test:{PORT}"], "secret": {"name": "keys", "key": "token", "variable": "SITE_TOKEN"}}))
    team.create(manifest("Connection", "inside", {
        "hosts": [f"{world.site_service}:{PORT}"], "secret": {"name": "keys", "key": "netrc", "file": "~/.key"}}))
    got = team.agent.acquire()
    shell = Shell(got["addresses"]["http"])
    proxy = team.status(got["name"])["proxyIP"] + ":3128"

    def curl(url):
        return shell.run(f"curl -sS --max-time 5 {url}/page")

    eventually("the proxy to be routed", lambda: curl(URL) == "hello")
    assert shell.run("echo $SITE_TOKEN, `cat ~/.key`") == "in a variable, in a file"
    assert shell.run(f"cd && git clone -q {URL}/work.git && cat work/file").endswith("cloned")
    pip = f"python3 -m pip -q install --no-compile --disable-pip-version-check --target lib --index-url {URL}"
    assert shell.run(f"cd && {pip} tiny && cat lib/tiny.py").endswith("ANSWER = 42")
    assert shell.run(f"python3 -c 'import requests; print(requests.get(\"{URL}/page\").text)'") == "hello"

    # The same server has the other name, and an ordinary pod reaches it.
    assert "403" in curl(f"https://{OTHER_SITE}:{PORT}")
    assert opens(world.stranger, f"{world.site_ip}:{PORT}") and not opens(shell, f"{world.site_ip}:{PORT}")
    assert opens(shell, proxy) and not opens(world.stranger, proxy)
    look_up = f"timeout 2 nslookup -type=a {world.site_service} 10.96.0.10"
    assert "Name:" in world.stranger.run(look_up) and "Name:" not in shell.run(look_up)
    assert "403" in curl(f"--noproxy '' https://{world.site_service}:{PORT}")
    log = world.release.cluster.kubectl("logs", "-n", team.namespace, f"deployment/{got['name']}-proxy")
    outcomes = {line.get("outcome") for line in map(json.loads, log.splitlines())}
    assert outcomes >= {"Allowed", "HostNotListed", "AddressRefused"}
    assert condition(team.get("SandboxClaim", got["name"]), "InsecureEgressTestHosts")["status"] == "True"
    assert "Role site has Connection site" in world.release.command("explain", "-n", team.namespace, got["name"])

    tunnel = in_background(shell.run, f"""python3 -c '
import http.client, pathlib
line = http.client.HTTPSConnection(*"{proxy}".split(":"))
line.set_tunnel("{SITE}", {PORT})
line.connect()
pathlib.Path("/tmp/open").touch()
try: line.sock.recv(1)
finally: print("closed")' 2>/dev/null""")
    eventually("the tunnel", lambda: shell.run("ls /tmp/open") == "/tmp/open")
    assert not tunnel.done()
    team.delete("Connection", "site")
    assert tunnel.result() == "closed"
    eventually("the host to be refused", lambda: "403" in curl(URL))

    team.agent.release(immediate=True)
    eventually("the proxy to go", lambda: not team.list("Deployment") and not team.list("Service"))


def test_people_enrol_and_each_ones_sandbox_starts_with_their_own_session(world):
    release = world.release
    team = move_in(world, [{"role": "browser", "session": {"stateFile": "/home/agent/state/session.json"}}],
                   [{"role": "browser", "name": "mail"}])
    team.create(manifest("Connection", "mail", {"hosts": [f"{SITE}:{PORT}"], "browserSession": {"signInURL": URL}}))
    first, second = (team.at(release.address(), 8443, world.issuer.identity(team, user))
                     for user in ["first", "second"])

    def await_phase(person, name, phase):
        def state():
            found = person.call("GET", f"/v1/enrolments/{name}")
            assert found["phase"] in (phase, "Pending", "Bound"), found
            return found["phase"] == phase and found
        return eventually(f"the enrolment to be {phase}", state)

    def acting_for(user):
        return world.issuer.agent_for(team.agent, team, user, subject=user)

    names = [person.call("POST", "/v1/enrolments", {"connection": "mail"})["name"] for person in (first, second)]
    views = [await_phase(person, name, "Bound")["viewAddress"] for person, name in zip((first, second), names)]
    assert refusal(second.request("GET", f"/v1/enrolments/{names[0]}")) == (403, "WrongCaller")
    eventually("the grants to go", lambda: team.list("Secret") == [])
    eventually("the dashboard to be let in", lambda: opens(world.dashboard, views[0]))
    assert not opens(world.stranger, views[0])

    world.dashboard.run(f"wget -q -O - --post-data first http://{views[0]}/done")
    await_phase(first, names[0], "Completed")

    # The other's grant goes to both replicas at once, and then its own bridge is too late.
    grant = Http(f"http://{views[1]}").request("GET", "/grant").text
    racing = [in_background(team.at(replica, 8445, grant).request, "PUT", "/v1/session", {"person": "second"})
              for replica in release.replicas()]
    assert sorted(each.result().status for each in racing) == [204, 409]
    world.dashboard.run(f"wget -q -O - --post-data late http://{views[1]}/done")
    assert await_phase(second, names[1], "Failed")["message"] == (
        "container sandbox exited with code 1 (Error): browser-bridge failed: HTTP Error 409: Conflict")

    asking = {user: in_background(acting_for(user).ask, user) for user in ["first", "second", "third"]}
    assert refusal(asking.pop("third").result()) == (409, "SessionNotStored")
    shells = {user: Shell(reply.result().json["addresses"]["http"]) for user, reply in asking.items()}
    assert {user: json.loads(shell.run("cat ~/state/session.json")) for user, shell in shells.items()} == {
        "first": {"person": "first", "cookie": "sid=signed-in", "domains": ["site.test"]},
        "second": {"person": "second"}}
    assert refusal(team.agent.ask("first")) == (401, "ConnectionNeedsUser")
    assert refusal(world.issuer.agent_for(team.agent, team, "first", subject="second").ask("first")) == (
        409, "DeclarationMismatch")
    store = f"{release.address()}:8445"
    assert opens(world.stranger, store) and "No such file" in shells["first"].run("ls /run/sandboxclaim-grant")
    eventually("the way to the store to close", lambda: not opens(shells["first"], store))

    def stored():
        return release.system("get", "secrets", "-l", LABEL + "sandbox-browser-sessions", "-o", "name").split()

    assert len(stored()) == 2
    first.call("DELETE", "/v1/sessions/mail")
    assert len(stored()) == 1
    team.delete("Connection", "mail")
    eventually("the sessions to go with their Connection", lambda: not stored())


def test_the_daemon_can_delete_only_its_own_secrets_and_read_none_of_a_teams(world):
    team = world.release.add_team()
    theirs = name_of(team.create(manifest("Secret", "theirs", stringData={"a": "b"})))
    as_daemon = ["--as", f"system:serviceaccount:{SYSTEM_NAMESPACE}:sandboxclaim", "-n", team.namespace]
    with pytest.raises(Failure, match="only its own Secrets"):
        team.release.cluster.kubectl(*as_daemon, "delete", "secret", theirs)
    with pytest.raises(Failure, match="cannot get resource"):
        team.release.cluster.kubectl(*as_daemon, "get", "secret", theirs)
    assert "FAULT" not in world.release.command("doctor", "--no-pods")
