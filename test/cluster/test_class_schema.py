"""What the API server accepts as a SandboxClass or a ClusterSandboxClass."""

import pytest
import yaml
from admission import assert_accepted, assert_refused, submit, submit_change
from kube import CHART
from objects import LIMITS, WORKSPACE, class_spec

KIND = "SandboxClass"
VIEW = {"view": {"port": "http"}}


def ports(count):
    return [{"name": f"port-{number}", "port": 8000 + number} for number in range(count)]


def variables(count):
    return [{"name": f"V{number}", "value": ""} for number in range(count)]


def roles(count):
    return [{"role": f"role-{number}"} for number in range(count)]


def scratch(count=1, **changes):
    volumes = [{"name": f"v{number}", "mountPath": f"/v{number}", "sizeLimit": "1Mi", **changes}
               for number in range(count)]
    return {"filesystem": {"scratch": volumes}}


def state_file(path):
    return {**scratch(), "connections": [{"role": "browser", "session": {"stateFile": path, "args": ["-s"]}}]}


ACCEPTED = {
    "a code generator": {
        "args": ["-addr=:8080", "-workspace=/workspace"],
        "env": [{"name": "HOME", "value": "/sandbox-cache"}],
        "ports": [{"name": "mcp", "port": 8080}],
        "filesystem": {**WORKSPACE, "scratch": [{"name": "cache", "mountPath": "/sandbox-cache", "sizeLimit": "4Gi"}]},
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}},
        "runtimeClassName": "kata-containers",
        "egress": {"allowedServices": [{"name": "artifact-mirror", "ports": [443]}], "dns": True},
    },
    "placement": {
        "imagePullPolicy": "Never",
        "imagePullSecrets": [{"name": "pull"}],
        "priorityClassName": "low",
        "nodeSelector": {"pool": "sandboxes"},
        "tolerations": [{"key": "k", "operator": "Equal", "value": "v", "effect": "NoExecute", "tolerationSeconds": 5}],
    },
    "the most of everything": {"args": ["a"] * 64, "env": variables(64), "ports": ports(8), **scratch(8),
                               "connections": roles(16)},
    "limits without requests": {"resources": {"limits": {"cpu": 1, "memory": 1048576}}},
    "fractional limits": {"resources": {"limits": {"cpu": "0.5", "memory": "1.5Gi", "example.com/gpu": 0}}},
    "trusted without limits": {"trusted": True, "resources": None},
    "a variable that only resembles a proxy's": {"env": [{"name": "GOPROXY", "value": "off"}]},
    "readiness by name": {"readiness": {"port": "http", "httpGet": {"path": "/healthz"}}},
    "readiness by number": {"readiness": {"port": 9090}},
    "scratch in memory": scratch(medium="Memory", sizeLimit=4096),
    "mount roles": {"mounts": [{"role": "scratch"}, {"role": "project", "access": "ReadOnly"}]},
    "a stored session": state_file("/v0/state.json"),
    "enrolment": {**VIEW, "enrolment": {"args": ["a"] * 32},
                  "connections": [{"role": "browser", "required": True, "session": {}}]},
    "other egress": {"egress": {"allowedServices": [{"name": "a", "namespace": "b"}], "toleratedPolicies": ["p"]}},
    "pod metadata": {"podLabels": {"app.kubernetes.io/name": "a"}, "podAnnotations": {"example.com/note": "a b"}},
    "a warm bare pod": {"workload": "Pod", "warm": {"spares": 3}},
}

