"""The offline commands against the real thing: `check` and the API server, `render` and the daemon."""

import copy
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from subprocess import run

import pytest
import yaml
from kube import CHART, as_list
from objects import KINDS, LABEL, WORKSPACE, claim_spec, class_spec, manifest, name_of, path_of, uid_of
from tenant import eventually

SEED = 1
OBJECTS_OF_A_KIND = 200

CONNECTIONS = [{"role": "git", "name": "forge"}]
FULL_CLASS = class_spec(
    env=[{"name": "A", "value": "b"}], readiness={"port": "http", "httpGet": {"path": "/"}}, view={"port": "http"},
    filesystem={**WORKSPACE, "scratch": [{"name": "tmp", "mountPath": "/tmp", "sizeLimit": "1Mi"}]},
    egress={"allowedServices": [{"name": "mirror", "ports": [80]}], "dns": True}, mounts=[{"role": "scratch"}],
    connections=[{"role": "web", "session": {"stateFile": "/tmp/state"}}], podLabels={"a": "b"})
# Sound specs, to be changed in a place or two.
STARTS = {
    "SandboxClass": [class_spec(), FULL_CLASS],
    "ClusterSandboxClass": [FULL_CLASS],
    "SandboxClaim": [claim_spec(), claim_spec(agentRuntimeRef=None, enrolment={"connection": "c"}),
                     claim_spec(handle="a/b", targetPath="p", mounts=[{"role": "docs", "id": "1", "path": "docs/1"}])],
    "AgentRuntime": [{"toolRegistryRef": {"name": "tools"}, "sandbox": {
        "connections": CONNECTIONS, "clientSelector": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}}],
    "ToolRegistry": [{"sandboxes": [{"name": "a", "class": {"name": "b"}, "connections": CONNECTIONS}]}],
    "Connection": [{"hosts": ["a.example.com"], "secret": {"name": "a", "key": "b", "file": "~/c"}},
                   {"hosts": ["*.example.com:80"], "browserSession": {"signedOutURLs": ["http://a.example.com"]}}],
    "Workspace": [{"namespace": {"name": "a"}, "storage": {}, "sandboxMountRoles": [{"name": "a", "path": "a/{id}"}]}],
}
TEXTS = ["", "a", "A", "a-b", "a--b", "-a", "a.b", "a_b", "a b", "a\n", "é", "1", "http", "a/b", "a/b/c", "/", "/a",
         "/tmp", "/tmp/", "/tmp/a", "/a/../b", "/a:b", "a//b", "..", "sandboxes", "arena", "arena/repos/a", "a/.arena",
         "scratch", "session", "0", "0s", "59s", "1m", "20m", "21m", "1h30.5m", "-1s", "1d", "9999999h", "0Mi", "0.5",
         "1e3", "1Gi", "1GB", "+1k", "Http_Proxy", "GOPROXY"]
KEYS = ["cpu", "memory", "a", "A_b", "a b", "", "a/b", "A/b", "a/b/c", "a" * 64, "pod-template-hash", "x.istio.io/a",
        "noistio.io/a", "inject", "app.kubernetes.io/name", "app.kubernetes.io/instance", "io.kubernetes.a",
        LABEL + "a"]
ANYTHING = [None, True, 0, 1, -1, 0.5, 2**31, "a", [], [None], ["a"], {}, {"other": 1}]
TEXT = {"type": "string"}
METADATA = {"type": "object", "properties": {
    "name": {**TEXT, "maxLength": 55}, "generateName": TEXT, "finalizers": {"type": "array", "items": TEXT},
    **dict.fromkeys(["labels", "annotations"], {"type": "object", "additionalProperties": {**TEXT, "maxLength": 63}})}}


