"""What `step run` settles before it calls the cluster, and `step rbac`."""

import json

import pytest
import yaml
from kube import ROOT

POLICY = (ROOT / "examples" / "step" / "policy.yaml").read_text()
# The secret scan comes after every check of the files, and before the first request.
SECRET = json.dumps({"note": "AKIA" + "7" * 16})
NO_CLUSTER = {"clusters": [{"name": "c", "cluster": {"server": "http://127.0.0.1:1"}}], "current-context": "c",
              "users": [{"name": "c", "user": {}}],
              "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}]}


def step(here, policy=POLICY, *flags, stdin=SECRET, agent="coder", status=2):
    return here.run("step", "run", "--policy", here.write(policy), "--run", "one", agent, *flags,
                    "--kubeconfig", here.write(json.dumps(NO_CLUSTER), "kubeconfig"), stdin=stdin, status=status)


def rights(here, policy):
    return here.run("step", "rbac", "--policy", here.write(policy), "--worker", "flows/worker", status=0).stdout


@pytest.mark.parametrize("old, new, message", [
    ("120", "601", "in.yaml:10: workflows.CodeWorkflow.agents.coder.timeoutSeconds: must be from 1 to 600"),
    ("timeoutSeconds", "timeout", 'workflows.CodeWorkflow.agents.coder: unknown field "timeout"'),
    ("[sh, /app/agent.sh]", "sh agent.sh", "command: expected a list"),
    ("[sh, /app/agent.sh]", "[]", "in.yaml:9: workflows.CodeWorkflow.agents.coder.command: must be a program"),
    ("team-code", "../other", "namespace: must be the name of a namespace"),
    ("tokenLimit: 2000", "costLimitUsd: lots", "costLimitUsd: must be a number"),
    ("sandbox: coder", "sandbox: coder\n        sandbox: other", "is also set on line 8"),
    ("workflows:", "gatewayUrl: http://10.0.0.1\nworkflows:", "in.yaml:1: gatewayUrl: must name the gateway's Service"),
    ("workflows:", "gatewayPort: 0\nworkflows:", "in.yaml:1: gatewayPort: must be from 1 to 65535"),
    ("workflows:", POLICY + "---\nworkflows:", "in.yaml:17: workflows.CodeWorkflow.agents.coder: is also in"),
    (POLICY, "# nothing\n", "in.yaml holds no policy"),
    (POLICY, "- a\n", "expected a policy"),
], ids=range(12))
def test_a_fault_in_the_policy_is_named(here, old, new, message):
    assert message in step(here, POLICY.replace(old, new)).stderr


def test_only_an_approved_agent_runs(here):
    assert "approves no agent sh" in step(here, agent="sh").stderr
    twice = POLICY + "---\n" + POLICY.replace("CodeWorkflow", "Other")
    assert "choose one with --workflow" in step(here, twice).stderr
    assert "no agent coder in workflow Third" in step(here, twice, "--workflow", "Third").stderr
    assert "SecretInInput" in step(here, twice, "--workflow", "Other", status=1).stderr
    assert "--step: must be 1 to 128" in step(here, POLICY, "--step", "a\nb").stderr


@pytest.mark.parametrize("text, message", [
    ("", "one JSON value"), ("{} {}", "one JSON value"), ("hunter2", "one JSON value"),
    ("[" * 101 + "]" * 101, "nested over 100 deep"), (json.dumps("x" * 2**20), "over 1048576 bytes"),
], ids=range(5))
def test_bad_input_is_named_and_never_quoted(here, text, message):
    told = step(here, stdin=text).stderr
    assert message in told and "hunter2" not in told


def test_a_secret_is_refused_and_never_quoted(here):
    done = step(here, POLICY, "-o", "json", "--input", here.write("\ufeff" + SECRET + "\r\n", "in.json"), status=1)
    assert json.loads(done.stdout)["message"] == "the input holds an AWS access key at /note; remove it"
    assert "AKIA" not in done.stdout + done.stderr


def test_a_worker_is_given_its_workspaces_by_name_and_the_gateways_service(here):
    policy = "gatewayUrl: http://gw.inference.svc:8080\n" + POLICY
    rules = {(role["metadata"]["namespace"], *rule["resources"], *rule.get("resourceNames", [])): rule["verbs"]
             for role in yaml.safe_load_all(rights(here, policy)) for rule in role.get("rules", [])}
    assert rules == {
        ("team-code", "sandboxes", "coder"): ["get"], ("team-code", "pods", "coder"): ["get"],
        ("team-code", "pods/exec", "coder"): ["get", "create"], ("team-code", "networkpolicies"): ["list"],
        ("team-code", "leases", "step-coder"): ["get", "patch"], ("inference", "services", "gw"): ["get"]}
    untidy = "\ufeff# reviewed\n" + policy.replace("workflows:", "---\n---\nworkflows:")
    assert rights(here, untidy.replace("\n", "\r\n")) == rights(here, policy)
    assert "not NAMESPACE/" in here.run("step", "rbac", "--policy", "in.yaml", "--worker", "worker", status=2).stderr
