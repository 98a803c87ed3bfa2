"""Holds docs/openapi.yaml to the daemon, with schemathesis."""

import importlib
import itertools
import json
import subprocess

import pytest
import yaml
from client_tools import packages_of, venv
from kube import ROOT
from project import TARGET, Project
from tenant import PATIENCE, Shell

OPERATIONS = ["acquire", "touch", "sync", "release"]
ABSENT = object()

# By default any 4xx counts as the refusal of a bad request, though a 403 or a 404 means that its form has passed.
STRICT = """
[checks.negative_data_rejection]
expected-statuses = [400, 401]

[[operations]]
include-path-regex = "name"
checks.negative_data_rejection.expected-statuses = [400, 401, 404]
"""


def closed_document():
    """Replies are open, so that clients accept later fields. Here a field that the document lacks is a fault."""
    document = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
    for schema in document["components"]["schemas"].values():
        if schema["type"] == "object":
            schema["additionalProperties"] = False
    return document


@pytest.fixture
def schemathesis(daemon, tmp_path):
    """Runs every check, and gives the (operation, status, reason) of each reply."""
    (tmp_path / "schemathesis.toml").write_text(STRICT)

    def run(document, agent, *flags):
        (tmp_path / "openapi.json").write_text(json.dumps(document))
        done = subprocess.run(
            ["env", "PYTHONHASHSEED=0", venv("tools") / "bin/schemathesis", "run", "openapi.json",
             "--url", daemon.url, "--checks", "all",
             "--header", f"Authorization: Bearer {agent.token}", "--generation-deterministic", "--no-color",
             "--suppress-health-check", "too_slow", "--request-timeout", str(2 * PATIENCE),
             "--report", "har", "--report-har-path", "calls.har", *flags],
            cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return {(call["request"]["url"].rpartition("/")[2], call["response"]["status"],
                 json.loads(call["response"]["content"].get("text") or "{}").get("reason"))
                for call in json.loads((tmp_path / "calls.har").read_text())["log"]["entries"]}
    return run


def test_the_examples_succeed_and_a_conflict_is_as_documented(schemathesis, tenant, export):
    """With every optional field in the replies: a mount, and a file that is left out."""
    project = Project(tenant, export, entry={"name": "code", "targetPath": TARGET, "workspace": "session"})
    agent = tenant.add_runtime("my-agent")
    first, second = (agent.acquire(session, "code/default") for session in ["chat-1", "chat-2"])
    for sandbox in [first, second]:
        Shell(sandbox["addresses"]["http"]).run(f"cd /workspace && echo {sandbox['name']} >note && mkfifo pipe")
    document = closed_document()

    document["components"]["parameters"]["name"]["example"] = first["name"]
    assert schemathesis(document, agent, "--phases", "examples") >= {
        ("acquire", 200, None), ("touch", 204, None), ("sync", 200, None), ("release", 204, None)}
    assert "mount" in first and project.files() == {"note": first["name"] + "\n"}

    document["components"]["parameters"]["name"]["example"] = second["name"]
    assert ("sync", 409, "SyncConflict") in schemathesis(document, agent, "--phases", "examples")


def test_the_daemon_takes_what_the_document_allows_and_refuses_the_rest(schemathesis, tenant):
    """The runtime has no registry, so that no generated call starts a pod."""
    agent = tenant.add_runtime("my-agent")
    replies = schemathesis(closed_document(), agent, "--phases", "coverage,fuzzing", "--max-examples", "50")
    assert replies >= {("acquire", 404, "UnknownSandbox"), ("release", 204, None)}
    for operation in OPERATIONS:
        assert replies >= {(operation, 400, "InvalidRequest"), (operation, 403, "WrongCaller"),
                           (operation, 405, "MethodNotAllowed")}


def combinations(**choices):
    for values in itertools.product(*([ABSENT, None, *each] for each in choices.values())):
        yield {name: value for name, value in zip(choices, values) if value is not ABSENT}


def test_rules_that_span_two_fields_are_the_daemons(tenant, monkeypatch):
    """Generated requests seldom meet them, so every pair goes to the daemon and to schemathesis's validator."""
    def with_null(schema):
        return {**schema, "type": [schema["type"], "null"]} if schema.get("nullable") else schema

    monkeypatch.syspath_prepend(packages_of("tools"))
    validator = importlib.import_module("jsonschema_rs").Draft4Validator
    components = json.loads(json.dumps(closed_document()["components"]), object_hook=with_null)
    mounts = combinations(role=["", "scratch", "session", "project"],
                          id=["", "a", ".", "..", "a/b", "a\0", "a" * 253, "a" * 254])
    calls = [("acquire", {"handle": "code/default", "declaration": {"mounts": [mount]}}) for mount in mounts]
    calls += [("release", flags) for flags in combinations(cancel=[False, True], immediate=[False, True])]
    agent = tenant.add_runtime()
    for operation, fields in calls:
        body = {"agentRuntime": agent.runtime, "sessionId": "one", **fields}
        schema = validator({"components": components, "$ref": f"#/components/schemas/{operation.title()}Request"})
        assert schema.is_valid(body) == (agent.post(operation, **body).status != 400), body
