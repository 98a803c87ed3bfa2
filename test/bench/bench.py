#!/usr/bin/python3
"""Measures the daemon beside the floor: the same objects, written with no controller at all.

Exits with 1 when a target is missed.
"""

from __future__ import annotations

import argparse
import json
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import cold  # noqa: E402
from kube import CLUSTER, Failure, run  # noqa: E402
from rig import IDLE_SECONDS, Figures, Rig  # noqa: E402

# The sides of a scenario run in this order, each on a control plane of its own.
SCENARIOS: dict[str, dict[str, Callable[[Rig], Figures]]] = {
    "cold": {"daemon": cold.through_daemon, "floor": cold.floor},
}

# figure: (title, decimals)
ROWS = {
    "rate": ("claims a second", 1),
    "share": ("rate, % of the floor", 0),
    "p50_ms": ("latency p50, ms", 0),
    "p99_ms": ("latency p99, ms", 0),
    "writes": ("own API writes a claim", 1),
    "cluster_writes": ("all API writes a claim", 1),
    "cpu_ms": ("CPU a claim, ms", 1),
    "peak_mib": ("peak memory, MiB", 1),
    "lists": ("LISTs after start", 0),
    "idle_writes": (f"writes in {IDLE_SECONDS} s idle", 0),
}

MEMORY_TARGET_CLAIMS = 300


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="an optimised sandboxclaim")
    parser.add_argument("--scenario", choices=SCENARIOS, action="append", help="repeatable; the default is all")
    parser.add_argument("--claims", type=positive, default=300)
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--inside", nargs=2, metavar=("SIDE", "FOLDER"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} is not a file; run ./dev build")
    return arguments


def measure(arguments: argparse.Namespace, scenario: str, side: str, folder: Path) -> Figures:
    """A cluster has its own network, so this script runs again inside it."""
    state = folder / "cluster"
    try:
        run(CLUSTER, "up", state, "control")
        figures: Figures = json.loads(run(
            CLUSTER, "exec", state, sys.executable, __file__, "--binary", arguments.binary.resolve(),
            "--scenario", scenario, "--claims", str(arguments.claims), "--inside", side, folder))
        return figures
    finally:
        run(CLUSTER, "down", state)


def measure_round(arguments: argparse.Namespace, scenario: str) -> dict[str, Figures]:
    with tempfile.TemporaryDirectory(prefix="sandboxclaim-bench-") as folder:
        sides = {side: measure(arguments, scenario, side, Path(folder)) for side in SCENARIOS[scenario]}
    sides["daemon"]["share"] = 100 * sides["daemon"]["rate"] / sides["floor"]["rate"]
    return sides


def cell(values: list[float], decimals: int) -> str:
    if not values:
        return "-"
    middle, low, high = (f"{pick:.{decimals}f}" for pick in (statistics.median(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low}-{high})"


def print_table(rounds: list[dict[str, Figures]]) -> None:
    print(" " * 26 + "".join(f"{side:>22}" for side in rounds[0]))
    for figure, (title, decimals) in ROWS.items():
        columns = ([each[side][figure] for each in rounds if figure in each[side]] for side in rounds[0])
        print(f"{title:26}" + "".join(f"{cell(values, decimals):>22}" for values in columns))


def targets(rounds: list[Figures], claims: int) -> dict[str, bool]:
    met = {
        "at least 75% of the floor's rate": statistics.median(each["share"] for each in rounds) >= 75,
        "no LIST once the watches run": all(each["lists"] == 0 for each in rounds),
        "no write while idle": all(each["idle_writes"] == 0 for each in rounds),
    }
    if claims <= MEMORY_TARGET_CLAIMS:
        met["under 30 MiB"] = all(each["peak_mib"] < 30 for each in rounds)
    return met


def report(arguments: argparse.Namespace, scenario: str) -> bool:
    print(f"{scenario}: {arguments.claims} claims; median (range) of {arguments.rounds} rounds", flush=True)
    rounds = [measure_round(arguments, scenario) for _ in range(arguments.rounds)]
    print_table(rounds)
    met = targets([each["daemon"] for each in rounds], arguments.claims)
    for target, passed in met.items():
        print(f"{'met' if passed else 'MISSED':8}{target}")
    return all(met.values())


def main() -> int:
    arguments = parse_arguments()
    if arguments.inside:
        side, folder = arguments.inside
        rig = Rig(arguments.binary, arguments.claims, Path(folder))
        with rig.node():
            print(json.dumps(SCENARIOS[arguments.scenario[0]][side](rig)))
        return 0
    # Unwinding takes the cluster down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return 0 if all([report(arguments, scenario) for scenario in arguments.scenario or SCENARIOS]) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
