"""Both libraries, by each of wrap, pkg-config and CMake. Each example is built one way."""

import http.server
import json
import os
import shutil
import subprocess
import threading

import pytest
from kube import ROOT
from outside import SANITIZERS, STRICT, add_wrap, build_controller, copy_example, run_in

READER = ROOT / "test/package/reader"
# Debian's doctest is older than these two warnings.
FOR_DOCTEST = "-Wno-c2y-extensions -Wno-#warnings"


class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps({"path": self.path}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def kubeconfig(tmp_path):
    """Of a server that answers each read with its path."""
    with http.server.HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever).start()
        (tmp_path / "kubeconfig").write_text(json.dumps({
            "clusters": [{"name": "echo", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "contexts": [{"name": "echo", "context": {"cluster": "echo"}}],
            "current-context": "echo"}))
        yield tmp_path / "kubeconfig"
        server.shutdown()


def assert_reads(reader, kubeconfig):
    assert json.loads(run_in(reader.parent, reader, KUBECONFIG=kubeconfig)) == {
        "path": "/apis/coordination.k8s.io/v1/namespaces/default/leases/probe"}


def build_with_wrap(project, repository, *options):
    """With clang, and never with a sandboxclaim that this machine has installed."""
    add_wrap(project, repository)
    run_in(project, "meson", "setup", "build", "--force-fallback-for=sandboxclaim", "-Dbuildtype=plain", *options,
           CXX="ccache clang++-22", CXXFLAGS=f"{STRICT} {FOR_DOCTEST}")
    run_in(project, "meson", "compile", "-C", "build")


def introspect(project, what):
    return json.loads(run_in(project, "meson", "introspect", "build", f"--{what}"))


def pkg_config_path(package):
    return next(package.rglob("pkgconfig"))


def test_a_wrap_gives_the_headers_and_nothing_else(package, repository):
    project = copy_example(package, "policy_test")
    build_with_wrap(project, repository)
    assert {each["name"] for each in introspect(project, "dependencies")} == {"boost", "fmt"}
    assert [each["name"] for each in introspect(project, "targets")] == ["policy_test"]
    assert introspect(project, "installed") == {}
    assert "2 passed | 0 failed" in run_in(project, "build/policy_test")


def test_a_wrap_gives_the_kubernetes_client_on_request(repository, kubeconfig, tmp_path):
    project = shutil.copytree(READER, tmp_path / "reader")
    build_with_wrap(project, repository, "-Dunity=subprojects", "-Dunity_size=100")
    assert {each["name"] for each in introspect(project, "targets")} == {"reader", "sandboxclaim-kube"}
    assert introspect(project, "installed") == {}
    assert_reads(project / "build/reader", kubeconfig)


def test_pkg_config_gives_the_headers(package):
    project = copy_example(package, "custom_port")
    run_in(project, "make", CXX="ccache g++", CXXFLAGS=STRICT, PKG_CONFIG_PATH=pkg_config_path(package))
    lines = run_in(project, "./custom_port").splitlines()
    assert lines.index("wrote NetworkPolicy team/chat-sandbox") < lines.index("wrote Deployment team/chat-sandbox")
    assert lines[-1] == "the sandbox is ready"


def test_pkg_config_gives_the_kubernetes_client(package, kubeconfig, tmp_path):
    flags = run_in(tmp_path, "pkg-config", "--cflags", "--libs", "sandboxclaim-kube",
                   PKG_CONFIG_PATH=pkg_config_path(package))
    run_in(tmp_path, "g++", "-std=c++23", READER / "reader.cpp", *flags.split(), SANITIZERS, "-o", "reader")
    assert_reads(tmp_path / "reader", kubeconfig)


def test_cmake_gives_a_controller_that_keeps_tokens_off_a_plain_network(package, kubeconfig):
    controller = build_controller(package)
    for address, complaint in [("0.0.0.0:0", "not a loopback address"), ("8083", "not HOST:PORT")]:
        done = subprocess.run([controller, address, "localhost"], env={**os.environ, "KUBECONFIG": kubeconfig},
                              capture_output=True, text=True, timeout=60)
        assert done.returncode == 1 and complaint in done.stderr, done.stderr


def test_cmake_finds_only_the_version_and_components_that_are_there(package, tmp_path):
    requests = {"": 1, "0.1": 1, "0.1.0 EXACT": 1, "0.1.99": 0, "0.0": 0, "1.1": 0, "COMPONENTS kube": 1,
                "COMPONENTS other": 0, "OPTIONAL_COMPONENTS other": 1}
    searches = "".join(f'find_package(sandboxclaim {request} QUIET PATHS {package} NO_DEFAULT_PATH)\n'
                       f'message("[{request}] ${{sandboxclaim_FOUND}}")\n' for request in requests)
    (tmp_path / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 4.4)\nproject(p CXX)\n{searches}")
    said = [line for line in run_in(tmp_path, "cmake", "-B", "build").splitlines() if line.startswith("[")]
    assert said == [f"[{request}] {found}" for request, found in requests.items()]
