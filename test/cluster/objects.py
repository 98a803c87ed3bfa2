"""Builds Kubernetes objects and finds their API paths."""

from kube import API_VERSION, BUSYBOX, SHELL_SERVER

LABEL = "omnia.altairalabs.ai/"
LIMITS = {"cpu": "500m", "memory": "64Mi"}
WORKSPACE = {"workspace": {"mountPath": "/workspace"}}

# kind: (apiVersion, plural, namespaced)
KINDS = {
    "SandboxClaim": (API_VERSION, "sandboxclaims", True),
    "SandboxClass": (API_VERSION, "sandboxclasses", True),
    "ClusterSandboxClass": (API_VERSION, "clustersandboxclasses", False),
    "AgentRuntime": (API_VERSION, "agentruntimes", True),
    "ToolRegistry": (API_VERSION, "toolregistries", True),
    "Workspace": (API_VERSION, "workspaces", False),
    "Connection": (API_VERSION, "connections", True),
    "Sandbox": ("agents.x-k8s.io/v1beta1", "sandboxes", True),
    "Deployment": ("apps/v1", "deployments", True),
    "Lease": ("coordination.k8s.io/v1", "leases", True),
    "NetworkPolicy": ("networking.k8s.io/v1", "networkpolicies", True),
    "RoleBinding": ("rbac.authorization.k8s.io/v1", "rolebindings", True),
    "ValidatingAdmissionPolicy": ("admissionregistration.k8s.io/v1", "validatingadmissionpolicies", False),
    "VersionRequest": (API_VERSION, "versionrequests", True),
    "ConfigMap": ("v1", "configmaps", True),
    "Event": ("v1", "events", True),
    "Namespace": ("v1", "namespaces", False),
    "PersistentVolume": ("v1", "persistentvolumes", False),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims", True),
    "Pod": ("v1", "pods", True),
    "ResourceQuota": ("v1", "resourcequotas", True),
    "Secret": ("v1", "secrets", True),
    "Service": ("v1", "services", True),
    "ServiceAccount": ("v1", "serviceaccounts", True),
}


def path_of(kind, namespace, name=""):
    version, plural, namespaced = KINDS[kind]
    scope = f"namespaces/{namespace}" if namespaced and namespace else ""
    parts = ["/api" if version == "v1" else "/apis", version, scope, plural, name]
    return "/".join(filter(None, parts))


def without_none(fields):
    return {key: value for key, value in fields.items() if value is not None}


def manifest(kind, name, spec=None, labels=None, **rest):
    metadata = without_none({"name": name, "labels": labels})
    return without_none({"apiVersion": KINDS[kind][0], "kind": kind, "metadata": metadata, "spec": spec, **rest})


def class_spec(**changes):
    """A shell behind HTTP. A change to None removes that field."""
    return without_none({
        "image": BUSYBOX,
        "args": SHELL_SERVER,
        "ports": [{"name": "http", "port": 8080}],
        "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}, "limits": LIMITS},
        **changes,
    })


def claim_spec(**changes):
    return without_none({
        "agentRuntimeRef": {"name": "agent"},
        "classRef": {"name": "shell"},
        "sessionID": "one",
        **changes,
    })


def shell_pod(name, labels, args=SHELL_SERVER):
    """A pod that passes the restricted profile and is none of the daemon's business."""
    return manifest("Pod", name, labels=labels, spec={
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "seccompProfile": {"type": "RuntimeDefault"},
            "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
        },
        "containers": [{
            "name": "shell",
            "image": BUSYBOX,
            "args": args,
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }],
    })


def also_serving(port):
    """The shell server's arguments, with a plain web server on a second port."""
    return [*SHELL_SERVER[:-1], f"mkdir -p /tmp/www && httpd -p {port} -h /tmp/www\n{SHELL_SERVER[-1]}"]


def agent_labels(runtime):
    return {LABEL + "component": "agent", "app.kubernetes.io/instance": runtime}


def name_of(resource):
    return resource["metadata"]["name"]


def uid_of(resource):
    return resource["metadata"]["uid"]


def condition(resource, kind="Ready"):
    return next((each for each in resource.get("status", {}).get("conditions", []) if each["type"] == kind), {})


def phase_of(claim):
    return claim.get("status", {}).get("phase")
