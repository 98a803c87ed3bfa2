"""Runs the simulation over many seeds, replays one, or plants bugs to show that it finds them."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from planted import BUGS, Bug

LIBRARY = Path(__file__).resolve().parents[2] / "include" / "sandboxclaim"
CORES = len(os.sched_getaffinity(0))
# A violation ends its batch.
BATCH = 50


def run_seeds(program: Path, first: int, count: int) -> Any:
    done = subprocess.run([program, f"--first={first}", f"--count={count}"], stdout=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"soak: the simulation died with {done.returncode}, at or after seed {first}")
    return json.loads(done.stdout)


def total(summaries: list[Any], field: str) -> Counter[str]:
    return sum((Counter(summary[field]) for summary in summaries), Counter())


def soak(program: Path, first: int, seeds: int) -> bool:
    def run_batch(start: int) -> Any:
        summary = run_seeds(program, start, min(BATCH, first + seeds - start))
        if "violation" in summary:
            print(f"{summary['violation']}\n  to replay it: ./dev soak --seed {summary['seed']}", flush=True)
        return summary

    with ThreadPoolExecutor(CORES) as pool:
        summaries = list(pool.map(run_batch, range(first, first + seeds, BATCH)))
    faults = total(summaries, "faults")
    for name, count in [*faults.most_common(), *sorted(total(summaries, "replies").items())]:
        print(f"{count:>10,}  {name}")
    broken = [summary for summary in summaries if "violation" in summary]
    print(f"{sum(summary['seeds'] for summary in summaries):,} seeds, {sum(faults.values()):,} faults, "
          f"{len(broken)} violations")
    return not broken


def build_with(bug: Bug, build: Path, folder: Path) -> Path:
    """Repeats the build's own two commands, with the edited header ahead of the real one."""
    for edit in bug.edits():
        header = folder / "sandboxclaim" / edit.header
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(edit.planted_in(LIBRARY))
    commands = subprocess.check_output(["ninja", "-t", "commands", "soak"], cwd=build, text=True).splitlines()
    compile_, link = (shlex.split(line) for line in commands[-2:])
    usual_object = compile_[compile_.index("-o") + 1]
    renamed = {usual_object: folder / "soak.o", f"{usual_object}.d": folder / "soak.d", "soak": folder / "soak"}
    compile_.insert(next(at for at, word in enumerate(compile_) if word.startswith("-I")), f"-I{folder}")
    for command in ([*compile_, "-O1", "-w"], link):
        subprocess.run([renamed.get(word, word) for word in command], cwd=build, check=True)
    return folder / "soak"


def hunt(bugs: list[Bug], build: Path, seeds: int) -> bool:
    def catches(bug: Bug) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            summary = run_seeds(build_with(bug, build, Path(folder)), 1, seeds)
        found = f"at seed {summary['seed']}: {summary['violation']}" if "violation" in summary else "NOT CAUGHT"
        print(f"{bug.name}\n  {found}", flush=True)
        return "violation" in summary

    with ThreadPoolExecutor(CORES) as pool:
        caught = sum(pool.map(catches, bugs))
    print(f"{caught} of {len(bugs)} planted bugs caught")
    return caught == len(bugs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seeds", type=int, default=10_000, help="how many to run, with 100 faults each")
    parser.add_argument("--first", type=int, default=1, help="the seed to start from")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--seed", type=int, help="print the transcript of this one")
    mode.add_argument("--planted", nargs="?", const="", metavar="WORD", help="plant each bug, or those with this word")
    arguments = parser.parse_args()
    if arguments.seeds < 1 or arguments.first < 0:
        parser.error("--seeds must be at least 1, and --first at least 0")
    if arguments.planted is not None:
        bugs = [bug for bug in BUGS if arguments.planted in bug.name]
        if not bugs:
            parser.error(f"no planted bug has {arguments.planted!r} in its name")
        return 0 if hunt(bugs, arguments.build, arguments.seeds) else 1
    if subprocess.call(["ninja", "--quiet", "-C", arguments.build], stdout=sys.stderr) != 0:
        return 1
    program = arguments.build / "soak"
    if arguments.seed is not None:
        return subprocess.call([program, f"--first={arguments.seed}", "--transcript"])
    return 0 if soak(program, arguments.first, arguments.seeds) else 1


if __name__ == "__main__":
    sys.exit(main())
