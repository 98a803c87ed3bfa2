"""The demo checks its own claims. These tests check that it runs in each mode, can fail, and cleans up."""

import os
import signal
import subprocess
import sys

import pytest

from kube import CLUSTER, ROOT, run

STORY = ["env", f"PYTHONPATH={ROOT / 'scripts'}", sys.executable, "-m", "demo",
         "--binary", os.environ["SANDBOXCLAIM_BINARY"]]


def tell(*command, program=CLUSTER):
    done = subprocess.run([program, *command], capture_output=True, text=True, timeout=600)
    print(done.stdout, done.stderr)
    return done


def test_with_real_pods():
    done = tell("demo", program=ROOT / "dev")
    assert done.returncode == 0
    assert done.stdout.count("blocked:") == done.stdout.count("control:") == 2
    assert "the edit arrives" in done.stdout and "not shown" not in done.stdout


def test_with_a_simulated_node(tmp_path):
    done = tell("run", tmp_path / "cluster", "control", *STORY, "--local", "control")
    assert done.returncode == 0
    assert "SIMULATED" in done.stdout
    assert "blocked:" not in done.stdout and "alice writes" not in done.stdout


class TestOnTheUsersCluster:
    @pytest.fixture(scope="class")
    @classmethod
    def state(cls, tmp_path_factory):
        state = tmp_path_factory.mktemp("own") / "cluster"
        run(CLUSTER, "up", state, "node")
        run(CLUSTER, "storage", state)
        yield state
        run(CLUSTER, "down", state)

    @pytest.fixture
    def demo(self, state):
        def inventory():
            return run(CLUSTER, "exec", state, "kubectl", "get", "-o", "name",
                       "namespaces,crds,clusterroles,clusterrolebindings")

        before = inventory()
        yield ["exec", state, *STORY, "--kubeconfig", state / "kubeconfig"]
        assert inventory() == before

    def test_tells_the_whole_story(self, demo):
        done = tell(*demo)
        assert done.returncode == 0
        assert "alice reads" in done.stdout and done.stdout.count("not shown") == done.stdout.count("shown: sync") == 1

    def test_cleans_up_after_ctrl_c(self, demo):
        with subprocess.Popen([CLUSTER, *demo], stdout=subprocess.PIPE, text=True, start_new_session=True) as running:
            assert any(line.startswith("2. ") for line in running.stdout)
            os.killpg(running.pid, signal.SIGINT)
            assert "Removed namespace" in running.stdout.read()

    def test_fails_where_policies_are_not_enforced(self, demo, state):
        enforcement = [CLUSTER, "exec", state, "tee", "/proc/sys/net/bridge/bridge-nf-call-iptables"]
        # Traffic between pods now skips the enforcer's rules. Replies through a Service need masquerading instead.
        masquerade = [CLUSTER, "exec", state, "iptables", "-t", "nat"]
        rule = ["POSTROUTING", "-m", "conntrack", "--ctstate", "DNAT", "-j", "MASQUERADE"]
        run(*enforcement, stdin="0")
        run(*masquerade, "-I", *rule)
        try:
            done = tell(*demo)
        finally:
            run(*masquerade, "-D", *rule)
            run(*enforcement, stdin="1")
        assert done.returncode == 1
        assert "does not seem to enforce NetworkPolicy" in done.stderr
        assert "blocked:" not in done.stdout
