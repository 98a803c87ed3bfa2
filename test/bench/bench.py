#!/usr/bin/env python3
"""Measures the daemon beside a floor: the same work, done with no daemon at all.

Exits with 1 when a target is missed.
"""

import argparse
import json
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import audit  # noqa: E402
import chart  # noqa: E402
import cold  # noqa: E402
import crowd  # noqa: E402
import handover  # noqa: E402
import limits  # noqa: E402
import offline  # noqa: E402
import peer  # noqa: E402
import pods  # noqa: E402
import proxy  # noqa: E402
import ratios  # noqa: E402
import step  # noqa: E402
import sync  # noqa: E402
import warm  # noqa: E402
import wide  # noqa: E402
from kube import CLUSTER, Failure, run  # noqa: E402
from rig import Figures, Rig, Round, Scenario  # noqa: E402

SCENARIOS = {"steady": warm.STEADY, "burst": warm.BURST, "cold": cold.SCENARIO, "sync": sync.SCENARIO,
             "handover": handover.SCENARIO, "limits": limits.SCENARIO, "wide": wide.SCENARIO,
             "crowd": crowd.SCENARIO, "offline": offline.SCENARIO, "pods": pods.SCENARIO,
             "audit": audit.SCENARIO, "proxy": proxy.SCENARIO, "step": step.SCENARIO}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="an optimised sandboxclaim")
    parser.add_argument("--scenario", choices=SCENARIOS, action="append",
                        help="repeatable; by default all but pods and step")
    parser.add_argument("--claims", type=positive, default=300, help="for burst, cold, crowd, handover and wide")
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--peer", type=Path, help="agent-sandbox's controller, to measure beside the daemon")
    parser.add_argument("--peer-crds", type=Path, help="the folder of its CRDs")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    parser.add_argument("--inside", nargs=2, metavar=("SIDE", "FOLDER"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} is not a file; run ./dev build")
    if bool(arguments.peer) != bool(arguments.peer_crds) or (arguments.chart and not arguments.peer):
        parser.error("--peer and --peer-crds go together, and --chart needs them")
    if arguments.peer and not (arguments.peer.is_file() and arguments.peer_crds.is_dir()):
        parser.error(f"{arguments.peer} must be a file, and {arguments.peer_crds} a folder")
    return arguments


def sides_of(arguments: argparse.Namespace, name: str) -> dict[str, Callable[[Rig], Figures]]:
    scenario = SCENARIOS[name]
    if not (arguments.peer and scenario.load):
        return scenario.sides
    return scenario.sides | peer.sides(arguments.peer, arguments.peer_crds, scenario.load(arguments.claims))


def measure(arguments: argparse.Namespace, scenario: str, side: str, folder: Path) -> Figures:
    """A cluster has its own network, so this script runs again inside it."""
    state = folder / "cluster"
    peer_flags = ["--peer", arguments.peer, "--peer-crds", arguments.peer_crds] if arguments.peer else []
    try:
        run(CLUSTER, "up", state, "node" if SCENARIOS[scenario].real_pods else "control")
        figures: Figures = json.loads(run(
            CLUSTER, "exec", state, sys.executable, __file__, "--binary", arguments.binary.resolve(),
            "--scenario", scenario, "--claims", str(arguments.claims), *peer_flags, "--inside", side, folder))
        return figures
    finally:
        run(CLUSTER, "down", state)


def measure_patiently(arguments: argparse.Namespace, scenario: str, side: str, folder: Path) -> Figures:
    """A stall of the peer's is reported, and it gets one more try, so that an hour's run is not lost."""
    try:
        return measure(arguments, scenario, side, folder)
    except Failure as failure:
        if peer.STALLED not in str(failure):
            raise
        print(f"        {side}: {peer.STALLED}, so its round is run again", flush=True)
        return measure(arguments, scenario, side, folder)


def measure_round(arguments: argparse.Namespace, name: str) -> Round:
    with tempfile.TemporaryDirectory(prefix="sandboxclaim-bench-") as folder:
        if alone := SCENARIOS[name].without_cluster:
            return {name: alone(arguments.binary, Path(folder))}
        sides = {side: measure_patiently(arguments, name, side, Path(folder)) for side in sides_of(arguments, name)}
    SCENARIOS[name].compare(sides)
    return sides


def cell(values: list[float], decimals: int) -> str:
    if not values:
        return "-"
    middle, low, high = (f"{pick:.{decimals}f}" for pick in (statistics.median(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low}-{high})"


def print_table(scenario: Scenario, rounds: list[Round]) -> None:
    print(" " * 32 + "".join(f"{side:>26}" for side in rounds[0]))
    for figure, (title, decimals) in scenario.rows.items():
        columns = ([each[side][figure] for each in rounds if figure in each[side]] for side in rounds[0])
        print(f"{title:32}" + "".join(f"{cell(values, decimals):>26}" for values in columns))


def report(arguments: argparse.Namespace, name: str, compared: list[ratios.Ratio]) -> bool:
    scenario = SCENARIOS[name]
    print(f"{name}: median (range) of {arguments.rounds} rounds", flush=True)
    rounds = [measure_round(arguments, name) for _ in range(arguments.rounds)]
    print_table(scenario, rounds)
    met = scenario.targets(rounds)
    if arguments.peer:
        found = [ratios.of(name, scenario, goal, rounds) for goal in scenario.goals]
        met |= {str(ratio): ratio.met for ratio in found}
        compared += found
    elif scenario.goals:
        print("        no --peer, so the targets against it were not checked")
    for target, passed in met.items():
        print(f"{'met' if passed else 'MISSED':8}{target}", flush=True)
    return all(met.values())


def main() -> int:
    arguments = parse_arguments()
    if arguments.inside:
        side, folder = arguments.inside
        rig = Rig(arguments.binary, arguments.claims, Path(folder))
        with rig.node(SCENARIOS[arguments.scenario[0]].real_pods):
            print(json.dumps(sides_of(arguments, arguments.scenario[0])[side](rig)))
        return 0
    # Unwinding takes the cluster down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    compared: list[ratios.Ratio] = []
    usual = [name for name, scenario in SCENARIOS.items() if not scenario.real_pods]
    met = [report(arguments, scenario, compared) for scenario in arguments.scenario or usual]
    if arguments.chart:
        arguments.chart.write_text(chart.draw(compared))
    return 0 if all(met) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
