"""The in-memory cluster's own suite, on the real API server."""

import os
import subprocess

import yaml


def test_the_real_api_server_behaves_as_the_in_memory_one(binary, cluster, unserved, tmp_path):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = unserved.namespace
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    done = subprocess.run([binary.parent / "test/daemon/daemon_tests", "--test-case=conformance:*"], text=True,
                          env={**os.environ, "CONFORMANCE_KUBECONFIG": tmp_path / "kubeconfig"}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "on a real API server" in done.stdout
