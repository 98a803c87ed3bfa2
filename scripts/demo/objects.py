"""The Kubernetes objects that the story starts from."""

from demo.stage import AGENTS, LISTENER, PORT, TARGET, TOKEN_FOLDER
from kube import API_VERSION, AUDIENCE, SHELL_SERVER, Json

RESOURCES = {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}}


def own(kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def namespace(name: str) -> Json:
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def workspace(name: str, storage_class: str | None) -> Json:
    storage = {"enabled": True, "size": "1Gi", "accessModes": ["ReadWriteOnce"], "storageClass": storage_class}
    return own("Workspace", name, {"namespace": {"name": name}, "storage": storage})


def tools(image: str, has_workspace: bool) -> list[Json]:
    filesystem = {"readOnlyRoot": True, "scratch": [{"name": "tmp", "mountPath": "/tmp", "sizeLimit": "16Mi"}]}
    if has_workspace:
        filesystem["workspace"] = {"mountPath": "/workspace"}
    return [
        own("SandboxClass", "shell", {"image": image, "args": SHELL_SERVER, "ports": [{"name": "http", "port": PORT}],
                                      "filesystem": filesystem, "resources": RESOURCES}),
        own("ToolRegistry", "tools", {"sandboxes": [
            {"name": "shell", "class": {"name": "shell"}},
            {"name": "site", "class": {"name": "shell"}, "targetPath": TARGET},
        ]}),
    ]


def agents() -> list[Json]:
    sandbox = {"enabled": True, "maxConcurrent": 1, "releaseGrace": "2s"}
    return [each for name in AGENTS for each in (
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": f"{name}-facade"}},
        own("AgentRuntime", name, {"toolRegistryRef": {"name": "tools"}, "sandbox": sandbox}),
    )]


def pod(name: str, image: str) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": name, "image": image, "imagePullPolicy": "IfNotPresent", "args": SHELL_SERVER,
            "resources": RESOURCES,
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }],
    }}


def agent_pod(name: str, image: str) -> Json:
    agent = pod(name, image)
    agent["metadata"]["labels"] = {"omnia.altairalabs.ai/component": "agent", "app.kubernetes.io/instance": name}
    token = {"serviceAccountToken": {"audience": AUDIENCE, "path": "token"}}
    agent["spec"].update(serviceAccountName=f"{name}-facade",
                         volumes=[{"name": "token", "projected": {"sources": [token]}}])
    agent["spec"]["containers"][0]["volumeMounts"] = [{"name": "token", "mountPath": TOKEN_FOLDER}]
    return agent


def pods(image: str) -> list[Json]:
    return [pod(LISTENER, image), *(agent_pod(name, image) for name in AGENTS)]