class Generator:
    """Walks a CRD's schema, so that a new field is tried without being listed here."""

    def __init__(self, kind):
        crd = yaml.safe_load((CHART / "crds" / f"{KINDS[kind][1]}.yaml").read_text())
        self.kind, self.schema = kind, crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        self.random = random.Random(f"{SEED} {kind}")

    def make(self, number):
        made = manifest(self.kind, f"object-{number}", copy.deepcopy(self.random.choice(STARTS[self.kind])))
        for _ in range(self.random.choice([1, 1, 2])):
            part, schema = ("metadata", METADATA) if self.random.random() < 0.1 else ("spec", self.schema)
            made[part] = self.changed(schema, made[part])
        return made

    def changed(self, schema, value):
        pick = self.random.choice
        if self.random.random() < 0.04:
            return copy.deepcopy(pick(ANYTHING))
        if schema.get("type") == "object":
            return self.changed_object(schema, value if isinstance(value, dict) else self.least(schema))
        if schema.get("type") == "array":
            items = value if isinstance(value, list) and value else [self.least(schema["items"])]
            if self.random.random() < 0.15:
                return items[:1] * pick([0, 2, schema.get("maxItems", 1), schema.get("maxItems", 1) + 1])
            return [self.changed(schema["items"], copy.deepcopy(items[0])), *items[1:]]
        edges = [schema[limit] + step for limit in ("minimum", "maximum") if limit in schema for step in (-1, 0, 1)]
        if schema.get("type") in ("boolean", "integer"):
            return pick([True, False] if schema["type"] == "boolean" else edges or [0])
        lengths = [letter * (schema.get("maxLength", 1) + step) for letter in "aé" for step in (0, 1)]
        return pick(pick([TEXTS, TEXTS, schema.get("enum", TEXTS), edges + lengths]))

    def changed_object(self, schema, value):
        fields = schema.get("properties") or dict.fromkeys(KEYS, schema.get("additionalProperties", TEXT))
        # A field with more in it is chosen more often.
        [name] = self.random.choices(list(fields), [len(str(each)) for each in fields.values()])
        chance = self.random.random()
        if chance < 0.06:
            return {key: each for key, each in value.items() if key != name}
        if chance < 0.09:
            return {**value, name + "x": "a"}
        return {**value, name: self.changed(fields[name], value.get(name))}

    def least(self, schema):
        if schema.get("type") == "object":
            return {name: self.least(schema["properties"][name]) for name in schema.get("required", [])}
        if schema.get("type") == "array":
            return [self.least(schema["items"])]
        return schema.get("enum", [1 if schema.get("type") == "integer" else "a"])[0]


def steps_of(field):
    return [step for step in re.split(r"[][.]", field) if step and step != "<nil>"]


def is_about(field, fields):
    """Whether one of `fields` is that one, holds it or lies in it."""
    return any(all(a == b for a, b in zip(steps_of(field), steps_of(other))) for other in fields)


@pytest.mark.parametrize("kind", STARTS)
def test_check_refuses_what_the_api_server_refuses(binary, unserved, past_the_policy, kind):
    generator = Generator(kind)
    objects = [generator.make(number) for number in range(OBJECTS_OF_A_KIND)]
    path = path_of(kind, unserved.namespace) + "?dryRun=All&fieldValidation=Strict"
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda each: past_the_policy.request("POST", path, each), objects))

    # One object a line.
    done = run([binary, "check", "--output", "json", "-"], input="\n".join(map(json.dumps, objects)), text=True,
               capture_output=True)
    assert done.stdout, done.stderr
    findings = [each for each in json.loads(done.stdout)["findings"] if each["by"] in ("apiServer", "parser")]
    for line, (given, reply) in enumerate(zip(objects, replies), 1):
        fields = [each["field"] for each in findings if each["line"] == line]
        story = f"{json.dumps(given)}\ncheck: {fields}\nserver: {reply.text[:1000]}"
        assert reply.status in ((400, 422) if fields else (201,)), story
        if reply.status == 422:
            assert any(is_about(cause.get("field", ""), fields) for cause in reply.json["details"]["causes"]), story
    assert 0.2 < sum(reply.status == 201 for reply in replies) / len(replies) < 0.8


def test_render_prints_what_the_daemon_creates(binary, tenant):
    tenant.add_workspace(storage={"size": "1Mi", "storageClass": "none"})
    given = [tenant.get("Workspace", tenant.namespace),
             tenant.create(manifest("Service", "mirror", {"selector": {"app": "mirror"}, "ports": [{"port": 80}]})),
             tenant.create(manifest("SandboxClass", "shell", FULL_CLASS)),
             tenant.create(manifest("AgentRuntime", "agent", {"sandbox": {"enabled": True}})),
             claim := tenant.create(manifest("SandboxClaim", "mine", claim_spec()))]
    printed = run([binary, "render", "-"], input=as_list(given), text=True, capture_output=True, check=True).stdout

    # The claim's UID is the one thing that the files cannot know, and the pod's fingerprint follows from it.
    deployment = eventually("the Deployment", lambda: tenant.get("Deployment", "mine-sandbox"))
    fingerprint = deployment["metadata"]["annotations"][LABEL + "sandbox-template"]
    printed = re.sub("sandbox-template: .*", f'sandbox-template: "{fingerprint}"', printed)
    rendered = list(yaml.safe_load_all(printed.replace("uid-mine-1", uid_of(claim))))
    assert sorted(each["kind"] for each in rendered) == [
        "Deployment", "NetworkPolicy", "NetworkPolicy", "PersistentVolumeClaim", "Service"]
    for each in rendered:
        stored = eventually(name_of(each), lambda: tenant.get(each["kind"], name_of(each)))
        each["metadata"]["name"] = "with-defaults"
        ours = tenant.api.call("POST", tenant.path(each["kind"]) + "?dryRun=All&fieldValidation=Strict", each)
        for spec in (stored["spec"], ours["spec"]):
            spec.update(clusterIP=None, clusterIPs=None)
        assert ours["spec"] == stored["spec"]
        for field in ("labels", "ownerReferences"):
            assert ours["metadata"].get(field) == stored["metadata"].get(field)
