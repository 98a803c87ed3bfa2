"""The unpacked package at work: its program, and the example controller built on its library."""

import os
import socket
import subprocess
from contextlib import closing

import pytest
from install import RestartableDaemon, assert_clean
from kube import free_port
from objects import class_spec, condition, manifest, name_of
from outside import build_controller, unpack
from tenant import Tenant, eventually, refusal


@pytest.fixture(scope="module")
def package(binary, tmp_path_factory):
    return unpack(binary, tmp_path_factory.mktemp("outside"))


@pytest.fixture
def controller_url(package, daemon_kubeconfig, tmp_path):
    port, log = free_port(), tmp_path / "log"

    def listens():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("w") as output:
        process = subprocess.Popen([build_controller(package), f"127.0.0.1:{port}", "localhost"], stderr=output,
                                   env={**os.environ, "KUBECONFIG": daemon_kubeconfig})
    try:
        eventually("the controller to listen", listens)
        yield f"http://127.0.0.1:{port}"
        process.terminate()
        assert process.wait(60) == 0, log.read_text()
        assert_clean(log.read_text())
    finally:
        process.kill()


def test_the_unpacked_program_gives_a_sandbox(cluster, package, daemon_kubeconfig, tmp_path):
    daemon = RestartableDaemon(package / "bin/sandboxclaim", daemon_kubeconfig, tmp_path / "log")
    daemon.start()
    try:
        with closing(Tenant(cluster, daemon.url)) as tenant:
            assert tenant.set_up().shell().run("echo hello") == "hello"
    finally:
        daemon.stop()


def test_the_example_controller_starts_only_images_of_its_registry(cluster, controller_url):
    with closing(Tenant(cluster, controller_url)) as tenant:
        agent = tenant.set_up()
        allowed = agent.acquire()
        assert agent.shell().run("echo hello") == "hello"

        tenant.create(manifest("SandboxClass", "foreign", class_spec(image="example.com/shell:1")))
        tenant.add_claim(classRef={"name": "foreign"}, sessionID="by-hand")
        failed = tenant.await_claim("Failed", "AdmissionDenied", "by-hand")
        assert condition(failed)["message"] == "example.com/shell:1 is not from localhost"

        tenant.patch("ToolRegistry", "tools", spec={"sandboxes": [{"name": "foreign", "class": {"name": "foreign"}}]})
        reply = agent.ask("two", "foreign/default")
        assert refusal(reply) == (403, "AdmissionDenied") and reply.json["message"] == condition(failed)["message"]
        assert [name_of(each) for each in tenant.list("Deployment")] == [allowed["name"] + "-sandbox"]
