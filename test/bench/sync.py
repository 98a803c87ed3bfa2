"""Sync-back over HTTP, beside `cp` and a flush of the same tree on the same disk."""

import itertools
import os
import shutil
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import trees
from kube import API_VERSION, Daemon, Failure, Http, content_volume, run
from rig import NAMESPACE, Figures, Rig, Round, Scenario, peak_mebibytes

WARM_BYTES = 2 << 30
FEWEST_SAMPLES = 25
LONGEST_SAMPLING_SECONDS = 60
NICE_OF_50_MILLICORES = "13"


def timed(work: Callable[[], object]) -> float:
    """In milliseconds, from a disk with nothing left to write."""
    os.sync()
    # In a virtual machine, memory that has lain unused can be several times slower to fill.
    b"x" * WARM_BYTES
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


class Session:
    def __init__(self, api: Http) -> None:
        self._api = api
        self._numbers = itertools.count()

    def acquire(self, sandbox: str, session: str = "") -> str:
        body = {"agentRuntime": "agent", "sessionId": session or f"s{next(self._numbers)}",
                "handle": f"{sandbox}/default"}
        return str(self._api.call("POST", "/v1/sandboxes/acquire", body)["name"])

    def sync(self, claim: str) -> str:
        return str(self._api.call("POST", f"/v1/sandboxes/{claim}/sync", {"agentRuntime": "agent"})["version"])

    def acquires_during(self, work: Callable[[], object]) -> tuple[float, float]:
        """The median milliseconds for a sandbox that exists, and for a new one."""
        times: dict[str, list[float]] = {"standing": [], "": []}
        self.acquire("scratch", "standing")
        os.sync()

        def keep_working() -> None:
            deadline = time.monotonic() + LONGEST_SAMPLING_SECONDS
            while len(times[""]) < FEWEST_SAMPLES and time.monotonic() < deadline:
                work()

        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(keep_working)
            while not working.done():
                for session, taken in times.items():
                    start = time.perf_counter()
                    self.acquire("scratch", session)
                    taken.append(1000 * (time.perf_counter() - start))
                    time.sleep(0.1)
            working.result()
        return statistics.median(times["standing"]), statistics.median(times[""])


def copy_and_flush(flags: str, source: Path, copy: Path) -> None:
    # In a session of its own, as the daemon is: Linux shares the cores between sessions.
    run("setsid", "--wait", "sh", "-c", 'cp "$1" "$2" "$3" && sync --file-system "$3"', "sh", flags, source, copy)


def append_line(path: Path) -> None:
    with path.open("ab") as changed:
        changed.write(b"one more line\n")


