"""AgentRuntime, ToolRegistry and Workspace, and how kubectl sees every kind."""

import pytest
from admission import assert_accepted, assert_refused, submit
from kube import API_VERSION, ROOT

ENTRY = {"name": "codegen", "class": {"name": "codegen-default", "kind": "ClusterSandboxClass"}}
ROLE = {"name": "project", "path": "arena/workspaces/{id}/{user}"}


def runtime(**sandbox):
    return "AgentRuntime", {"sandbox": sandbox}


def registry(**entry):
    return "ToolRegistry", {"sandboxes": [{**ENTRY, **entry}]}


ACCEPTED = {
    "an empty runtime": ("AgentRuntime", {}),
    "a runtime's other fields": ("AgentRuntime", {
        "facade": {"type": "websocket"},
        "podOverrides": {"serviceAccountName": "a", "labels": {"b": "c"}},
        "sandbox": {"enabled": True, "other": 1},
    }),
    "Go durations": runtime(idleTimeout="1h30.5m", releaseGrace="0", mountReleaseGrace="1500ms"),
    "a selector": runtime(clientSelector={"matchExpressions": [{"key": "app", "operator": "Exists"}]}),
    "a registry's other fields": ("ToolRegistry", {"handlers": [{"name": "a"}], "sandboxes": [{**ENTRY, "other": 1}]}),
    "a full entry": registry(targetPath="projects/checkout", maxInstances=2, workspace="session", allocation="eager",
                             connections=[{"role": "git", "name": "forge"}]),
    "a workspace's other fields": ("Workspace", {
        "displayName": "Team",
        "namespace": {"name": "a", "create": True},
        "storage": {"enabled": True, "retentionPolicy": "Retain", "existingClaim": "kept"},
        "sandboxMountRoles": [{**ROLE, "mustExist": False, "minRole": "owner"}],
    }),
}

REFUSED = {
    "a ceiling of zero": (runtime(maxConcurrent=0), "maxConcurrent"),
    "a session limit of zero": (runtime(maxPerSession=0), "maxPerSession"),
    **{f"an idle timeout of {value!r}": (runtime(idleTimeout=value), "idleTimeout")
       for value in ["0", "0s", "-1m", "1d", "15", ""]},
    "a negative grace": (runtime(releaseGrace="-1s"), "releaseGrace"),
    "a grace of a thousand years": (runtime(mountReleaseGrace="9999999h"), "mountReleaseGrace"),
    "a selector's value with a space": (runtime(clientSelector={"matchLabels": {"app": "my agent"}}), "matchLabels"),
    "a selector's key with a space": (runtime(clientSelector={"matchLabels": {"my app": "a"}}), "matchLabels"),
    "a target inside a store": (registry(targetPath="a/.arena/b"), "targetPath"),
    "an empty selector": (runtime(clientSelector={}), "must not be empty"),
    "a selector of empty parts": (runtime(clientSelector={"matchLabels": {}, "matchExpressions": []}), "empty"),
    "In without values": (runtime(clientSelector={"matchExpressions": [{"key": "a", "operator": "In"}]}), "values"),
    "a sandbox declared twice": (("ToolRegistry", {"sandboxes": [ENTRY, ENTRY]}), "Duplicate"),
    "a sandbox without a class": (("ToolRegistry", {"sandboxes": [{"name": "a"}]}), "class"),
    "a sandbox name with a slash": (registry(name="a/b"), "name"),
    "a target that climbs out": (registry(targetPath="../a"), "targetPath"),
    "a reserved target": (registry(targetPath="sandboxes/a"), "targetPath"),
    "zero instances": (registry(maxInstances=0), "maxInstances"),
    "an unknown kind of workspace": (registry(workspace="shared"), "workspace"),
    "a size that is no quantity": (("Workspace", {"storage": {"size": "10GB"}}), "size"),
    "a built-in role": (("Workspace", {"sandboxMountRoles": [{**ROLE, "name": "session"}]}), "built in"),
}


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_valid_object_is_stored_whole(unserved, case):
    kind, spec = ACCEPTED[case]
    assert_accepted(submit(unserved, kind, spec), spec)


@pytest.mark.parametrize("case", REFUSED)
def test_an_invalid_object_is_refused_with_its_cause(unserved, case):
    (kind, spec), cause = REFUSED[case]
    assert_refused(submit(unserved, kind, spec), cause)


def test_default_limits(unserved):
    assert submit(unserved, *runtime()).json["spec"]["sandbox"] == {
        "maxConcurrent": 4, "maxPerSession": 2, "idleTimeout": "15m", "releaseGrace": "2m", "mountReleaseGrace": "5m"}


def test_scopes_and_short_names(cluster):
    kinds = [each for each in cluster.api.call("GET", f"/apis/{API_VERSION}")["resources"] if "/" not in each["name"]]
    assert {each["kind"]: (each["namespaced"], each.get("shortNames")) for each in kinds} == {
        "VersionRequest": (True, None),
        "SandboxClaim": (True, ["sbclaim"]),
        "SandboxClass": (True, ["sbc"]),
        "ClusterSandboxClass": (False, ["csbc"]),
        "AgentRuntime": (True, ["agent", "ar"]),
        "ToolRegistry": (True, ["tr"]),
        "Workspace": (False, ["ws"]),
        "Connection": (True, None),
    }


def test_the_sample_applies_with_no_unknown_field(cluster):
    sample = ROOT / "manifests" / "samples"
    try:
        cluster.kubectl("create", "--validate=strict", "-f", sample)
        assert cluster.kubectl("get", "ar", "-n", "my-agents", "--no-headers").split()[:5] == [
            "my-agent", "true", "4", "15m", "tools"]
    finally:
        cluster.kubectl("delete", "--wait=false", "--ignore-not-found", "-f", sample)
