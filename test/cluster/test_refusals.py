"""Bad input and wrong callers get a 4xx that names the cause, and change nothing."""

import json
from contextlib import closing

import pytest
from install import UNKNOWN_TOKEN
from kube import Http
from objects import manifest, without_none
from tenant import Agent, Tenant, eventually, refusal

ACQUIRE = "/v1/sandboxes/acquire"
RELEASE = "/v1/sandboxes/release"


def acquire(**changes):
    return without_none({"agentRuntime": "agent", "sessionId": "new", "handle": "shell/default", **changes})


def release(**changes):
    return without_none({"agentRuntime": "agent", "sessionId": "one", **changes})


# case: (path, body, words of the cause)
MALFORMED = {
    "no body": (ACQUIRE, b"", "JSON"),
    "cut-off JSON": (ACQUIRE, b'{"agentRuntime": "ag', "JSON"),
    "text after the JSON": (ACQUIRE, json.dumps(acquire()).encode() + b"}", "JSON"),
    "bytes that are not UTF-8": (ACQUIRE, b'{"agentRuntime": "\xff"}', "JSON"),
    "deep nesting": (ACQUIRE, b"[" * 5000, "JSON"),
    "a list": (ACQUIRE, [], "object"),
    **{f"no {field}": (ACQUIRE, acquire(**{field: None}), field) for field in ["agentRuntime", "sessionId", "handle"]},
    "a number for a string": (ACQUIRE, acquire(sessionId=7), "sessionId"),
    "a string for a flag": (ACQUIRE, acquire(mustExist="yes"), "mustExist"),
    **{f"session {value!r:.8}": (ACQUIRE, acquire(sessionId=value), "sessionId") for value in ["", "s" * 64, "a/b"]},
    **{f"handle {value}": (ACQUIRE, acquire(handle=value), "handle") for value in ["shell", "shell/A", "shell/a/b"]},
    "a runtime that is no name": (ACQUIRE, acquire(agentRuntime="../agent"), "agentRuntime"),
    "a long subject": (ACQUIRE, acquire(requestedBy={"subject": "s" * 254}), "subject"),
    **{f"choosing the {field}": (ACQUIRE, acquire(**{field: "a"}), field)
       for field in ["class", "namespace", "targetPath"]},
    "two mounts": (ACQUIRE, acquire(declaration={"mounts": [{"role": "scratch"}] * 2}), "mounts"),
    "a release without a session": (RELEASE, release(sessionId=None), "sessionId"),
    "a release both cancelled and immediate": (RELEASE, release(cancel=True, immediate=True), "immediate"),
    "a touch without a runtime": ("/v1/sandboxes/a/touch", {}, "agentRuntime"),
}

# case: (method, path, body, status, reason)
REFUSED = {
    "an unknown sandbox": ("POST", ACQUIRE, acquire(handle="other/default"), 404, "UnknownSandbox"),
    "an unknown runtime": ("POST", ACQUIRE, acquire(agentRuntime="missing"), 403, "WrongCaller"),
    "a sandbox that must exist": ("POST", ACQUIRE, acquire(mustExist=True), 410, "SandboxEnded"),
    "a declared mount": ("POST", ACQUIRE, acquire(declaration={"mounts": [{"role": "project", "id": "a"}]}),
                         401, "InvalidDelegation"),
    "an oversize body": ("POST", ACQUIRE, b" " * 2 ** 21, 413, "RequestTooLarge"),
    "a touch of nothing": ("POST", "/v1/sandboxes/missing/touch", {"agentRuntime": "agent"}, 404, "UnknownSandbox"),
    "an unknown route": ("POST", "/v1/sandboxes", acquire(), 404, "UnknownRoute"),
    "another method": ("GET", ACQUIRE, None, 405, "MethodNotAllowed"),
}


@pytest.fixture(scope="module")
def daemon(serving):
    with serving() as running:
        yield running


@pytest.fixture(scope="module")
def tenant(cluster, daemon):
    with closing(Tenant(cluster, daemon.url)) as made:
        yield made


@pytest.fixture(scope="module")
def agent(tenant):
    return tenant.set_up()


@pytest.fixture(scope="module")
def sandbox(agent):
    return agent.acquire()["name"]


@pytest.fixture(autouse=True)
def nothing_changes(tenant, sandbox):
    before = tenant.claims()
    yield
    assert tenant.claims() == before


@pytest.mark.parametrize("case", MALFORMED)
def test_a_malformed_request_names_what_is_wrong(agent, case):
    path, body, cause = MALFORMED[case]
    reply = agent.http.request("POST", path, body)
    assert refusal(reply) == (400, "InvalidRequest") and cause in reply.json["message"]


@pytest.mark.parametrize("case", REFUSED)
def test_a_request_that_cannot_be_served_is_refused(agent, case):
    method, path, body, status, reason = REFUSED[case]
    assert refusal(agent.http.request(method, path, body)) == (status, reason)


def every_call(caller, sandbox):
    return {refusal(reply) for reply in [caller.ask("new"), caller.touch(sandbox), caller.post("release", **release())]}


def test_a_token_must_be_genuine_and_meant_for_this_api(daemon, tenant, sandbox):
    for token in ["", UNKNOWN_TOKEN, tenant.token("agent-facade", None), tenant.token("agent-facade", "other")]:
        assert every_call(Agent(daemon.url, token, "agent"), sandbox) == {(401, "Unauthenticated")}


def test_oversize_headers_are_refused(daemon):
    assert refusal(Http(daemon.url, "a" * 2 ** 17).request("POST", ACQUIRE, acquire())) == (431, "HeadersTooLarge")


def test_another_runtime_cannot_act_for_this_one(daemon, tenant, sandbox):
    other = tenant.add_runtime("other")
    assert every_call(Agent(daemon.url, other.token, "agent"), sandbox) == {(403, "WrongCaller")}
    assert refusal(other.touch(sandbox)) == (403, "WrongCaller")
    other.release("one", immediate=True)


def test_the_token_decides_the_namespace(neighbour, sandbox):
    namesake = neighbour.add_runtime()
    assert refusal(namesake.touch(sandbox)) == (404, "UnknownSandbox")
    assert refusal(namesake.ask()) == (404, "UnknownSandbox")
    namesake.release("one", immediate=True)


def test_a_runtime_without_a_registry_has_no_sandboxes(tenant):
    tenant.create(manifest("AgentRuntime", "bare", {"sandbox": {"enabled": True}}))
    assert refusal(tenant.add_caller("bare-facade", "bare").ask()) == (404, "UnknownSandbox")


def test_the_caller_is_the_runtimes_own_account_then_the_workspaces_then_the_facade(neighbour):
    callers = {"agent-facade": neighbour.add_runtime(),
               **{account: neighbour.add_caller(account, "agent") for account in ["shared", "own"]}}

    def admitted():
        return [account for account, caller in callers.items() if caller.post("release", sessionId="a").status == 204]

    assert admitted() == ["agent-facade"]
    neighbour.add_workspace(runtime={"serviceAccountName": "shared"})
    eventually("the Workspace's account", lambda: admitted() == ["shared"])
    neighbour.patch("AgentRuntime", "agent", spec={"podOverrides": {"serviceAccountName": "own"}})
    eventually("the runtime's account", lambda: admitted() == ["own"])


def test_a_refusal_leaves_an_event_on_the_runtime(tenant, agent):
    assert refusal(agent.ask("one", "shell/second")) == (429, "MaxInstances")
    eventually("the Event", lambda: ("AgentRuntime", "MaxInstances") in {
        (event["involvedObject"]["kind"], event["reason"]) for event in tenant.list("Event")})
