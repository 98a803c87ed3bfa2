"""These tests run the real image in the cluster, and each installs the chart for itself."""

import os
from contextlib import closing

import pytest
from deployment import Release, start_registry
from kube import CLUSTER, Cluster, run
from resolver import start_dns


@pytest.fixture(scope="session")
def cluster(cluster_state):
    cluster = Cluster(cluster_state / "kubeconfig")
    os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
    start_registry(cluster_state)
    run(CLUSTER, "image", cluster_state, "busybox:1.37.0", cluster_state / "busybox")
    run(CLUSTER, "storage", cluster_state)
    start_dns(cluster, cluster_state)
    return cluster


@pytest.fixture
def release(cluster, binary, tmp_path):
    with closing(Release(cluster, binary, tmp_path)) as made:
        yield made