def compare_with_cp(session: Session, content: Path, fill: Callable[[Path], None]) -> Figures:
    claim = session.acquire("first")
    source = content / "sandboxes" / claim
    fill(source)
    files = sorted(path for path in source.rglob("*") if path.is_file())
    figures: Figures = {"files": len(files), "mib": sum(path.stat().st_size for path in files) / 2**20}
    figures["cp_ms"] = timed(partial(copy_and_flush, "-a", source, content / "copy"))
    figures["first_ms"] = timed(partial(session.sync, claim))
    figures["unchanged_ms"] = timed(partial(session.sync, claim))
    append_line(files[len(files) // 2])
    figures["link_ms"] = timed(partial(copy_and_flush, "-al", content / "copy", content / "links"))
    figures["changed_ms"] = timed(partial(session.sync, claim))
    if any(path.stat().st_nlink > 1 for path in files):
        raise Failure("a version shares an inode with the sandbox")
    figures["seed_ms"] = timed(partial(session.acquire, "first"))

    again = session.acquire("second")
    for entry in (content / "copy").iterdir():
        entry.rename(content / "sandboxes" / again / entry.name)
    edited = content / "sandboxes" / again / files[0].relative_to(source)

    def edit_and_sync() -> None:
        append_line(edited)
        session.sync(again)

    loads: dict[str, Callable[[], object]] = {
        "idle": partial(time.sleep, 1),
        "sync": edit_and_sync,
        "cp": partial(copy_and_flush, "-aT", source, content / "another-copy"),
    }
    for name, load in loads.items():
        figures[f"standing_{name}_ms"], figures[f"new_{name}_ms"] = session.acquires_during(load)
    return figures


def share_cores_as_a_pod(pid: int) -> None:
    """The control plane is on these cores too, so the daemon's session gets the weight of the chart's CPU request."""
    session = Path(f"/proc/{pid}/autogroup")
    if session.exists():
        session.write_text(NICE_OF_50_MILLICORES)


def measure(fill: Callable[[Path], None], rig: Rig) -> Figures:
    export = rig.folder / "export"
    export.mkdir()
    rig.cluster.apply(content_volume(NAMESPACE, export), {
        "apiVersion": API_VERSION, "kind": "Workspace", "metadata": {"name": "bench"},
        "spec": {"namespace": {"name": NAMESPACE}, "storage": {"enabled": True}}})
    token = rig.add_agent([{"name": "scratch"}, *({"name": name, "targetPath": name} for name in ["first", "second"])],
                          filesystem={"workspace": {"mountPath": "/workspace"}})
    daemon = Daemon(rig.binary, rig.kubeconfig, rig.folder / "daemon.log",
                    "--workspace-content-path", export, "--claim-policy-grace", "1s")
    try:
        share_cores_as_a_pod(daemon.process.pid)
        figures = compare_with_cp(Session(Http(daemon.url, token)), export / "bench" / NAMESPACE, fill)
        figures["peak_mib"] = peak_mebibytes(daemon.process.pid)
    finally:
        daemon.stop()
        shutil.rmtree(export)
    return {**figures,
            "first_to_cp": figures["first_ms"] / figures["cp_ms"],
            "changed_to_link": figures["changed_ms"] / figures["link_ms"],
            "first_to_changed": figures["first_ms"] / figures["changed_ms"]}


SMALL, LARGE, ONE_FILE = "1,000 files", "100,000 files", "one 1 GiB file"


def targets(rounds: list[Round]) -> dict[str, bool]:
    def median(side: str, figure: str) -> float:
        return statistics.median(each[side][figure] for each in rounds)

    return {
        **{f"{side}: a first sync within 1.5x of cp -a": median(side, "first_to_cp") <= 1.5 for side in rounds[0]},
        f"{LARGE}: one change 5x faster than the first, or within 1.5x of cp -al":
            median(LARGE, "first_to_changed") >= 5 or median(LARGE, "changed_to_link") <= 1.5,
        "a 1 GiB file takes under 4 MiB more than 1,000 small ones":
            median(ONE_FILE, "peak_mib") < median(SMALL, "peak_mib") + 4,
        **{f"{side}: {kind} sandbox's acquire during a sync within 1.25x of idle":
           median(side, f"{figure}_sync_ms") <= 1.25 * median(side, f"{figure}_idle_ms")
           for side in [LARGE, ONE_FILE] for kind, figure in [("an existing", "standing"), ("a new", "new")]},
    }


SCENARIO = Scenario({
    SMALL: partial(measure, partial(trees.copy_sources, count=1000)),
    LARGE: partial(measure, partial(trees.copy_sources, count=100_000)),
    ONE_FILE: partial(measure, trees.write_gibibyte),
}, {
    "mib": ("size, MiB", 0),
    "cp_ms": ("cp -a and flush, ms", 0),
    "first_ms": ("first sync, ms", 0),
    "first_to_cp": ("  against cp -a", 2),
    "link_ms": ("cp -al and flush, ms", 0),
    "changed_ms": ("sync of one change, ms", 0),
    "changed_to_link": ("  against cp -al", 2),
    "first_to_changed": ("  times faster than the first", 1),
    "unchanged_ms": ("sync of no change, ms", 0),
    "seed_ms": ("acquire, seeded from it, ms", 0),
    "standing_idle_ms": ("acquire of existing, idle, ms", 2),
    "standing_sync_ms": ("  during syncs", 2),
    "standing_cp_ms": ("  during cp -a", 2),
    "new_idle_ms": ("acquire of new, idle, ms", 0),
    "new_sync_ms": ("  during syncs", 0),
    "new_cp_ms": ("  during cp -a", 0),
    "peak_mib": ("peak memory, MiB", 1),
}, targets)
