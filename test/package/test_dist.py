"""The archive of ./dev dist. test/cluster/test_embedding.py runs an acquire with it."""

import re
from pathlib import Path

from outside import run_in


def test_the_program_takes_only_glibc_from_the_machine(package):
    found = re.findall(r"(\S+)\.so\S* => (\S+)", run_in(package, "ldd", "bin/sandboxclaim"))
    from_the_machine = {name for name, path in found if package not in Path(path).parents}
    assert {"libc"} <= from_the_machine <= {"libc", "libdl", "libm", "libpthread", "librt"}
    assert run_in(package, "bin/sandboxclaim", "--version").startswith("sandboxclaim ")


def test_the_chart_the_samples_and_the_licences_come_with_it(package):
    for path in ["manifests/chart/crds/sandboxclaims.yaml", "manifests/samples/agent.yaml", "LICENSE",
                 "licences/libjose0", "licences/libstdc++6", "licences/libcli11-dev"]:
        assert (package / path).stat().st_size > 0


def test_no_installed_file_names_the_place_where_it_was_built(package):
    described = [*package.rglob("*.pc"), *package.rglob("*.cmake")]
    assert len(described) == 5
    for path in described:
        assert not re.search(r"""(^|[\s="]|-[IL])/\w""", path.read_text()), path
