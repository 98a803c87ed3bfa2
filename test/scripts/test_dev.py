import subprocess

import pytest

from kube import ROOT
from planted import BUGS


@pytest.mark.parametrize("output, status, closing", [
    ("[doctest] test cases: 12 | 12 passed | 0 failed | 0 skipped\n[doctest] assertions: 99 | 99 passed", 0, (12, 0)),
    ("[doctest] test cases:  12 |   9 passed | 3 failed | 0 skipped", 1, (9, 3)),
    ("[doctest] test cases: 12 | 12 passed | 0 failed | 0 skipped\nLeakSanitizer: detected memory leaks", 1, (12, 1)),
    ("===== 7 passed, 2 warnings in 3.00s =====", 0, (7, 0)),
    ("===== 1 failed, 7 passed, 2 errors in 3.00s =====", 1, (7, 3)),
    ("===== 7 passed, 1 skipped in 3.00s =====", 0, (7, 1)),
    ("Segmentation fault", 139, (0, 1)),
    ("", 0, (0, 1)),
])
def test_the_closing_line_sums_what_the_runners_counted(output, status, closing):
    script = """set -euo pipefail; source scripts/lib/tally.sh
        runner() { echo "$1"; return "$2"; }
        tally first runner "100 passed, 0 failed" 0; tally second runner "$@"; print_tally"""
    done = subprocess.run(["bash", "-c", script, "-", output, str(status)], cwd=ROOT, capture_output=True, text=True)
    passed, failed = closing
    assert done.stdout.splitlines()[-1] == f"{100 + passed} passed, {failed} failed"
    assert done.returncode == bool(failed)


@pytest.mark.parametrize("arguments, complaint", [
    ("", "name a command"),
    ("deploy", "unknown command: deploy"),
    ("test unit", "unknown stage: unit"),
    ("lint spelling", "unknown check: spelling"),
    ("demo --fast", "demo does not take --fast"),
    ("demo --kubeconfig /no/such/file", "/no/such/file is not a file"),
    ("cluster exec", "cluster takes"),
    ("fuzz spelling", "unknown fuzz target: spelling"),
    ("fuzz --seconds 0", "--seconds takes a number"),
])
def test_misuse_is_named(arguments, complaint):
    done = subprocess.run([ROOT / "dev", *arguments.split()], capture_output=True, text=True)
    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_each_planted_bug_still_fits_the_library(bug):
    library = ROOT / "include" / "sandboxclaim"
    for edit in bug.edits():
        assert edit.planted_in(library) != (library / edit.header).read_text()
