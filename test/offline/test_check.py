"""`check`: each object alone, and the references among them."""

import json

import pytest
import yaml
from kube import API_VERSION, CHART, ROOT, run
from manifests import (TEAM, WORKSPACE, claim, fields_of, network_policy, ours, registry, runtime, sandbox_class,
                       service, workspace)

MIRROR = {"allowedServices": [{"name": "mirror", "ports": [80]}]}
HANDLER = {"name": "h", "type": "mcp", "sandbox": {"name": "code", "port": "http"}}
ROLE = {"name": "project", "path": "work/{id}"}

# name: (objects, field, part of the cause, who objects)
FAULTS = {
    "a misspelt field": ([sandbox_class(egres={})], "spec.egres", "did you mean egress?", "apiServer"),
    "a misspelt choice": ([sandbox_class(workload="pod")], "spec.workload", "did you mean Pod?", "apiServer"),
    "a misspelling that would be stored": (
        [runtime(maxConcurent=9)], "spec.sandbox.maxConcurent", "did you mean maxConcurrent?", "spelling"),
    "Kubernetes' own name for a field": (
        [workspace(storage={"storageClassName": "a"})], "spec.storage.storageClassName", "storageClass?", "spelling"),
    "a field that is indented too little": (
        [ours("AgentRuntime", "a", {"idleTimeout": "1h"})], "spec.idleTimeout", "sandbox.idleTimeout?", "spelling"),
    "a misspelt kind": ([ours("SandboxClas", "a", {})], "kind", "did you mean SandboxClass?", "apiServer"),
    "a wrong version": (
        [{**runtime(), "apiVersion": "omnia.altairalabs.ai/v1"}], "apiVersion", API_VERSION, "apiServer"),
    "no kind": ([{"replicas": 2}], "kind", "is required", "apiServer"),
    "a fraction without quotes": (
        [sandbox_class(resources={"limits": {"cpu": 0.5, "memory": 1}})], "spec.resources.limits.cpu",
        "found 0.5; put it in quotes", "apiServer"),
    "a duration in days": ([runtime(idleTimeout="1d")], "spec.sandbox.idleTimeout", "is not a duration", "apiServer"),
    "a duration without a unit": ([runtime(idleTimeout=15)], "spec.sandbox.idleTimeout", "such as 90s", "apiServer"),
    "a List without items": ([{"kind": "List", "item": []}], "items", "must be a list", "apiServer"),
    "a name in capitals": ([sandbox_class("Std")], "metadata.name", "lower-case", "apiServer"),
    "a rule of the CRD": ([claim(targetPath="../up")], "spec.targetPath", "relative path", "apiServer"),
    "one object twice": ([runtime(), runtime()], "metadata.name", "also given at in.yaml:4", "spelling"),
    "a request above its limit": (
        [sandbox_class(resources={"requests": {"memory": "1Gi"}, "limits": {"cpu": 1, "memory": "1G"}})],
        "spec.resources", "above its limit", "daemon"),
    "a class that is misspelt": (
        [sandbox_class("stdd"), registry()], "spec.sandboxes[0].class.name", "did you mean stdd?", "daemon"),
    "a class of the other kind": (
        [sandbox_class(kind="ClusterSandboxClass"), claim()], "spec.classRef.name", "ClusterSandboxClass?", "daemon"),
    "a runtime that is not there": (
        [sandbox_class(), runtime("other"), claim()], "spec.agentRuntimeRef.name", "team/agent is not", "daemon"),
    "a runtime without sandboxes": (
        [sandbox_class(), runtime(enabled=False), claim()], "spec.agentRuntimeRef.name", "sandbox.enabled", "daemon"),
    "a registry in another namespace": (
        [ours("AgentRuntime", "a", {"toolRegistryRef": {"name": "t", "namespace": "b"}, "sandbox": {"enabled": True}})],
        "spec.toolRegistryRef.namespace", "its own namespace", "daemon"),
    "a target without a workspace": (
        [sandbox_class(), registry(targetPath="p")], "spec.sandboxes[0].class.name", "filesystem.workspace", "daemon"),
    "a target with several instances": (
        [registry(targetPath="p", maxInstances=2)], "spec.sandboxes[0].targetPath", "taken as 1", "daemon"),
    "a handler's port that the class lacks": (
        [sandbox_class(), {**registry(), "spec": {**registry()["spec"], "handlers": [HANDLER]}}],
        "spec.handlers[0].sandbox.port", "does not declare", "daemon"),
    "storage that is off": (
        [sandbox_class(filesystem=WORKSPACE), registry(), workspace(storage={"enabled": False})],
        "spec.sandboxes[0].class.name", "does not enable spec.storage", "daemon"),
    "a namespace that no Workspace has": (
        [sandbox_class(filesystem=WORKSPACE), registry(), runtime(), workspace(namespace={"name": "other"})],
        "spec.sandboxes[0].class.name", "no Workspace has", "daemon"),
    "two owners of a namespace": ([workspace(), workspace("late")], "spec.namespace.name", "Workspace ws", "daemon"),
    "a role in a reserved directory": (
        [workspace(sandboxMountRoles=[{**ROLE, "path": "skills/{id}"}])], "spec.sandboxMountRoles[0].path", "skills/",
        "daemon"),
    "a port that the Service lacks": (
        [sandbox_class(egress=MIRROR), service(ports=[{"port": 81}])], "spec.egress.allowedServices[0]", "no port 80",
        "daemon"),
    "a policy that opens the sandbox": (
        [sandbox_class(), registry(), network_policy(egress=[{}])], "spec.egress", "NetworkPolicy team/open", "daemon"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_has_its_field_and_cause(here, case):
    objects, field, cause, by = FAULTS[case]
    [found] = here.findings(objects)
    assert (found["field"], found["by"]) == (field, by)
    assert cause in found["cause"]


def test_a_finding_reads_like_a_compilers(here):
    text = TEAM.read_text().replace("  egress:", "  egres:")
    line = text.splitlines().index("  egres:") + 1
    done = here.run("check", here.write(text), status=1)
    assert done.stdout == (f"in.yaml:{line}: SandboxClass my-agents/editor: spec.egres: unknown field; "
                           "did you mean egress?\n")
    assert done.stderr == "sandboxclaim: 1 finding in 4 objects; 1 of other kinds passed over\n"


def test_every_fault_is_reported_in_the_order_of_the_file(here):
    broken = sandbox_class(image="", ports=[{"name": "a", "port": 0}], resources={})
    assert fields_of(here.findings([broken, runtime(maxConcurrent="4")])) == [
        "spec", "spec.image", "spec.ports[0].port", "spec.sandbox.maxConcurrent"]


def test_the_samples_and_the_chart_pass(here):
    chart = run("helm", "template", "sandboxclaim", CHART, "--namespace", "sandboxclaim-system")
    assert "no findings" in here.run("check", "-", ROOT / "manifests" / "samples", stdin=chart, status=0).stdout
    assert here.run("check", "--strict", TEAM.parent, status=0).stdout.startswith("no findings in 4 objects")


def test_every_crd_of_the_chart_is_applied(here):
    """A keyword or rule that cannot be evaluated offline stops the command, and so fails this test."""
    kinds = [yaml.safe_load(path.read_text())["spec"]["names"]["kind"] for path in (CHART / "crds").iterdir()]
    found = here.findings([{**ours(kind, "a", {}), "spce": {}} for kind in kinds])
    assert [each["object"].split()[0] for each in found if each["field"] == "spce"] == kinds


def test_other_peoples_kinds_and_fields_are_passed_over(here):
    agent = runtime()
    agent["spec"] |= {"facade": {}, "runtime": {}, "providers": [], "promptPackRef": {}, "session": {}, "memory": {},
                      "podOverrides": {"labels": {}, "serviceAccountName": "a", "nodeSelector": {}}}
    owner = workspace(displayName="Team", services=[], quotas={}, networkPolicy={}, roleBindings=[],
                      namespace={"name": "team", "create": True, "labels": {}}, storage={"retentionPolicy": "Retain"})
    others = [ours("PromptPack", "A!", 1), {**claim(nonsense=1), "apiVersion": "extensions.agents.x-k8s.io/v1alpha1"},
              service(ports="many"), {**ours("Sandbox", "a", {}), "apiVersion": "agents.x-k8s.io/v1alpha1"}]
    assert here.report([agent, owner, registry(), sandbox_class(), *others], status=0) == {
        "checked": 4, "passedOver": 4, "findings": [], "notes": []}


def test_what_the_files_cannot_settle_is_a_note_unless_strict(here):
    objects = [claim(targetPath="p"), sandbox_class(filesystem=WORKSPACE, egress=MIRROR)]
    expected = ["spec.agentRuntimeRef.name", "spec.classRef.name", "spec.targetPath", "spec.egress.allowedServices[0]"]
    assert fields_of(here.report(objects, status=0)["notes"]) == expected
    assert fields_of(here.findings(objects, "--strict")) == expected


def test_the_daemons_flags_count(here):
    far = [sandbox_class(egress={"allowedServices": [{"name": "mirror", "namespace": "far"}]})]
    assert "--allow-egress-namespace" in here.findings(far)[0]["cause"]
    here.report(far, "--allow-egress-namespace", "far", status=0)

    roles = ["--sandbox-mount-roles", json.dumps([{"name": "drafts", "path": "work/{id}/drafts"}])]
    assert "overlaps that of role drafts" in here.findings([workspace(sandboxMountRoles=[ROLE])], *roles)[0]["cause"]
    offering = [workspace(), sandbox_class(mounts=[{"role": "drafts"}])]
    assert fields_of(here.report(offering, status=0)["notes"]) == ["spec.mounts[0].role"]
    assert here.report(offering, *roles, status=0)["notes"] == []


@pytest.mark.parametrize("arguments, cause", [
    ([], "FILE is required"),
    (["absent.yaml"], "cannot read absent.yaml: No such file"),
    (["."], "holds no .yaml"),
    (["-o", "yaml", TEAM], "--output"),
    (["--sandbox-mount-roles", '[{"name": "a", "path": "b"}]', TEAM], "one whole segment {id}"),
])
def test_misuse_exits_with_2(here, arguments, cause):
    assert cause in here.run("check", *arguments, status=2).stderr


@pytest.mark.parametrize("command", ["check", "render", "simulate"])
def test_help_has_an_example(here, command):
    assert f"sandboxclaim {command} " in here.run(command, "--help", status=0).stdout.split("Example:")[1]
