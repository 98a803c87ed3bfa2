"""examples/mcp, as it is written: its agent, its manifests, and its server in a real pod."""

import json
import re
import shutil

import pytest
import yaml
from client_tools import install_python_client, packages_of, publish, venv
from images import SITE_PACKAGES, Rootfs
from kube import ROOT, run
from project import Person, files_in

EXAMPLE = ROOT / "examples" / "mcp"
IMAGE = "localhost/mcp-sandbox:test"


def recipe(instruction):
    return re.findall(rf"^{instruction} (.*)", (EXAMPLE / "Dockerfile").read_text(), re.MULTILINE)


@pytest.fixture
def image(cluster_state, tmp_path):
    """What the Dockerfile builds, with this system's Python in place of the base image's."""
    rootfs = Rootfs(tmp_path / "rootfs")
    rootfs.add_python()
    rootfs.add_folder(packages_of("mcp"), SITE_PACKAGES)
    rootfs.add_programs("/bin/sh", "/usr/bin/tee")
    for source, folder in map(str.split, recipe("COPY")):
        rootfs.inside(folder).mkdir(exist_ok=True)
        shutil.copy(EXAMPLE / source, rootfs.inside(folder))
    return rootfs.load(cluster_state, IMAGE, *json.loads(*recipe("ENTRYPOINT")))


def test_the_agent_writes_a_file_runs_a_command_and_the_work_is_promoted(binary, cluster, daemon, tenant, export, image,
                                                                         tmp_path):
    tenant.add_storage(export)
    sandbox_class, *others = yaml.safe_load_all((EXAMPLE / "sandbox.yaml").read_text())
    sandbox_class["spec"]["image"] = image
    cluster.kubectl("apply", "-n", tenant.namespace, "-f", "-", stdin=yaml.safe_dump_all([sandbox_class, *others]))
    (tmp_path / "token").write_text(tenant.token("my-agent-facade"))
    site = install_python_client(publish(tmp_path), tmp_path)

    # With no other variables, so that the SDK finds no proxy.
    settings = [f"SANDBOXCLAIM_URL={daemon.url}", f"SANDBOXCLAIM_TOKEN_FILE={tmp_path / 'token'}"]
    said = run("timeout", "300", "env", "-i", *settings, f"PYTHONPATH={site}", venv("mcp") / "bin/python",
               EXAMPLE / "agent.py")

    person = Person(binary, cluster, tenant, tmp_path, "edit", "--url", daemon.url)
    person.run("export", "projects/demo", tmp_path / "result")
    assert files_in(tmp_path / "result") == {"src/total.py": "print(sum(range(1, 101)))\n", "total.txt": "5050\n"}
    *steps, last = said.splitlines()
    assert steps == ["wrote 26 bytes to src/total.py", "5050", "exit status 0"]
    version = last.removeprefix("promoted as version ")
    assert re.search(rf"^{version} +HEAD", person.run("list", "projects/demo"), re.MULTILINE)
