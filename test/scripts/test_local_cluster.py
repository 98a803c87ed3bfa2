import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from kube import BUSYBOX, CLUSTER, ROOT, Failure, run, wait_for


@pytest.fixture
def new_state(tmp_path):
    states = []

    def name():
        states.append(tmp_path / f"cluster-{len(states)}")
        return states[-1]

    yield name
    for state in states:
        run(CLUSTER, "down", state)


def kubectl(state, *arguments):
    return run(CLUSTER, "exec", state, "kubectl", *arguments)


def hardware_address_of_gateway(state):
    return run(CLUSTER, "exec", state, "ip", "-brief", "link", "show", "cni0").split()[2]


def processes_in(pid_namespace):
    def namespace_of(process):
        try:
            has_ended = ") Z " in (process / "stat").read_text()
            return None if has_ended else os.readlink(process / "ns" / "pid")
        except OSError:
            return None

    return [process for process in Path("/proc").glob("[0-9]*") if namespace_of(process) == pid_namespace]


def footprint(state):
    """Returns a function that lists what is left of a running node cluster."""
    # Held open, so that no other cluster's pod is given its number.
    held = os.open(f"/proc/{(state / 'pid').read_text().strip()}/ns/pid", os.O_RDONLY)
    pid_namespace = os.readlink(f"/proc/self/fd/{held}")
    paths = [state, *map(Path, (state / "cgroups").read_text().split())]

    def remains():
        mounts = [line for line in Path("/proc/mounts").read_text().splitlines() if str(state) in line]
        return processes_in(pid_namespace) + [path for path in paths if path.exists()] + mounts

    assert len(remains()) > len(paths)
    return remains


def test_two_nodes_run_side_by_side_and_leave_nothing(new_state):
    first, second = new_state(), new_state()
    for state in first, second:
        run(CLUSTER, "up", state, "node")
        gateway = hardware_address_of_gateway(state)
        kubectl(state, "run", "pod", "--image", BUSYBOX, "--", "sleep", "9999")
        kubectl(state, "wait", "pod/pod", "--for", "condition=Ready", "--timeout", "2m")
        assert hardware_address_of_gateway(state) == gateway, "pods remember it, so it must not follow them"
    crashed = (first / "log" / "kubelet.pid").read_text()
    run(CLUSTER, "exec", first, "bash", "-c", f"kill -QUIT {crashed}")
    wait_for("the kubelet to be started again", lambda: (first / "log" / "kubelet.pid").read_text() != crashed)
    wait_for("it to serve", lambda: subprocess.run(
        [CLUSTER, "exec", first, "kubectl", "exec", "pod", "--", "true"], capture_output=True).returncode == 0)
    for state in first, second:
        assert kubectl(state, "exec", "pod", "--", "echo", "alive") == "alive\n"
        remains = footprint(state)
        run(CLUSTER, "down", state)
        assert remains() == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_start_leaves_nothing(new_state, stop):
    state = new_state()
    starting = subprocess.Popen([CLUSTER, "run", state, "node", "sleep", "9999"], start_new_session=True,
                                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for("etcd to start", (state / "log" / "etcd.log").exists)
    remains = footprint(state)
    os.killpg(starting.pid, stop)
    assert starting.wait(120) != 0
    assert remains() == []


def test_run_returns_the_status_of_its_command(new_state):
    state = new_state()
    assert subprocess.run([CLUSTER, "run", state, "control", "sh", "-c", "kubectl get ns && exit 7"]).returncode == 7
    assert not state.exists()


def test_a_process_has_not_exited_while_one_of_its_threads_lives():
    definition = next(line for line in CLUSTER.read_text().splitlines() if line.startswith("has_exited()"))

    def has_exited(process):
        return subprocess.run(["bash", "-c", f"{definition}; has_exited {process.pid}"]).returncode == 0

    program = ("import ctypes, os, threading; threading.Thread(target=lambda: (os.read(0, 1), os._exit(0))).start(); "
               "ctypes.CDLL(None).pthread_exit(None)")
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as process:
        wait_for("the first thread to end", lambda: ") Z " in Path(f"/proc/{process.pid}/stat").read_text())
        assert not has_exited(process)
        process.stdin.close()
        wait_for("the last thread to end", lambda: has_exited(process))


def test_a_user_without_root_gets_a_control_plane_and_is_told_about_pods():
    # Copies, because the user may be unable to enter the folders that hold the originals.
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o777)
        shutil.copytree(ROOT / "scripts", home / "scripts", ignore=shutil.ignore_patterns("__pycache__"))
        (home / "bin").mkdir()
        for program in "etcd", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler":
            shutil.copy(shutil.which(program), home / "bin")

        def as_nobody(*arguments):
            return subprocess.run([home / "scripts" / "cluster", "run", home / "state", *arguments], cwd=home,
                                  user=65534, group=65534, extra_groups=[], capture_output=True, text=True,
                                  env={"PATH": f"{home}/bin:/usr/bin:/bin", "HOME": name})

        done = as_nobody("control", "kubectl", "get", "namespace", "default", "-o", "name")
        assert done.stdout == "namespace/default\n", done.stderr
        assert "real pods need root" in as_nobody("node", "true").stderr
        assert not (home / "state").exists()


@pytest.mark.parametrize("words, quoted", [
    ("echo no space left", "no space left"),
    ("echo starting; echo 'fatal error: concurrent map writes'; seq 99", "fatal error: concurrent map writes\n1\n"),
])
def test_a_component_that_exits_is_quoted(new_state, tmp_path, monkeypatch, words, quoted):
    broken = tmp_path / "bin" / "etcd"
    broken.parent.mkdir()
    broken.write_text(f"#!/bin/sh\n{words}\n")
    broken.chmod(0o755)
    monkeypatch.setenv("SANDBOXCLAIM_CACHE", str(tmp_path))
    state = new_state()
    with pytest.raises(Failure, match=f"etcd exited:\n{quoted}"):
        run(CLUSTER, "up", state, "control")
    assert not state.exists()


@pytest.mark.parametrize("arguments, complaint", [
    (["up", "control"], "exists"),
    (["down"], "not a cluster's state folder"),
    (["exec", "true"], "no cluster is running"),
])
def test_a_folder_that_is_not_a_cluster_is_left_alone(tmp_path, arguments, complaint):
    (tmp_path / "work").touch()
    with pytest.raises(Failure, match=complaint):
        run(CLUSTER, arguments[0], tmp_path, *arguments[1:])
    assert [path.name for path in tmp_path.iterdir()] == ["work"]
