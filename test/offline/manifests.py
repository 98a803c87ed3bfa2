"""Builds objects, and runs the binary on them."""

import json
import subprocess

import yaml
from kube import API_VERSION, ROOT

EXAMPLE = ROOT / "examples" / "offline"
TEAM = EXAMPLE / "team.yaml"
WORKSPACE = {"workspace": {"mountPath": "/workspace"}}


def ours(kind, name, spec, namespace="team"):
    scope = {} if kind in ("Workspace", "ClusterSandboxClass") else {"namespace": namespace}
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name, **scope}, "spec": spec}


def sandbox_class(name="std", kind="SandboxClass", **more):
    return ours(kind, name, {"image": "tools:1", "ports": [{"name": "mcp", "port": 8080}],
                             "resources": {"limits": {"cpu": 1, "memory": "64Mi"}}, **more})


def registry(**more):
    return ours("ToolRegistry", "tools", {"sandboxes": [{"name": "code", "class": {"name": "std"}, **more}]})


def runtime(name="agent", **more):
    return ours("AgentRuntime", name, {"toolRegistryRef": {"name": "tools"}, "sandbox": {"enabled": True, **more}})


def workspace(name="ws", **more):
    return ours("Workspace", name, {"namespace": {"name": "team"}, "storage": {}, **more})


def claim(name="mine", **more):
    return ours("SandboxClaim", name,
                {"agentRuntimeRef": {"name": "agent"}, "classRef": {"name": "std"}, "sessionID": "one", **more})


def service(**spec):
    return {**ours("Service", "mirror", {"selector": {"app": "mirror"}, "ports": [{"port": 80}], **spec}),
            "apiVersion": "v1"}


def network_policy(**spec):
    return {**ours("NetworkPolicy", "open", {"podSelector": {}, **spec}), "apiVersion": "networking.k8s.io/v1"}


def fields_of(findings):
    return [each["field"] for each in findings]


class Folder:
    def __init__(self, binary, path):
        self.binary, self.path = binary, path

    def write(self, content, name="in.yaml"):
        """Takes bytes, text or objects."""
        text = yaml.safe_dump_all(content, sort_keys=False) if isinstance(content, list) else content
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def run(self, *arguments, status, stdin=""):
        done = subprocess.run([self.binary, *arguments], cwd=self.path, input=stdin, capture_output=True, text=True,
                              timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        # A sanitizer exits with 1, as a finding does.
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    def report(self, content, *flags, status):
        return json.loads(self.run("check", "-o", "json", self.write(content), *flags, status=status).stdout)

    def findings(self, content, *flags):
        return self.report(content, *flags, status=1)["findings"]

    def rendered(self, content, *flags):
        return json.loads(self.run("render", "-o", "json", self.write(content), *flags, status=0).stdout)["items"]
