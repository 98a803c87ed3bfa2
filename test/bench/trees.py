"""The trees that the sync scenario promotes: real files of this machine, and one large file."""

import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from kube import Failure

# Headers, then the Go modules that kube-router is built from, then whatever else the system holds.
SOURCES = os.environ.get("SANDBOXCLAIM_BENCH_SOURCES", f"/usr/include:{Path.home()}/go/pkg/mod:/usr/share:/usr/lib")
LARGEST_SOURCE_BYTES = 1 << 20


def source_files() -> Iterator[Path]:
    for root in SOURCES.split(":"):
        for folder, folders, names in os.walk(root):
            folders.sort()
            for path in (Path(folder, name) for name in sorted(names)):
                if not path.is_symlink() and os.access(path, os.R_OK) and path.stat().st_size <= LARGEST_SOURCE_BYTES:
                    yield path


def copy_sources(into: Path, count: int) -> None:
    files = list(itertools.islice(source_files(), count))
    if len(files) < count:
        raise Failure(f"{SOURCES} hold {len(files)} files, not {count}; add folders to SANDBOXCLAIM_BENCH_SOURCES")
    for path in files:
        copy = into / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def write_gibibyte(into: Path) -> None:
    block = os.urandom(1 << 20)
    with (into / "large").open("wb") as output:
        for _ in range(1024):
            output.write(block)
