import os
import shutil
from pathlib import Path

import pytest
from kube import ROOT

pytest.register_assert_rewrite("outside")

from outside import run_in, unpack  # noqa: E402


@pytest.fixture(scope="session")
def binary():
    return Path(os.environ["SANDBOXCLAIM_BINARY"]).resolve()


@pytest.fixture(scope="session")
def package(binary, tmp_path_factory):
    """What `meson install` gave, far from the prefix that it was built for."""
    return unpack(binary, tmp_path_factory.mktemp("outside"))


@pytest.fixture
def repository(tmp_path):
    """The work tree as a git repository, with whatever is not yet committed."""
    left_out = shutil.ignore_patterns(".*", "build", "build-*", "__pycache__")
    made = shutil.copytree(ROOT, tmp_path / "repository", ignore=left_out)
    run_in(made, "git", "init")
    run_in(made, "git", "add", ".")
    run_in(made, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Everything")
    return made
