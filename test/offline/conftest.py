"""The offline commands, run as a user runs them."""

import os

import pytest

pytest.register_assert_rewrite("manifests")

from manifests import Folder  # noqa: E402


@pytest.fixture
def here(tmp_path):
    if "SANDBOXCLAIM_BINARY" not in os.environ:
        pytest.exit("SANDBOXCLAIM_BINARY is not set; run these tests with ./dev test offline", returncode=2)
    return Folder(os.path.abspath(os.environ["SANDBOXCLAIM_BINARY"]), tmp_path)