REFUSED = {
    "no image": ({"image": None}, "image"),
    "an empty image": ({"image": ""}, "image"),
    "an unknown pull policy": ({"imagePullPolicy": "Sometimes"}, "imagePullPolicy"),
    "65 arguments": ({"args": ["a"] * 65}, "args"),
    "65 variables": ({"env": variables(65)}, "env"),
    "a variable from a Secret": ({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s"}}}]}, "value"),
    **{f"variable {name}": ({"env": [{"name": name, "value": "a"}]}, "proxy variables")
       for name in ["HTTP_PROXY", "https_proxy", "All_Proxy", "NO_PROXY", "ftp_proxy"]},
    "no ports": ({"ports": None}, "ports"),
    "an empty list of ports": ({"ports": []}, "ports"),
    "nine ports": ({"ports": ports(9)}, "ports"),
    **{f"port {number}": ({"ports": [{"name": "a", "port": number}]}, "ports[0].port") for number in [0, 65536]},
    **{f"port name {name!r}": ({"ports": [{"name": name, "port": 1}]}, "ports[0].name")
       for name in ["", "A", "80", "a--b", "a" * 16]},
    "a port name twice": ({"ports": [{"name": "a", "port": 1}, {"name": "a", "port": 2}]}, "unique"),
    "a port number twice": ({"ports": [{"name": "a", "port": 1}, {"name": "b", "port": 1}]}, "unique"),
    "readiness on an unknown name": ({"readiness": {"port": "other"}}, "readiness.port"),
    "readiness on port 0": ({"readiness": {"port": 0}}, "readiness.port"),
    "nine scratch volumes": (scratch(9), "scratch"),
    "scratch without a size": ({"filesystem": {"scratch": [{"name": "a", "mountPath": "/a"}]}}, "sizeLimit"),
    **{f"scratch of size {size!r}": (scratch(sizeLimit=size), "sizeLimit") for size in [0, "0Gi", -1, "-1Mi", "1GB"]},
    "an unknown medium": (scratch(medium="Tape"), "medium"),
    "a volume name twice": (scratch(2, name="a"), "Duplicate"),
    "a mount path twice": (scratch(2, mountPath="/a"), "unique"),
    "scratch over the workspace": ({"filesystem": {**WORKSPACE, **scratch(mountPath="/workspace")["filesystem"]}},
                                   "unique"),
    **{f"workspace at {path!r}": ({"filesystem": {"workspace": {"mountPath": path}}}, "mountPath")
       for path in ["", "/", "work", "/a/../b", "/a:b"]},
    "no resources": ({"resources": None}, "both cpu and memory"),
    "requests alone": ({"resources": {"requests": LIMITS}}, "both cpu and memory"),
    "no memory limit": ({"resources": {"limits": {"cpu": "1"}}}, "both cpu and memory"),
    "no cpu limit": ({"resources": {"limits": {"memory": "1Gi"}}}, "both cpu and memory"),
    "a cpu limit of zero": ({"resources": {"limits": {**LIMITS, "cpu": 0}}}, "above zero"),
    "a memory limit of zero": ({"resources": {"limits": {**LIMITS, "memory": "0Mi"}}}, "above zero"),
    "trusted with a proxy": ({"trusted": True, "env": [{"name": "NO_PROXY", "value": ""}]}, "proxy variables"),
    "the session role": ({"mounts": [{"role": "session"}]}, "mounts[0].role"),
    "a role that is no label": ({"mounts": [{"role": "A"}]}, "mounts[0].role"),
    "an unknown access": ({"mounts": [{"role": "scratch", "access": "WriteOnly"}]}, "access"),
    "seventeen connections": ({"connections": roles(17)}, "connections"),
    "a state file beside scratch": (state_file("/v0x/state.json"), "stateFile"),
    "a state file that climbs out": (state_file("/v0/../state.json"), "stateFile"),
    "a view on an unknown port": ({"view": {"port": "other"}}, "view.port"),
    "enrolment without a view": ({"enrolment": {"args": ["a"]}}, "needs view"),
    "enrolment without arguments": ({**VIEW, "enrolment": {"args": []}}, "enrolment.args"),
    "33 enrolment arguments": ({**VIEW, "enrolment": {"args": ["a"] * 33}}, "enrolment.args"),
    "an allowed Service without a name": ({"egress": {"allowedServices": [{"ports": [1]}]}}, "name"),
    "an unknown workload": ({"workload": "Job"}, "workload"),
    "negative spares": ({"warm": {"spares": -1}}, "spares"),
}

RESERVED_KEYS = [
    "pod-template-hash", "app.kubernetes.io/instance", "app.kubernetes.io/component", "app.kubernetes.io/part-of",
    "app.kubernetes.io/managed-by", "omnia.altairalabs.ai/component", "example.com/auto-inject",
    "istio.io/dataplane-mode", "config.linkerd.io/a", "vault.hashicorp.com/role", "dapr.io/enabled", "kuma.io/mesh",
    "k8s.v1.cni.cncf.io/networks", "cni.projectcalico.org/ipAddrs", "policy.cilium.io/a", "azure.workload.identity/use",
    "container.apparmor.security.beta.kubernetes.io/sandbox", "seccomp.security.alpha.kubernetes.io/pod",
    "iam.amazonaws.com/role", "io.kubernetes.cri-o.Devices", "io.katacontainers.config.a", "dev.gvisor.flag.a",
]

FORBIDDEN_CHANGES = {
    "a port added": ({"ports": ports(1)}, {"ports": ports(2)}, "ports are immutable"),
    "a port moved": ({}, {"ports": [{"name": "http", "port": 80}]}, "ports are immutable"),
    "ports reordered": ({"ports": ports(2)}, {"ports": ports(2)[::-1]}, "ports are immutable"),
    "a workspace added": ({}, {"filesystem": WORKSPACE}, "filesystem.workspace"),
    "a workspace removed": ({"filesystem": WORKSPACE}, scratch(), "filesystem.workspace"),
    "the filesystem removed": ({"filesystem": WORKSPACE}, {}, "filesystem.workspace"),
}


def test_both_kinds_have_one_schema():
    namespaced, cluster_wide = (yaml.safe_load((CHART / "crds" / name).read_text())["spec"]
                                for name in ["sandboxclasses.yaml", "clustersandboxclasses.yaml"])
    assert namespaced["versions"] == cluster_wide["versions"]


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_valid_class_is_stored_whole(unserved, case):
    spec = class_spec(**ACCEPTED[case])
    assert_accepted(submit(unserved, KIND, spec), spec)
    assert_accepted(submit(unserved, "ClusterSandboxClass", spec), spec)


@pytest.mark.parametrize("case", REFUSED)
def test_an_invalid_class_is_refused_with_its_cause(unserved, case):
    changes, cause = REFUSED[case]
    assert_refused(submit(unserved, KIND, class_spec(**changes)), cause)


@pytest.mark.parametrize("key", RESERVED_KEYS)
def test_pod_metadata_cannot_weaken_the_sandbox(unserved, key):
    for field in ["podLabels", "podAnnotations"]:
        assert_refused(submit(unserved, KIND, class_spec(**{field: {key: "a"}})), "must not set")


def test_defaults(unserved):
    spec = submit(unserved, KIND, class_spec(**scratch(), egress={}, warm={}, mounts=[{"role": "a"}])).json["spec"]
    assert (spec["imagePullPolicy"], spec["workload"], spec["trusted"]) == ("IfNotPresent", "Deployment", False)
    assert (spec["egress"], spec["warm"]) == ({"dns": False}, {"spares": 0})
    assert (spec["filesystem"]["readOnlyRoot"], spec["filesystem"]["scratch"][0]["medium"]) == (False, "Disk")
    assert spec["mounts"] == [{"role": "a", "access": "ReadWrite"}]


@pytest.mark.parametrize("case", FORBIDDEN_CHANGES)
def test_what_live_claims_depend_on_cannot_change(unserved, case):
    before, after, cause = FORBIDDEN_CHANGES[case]
    assert_refused(submit_change(unserved, KIND, class_spec(**before), class_spec(**after)), cause)


def test_the_rest_of_a_class_can_change(unserved):
    after = class_spec(image="other", egress={"dns": True}, filesystem={"workspace": {"mountPath": "/elsewhere"}})
    assert_accepted(submit_change(unserved, KIND, class_spec(filesystem=WORKSPACE), after), after)
