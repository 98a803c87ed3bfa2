"""A target on the content volume, the people who reach it, and the issuer of their tokens."""

import copy
import subprocess

from kube import run
from objects import WORKSPACE, manifest
from tenant import Shell, eventually

TARGET = "projects/checkout"


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def declaration(role, directory_id=None, **more):
    return {"mounts": [{"role": role, **({"id": directory_id} if directory_id else {})}], **more}


class Project:
    """A tenant whose one sandbox promotes to TARGET, unless `entry` says otherwise."""

    def __init__(self, tenant, export, entry=None, mounts=None, **limits):
        tenant.add_storage(export)
        self.tenant = tenant
        self.agent = tenant.set_up({"filesystem": WORKSPACE, "mounts": mounts},
                                   {"targetPath": TARGET} if entry is None else entry, **limits)
        self.content = export / tenant.namespace / tenant.namespace
        self.store = self.content / TARGET / ".arena"

    def work(self, script, session="one"):
        """Runs a script in the session's workspace, and returns its claim's name."""
        got = self.agent.acquire(session)
        assert Shell(got["addresses"]["http"]).run(f"cd /workspace && {script} && echo done") == "done"
        return got["name"]

    def sync(self, claim):
        return self.agent.post(f"{claim}/sync")

    def head(self):
        return (self.store / "HEAD").read_text() if (self.store / "HEAD").exists() else None

    def files(self, version=None):
        version = version or self.head()
        return files_in(self.store / "versions" / version) if version else None

    def await_files(self, files):
        eventually(f"HEAD to hold {files}", lambda: self.files() == files)


class Person:
    """Someone with a laptop, a kubeconfig, and one of the built-in roles in the tenant's namespace."""

    def __init__(self, binary, cluster, tenant, folder, role, *flags):
        name = f"person-{role}"
        tenant.create(manifest("ServiceAccount", name))
        tenant.create(manifest("RoleBinding", name, roleRef={"kind": "ClusterRole", "name": role},
                               subjects=[{"kind": "ServiceAccount", "name": name}]))
        kubeconfig = cluster.write_kubeconfig(folder / name, tenant.namespace, name)
        eventually("the binding", lambda: subprocess.run(
            ["kubectl", "--kubeconfig", kubeconfig, "auth", "can-i", "-q", "list", "pods"]).returncode == 0)
        self._command = [binary, "versions"]
        self._flags = ["--kubeconfig", kubeconfig, *flags]

    def attempt(self, *arguments):
        return subprocess.run([*self._command, *arguments, *self._flags], capture_output=True, text=True, timeout=120)

    def run(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout


class Issuer:
    def __init__(self, binary, folder):
        self._binary, self._key = binary, folder / "delegation.key"
        self.key_set = folder / "delegation.jwks"
        run(binary, "token", "keygen", "--key", self._key, "--jwks", self.key_set)

    def agent_for(self, agent, tenant, session="one", *flags, subject="user"):
        """The agent, acting for a user."""
        return self.carrying(agent, run(
            self._binary, "token", "mint", "--key", self._key, "--subject", subject, "--session", session,
            "--runtime", agent.runtime, "--workspace", tenant.namespace, *flags).strip())

    def identity(self, tenant, user, *flags):
        return run(self._binary, "token", "identity", "--key", self._key, "--user", user, "--subject", user,
                   "--workspace", tenant.namespace, *flags).strip()

    @staticmethod
    def carrying(agent, token):
        acting = copy.copy(agent)
        acting.http = agent.http.with_headers({"X-Omnia-Delegation": token})
        return acting
