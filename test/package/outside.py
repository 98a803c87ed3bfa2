"""Builds programs as another project would: in a folder of its own, against an unpacked package."""

import os
import shutil
import subprocess

from kube import ROOT

STRICT = "-Wall -Wextra -Wpedantic -Werror"
# The package is made from the tests' build, whose compiled client needs these at link time.
SANITIZERS = "-fsanitize=address,undefined"


def run_in(folder, *command, **variables):
    """Returns what the command printed. Paths below the folder's parent are relative to ccache, so builds repeat."""
    done = subprocess.run(command, cwd=folder, env={**os.environ, "CCACHE_BASEDIR": folder.parent, **variables},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)
    assert done.returncode == 0, done.stdout
    return done.stdout


def unpack(binary, folder):
    """Unpacks the archive that ./dev test made of this binary."""
    archives = list(binary.parent.glob("dist/*.tar.gz"))
    assert len(archives) == 1, "run these tests with ./dev test, which makes the package"
    package = folder / "package"
    package.mkdir()
    run_in(package, "tar", "--strip-components", "1", "-xf", archives[0])
    return package


def copy_example(package, name):
    return shutil.copytree(package / "examples" / name, package.parent / name)


def build_controller(package):
    project = copy_example(package, "controller")
    run_in(project, "cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={package}", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
           CXXFLAGS=STRICT, LDFLAGS=SANITIZERS)
    run_in(project, "cmake", "--build", "build")
    return project / "build/controller"


def add_wrap(project, repository):
    wrap = (ROOT / "examples/policy_test/subprojects/sandboxclaim.wrap").read_text()
    (project / "subprojects").mkdir(exist_ok=True)
    (project / "subprojects/sandboxclaim.wrap").write_text(
        wrap.replace("https://example.com/sandboxclaim.git", repository.as_uri()))
