"""How soon the offline commands answer, and how their time grows with the number of objects."""

import json
import statistics
import time
from pathlib import Path

from kube import ROOT, Json, run
from rig import Figures, Round, Scenario, agent_objects, resource

COMMANDS = ("check", "render", "simulate")
FEW, MANY = 1_000, 10_000
START_LIMIT_MS = 50
# Ten times the objects may take this many times as long.
GROWTH_LIMIT = 15
SCENARIO_TEXT = "kind: Scenario\nruntime: team-0/agent\nsteps:\n  - {acquire: one, expect: {reply: OK}}\n"


def team(number: int) -> list[Json]:
    namespace = f"team-{number}"
    claim = {"agentRuntimeRef": {"name": "agent"}, "classRef": {"name": "bench"}, "sessionID": "earlier"}
    return [*agent_objects(namespace, [{"name": "shell"}], 4, {}), resource("SandboxClaim", "claim", claim, namespace)]


def seconds_of(*command: str | Path) -> float:
    began = time.perf_counter()
    run(*command)
    return time.perf_counter() - began


def measure(binary: Path, folder: Path) -> Figures:
    figures: Figures = {}
    for count in (FEW, MANY):
        objects = [each for number in range(count // len(team(0))) for each in team(number)]
        (folder / f"{count}.yaml").write_text("\n---\n".join([*map(json.dumps, objects), SCENARIO_TEXT]))
    for command in COMMANDS:
        starts = [seconds_of(binary, command, ROOT / "examples" / "offline") for _ in range(11)]
        figures[f"{command} start"] = 1000 * statistics.median(starts)
        for count in (FEW, MANY):
            figures[f"{command} {count}"] = seconds_of(binary, command, folder / f"{count}.yaml")
    return figures


def targets(rounds: list[Round]) -> dict[str, bool]:
    def median(figure: str) -> float:
        return statistics.median(each["offline"][figure] for each in rounds)

    met = {}
    for command in COMMANDS:
        met[f"{command} does the example in under {START_LIMIT_MS} ms"] = median(f"{command} start") < START_LIMIT_MS
        met[f"{command} takes linear time"] = median(f"{command} {MANY}") < GROWTH_LIMIT * median(f"{command} {FEW}")
    return met


SCENARIO = Scenario({}, {
    **{f"{command} start": (f"{command}: the example, ms", 0) for command in COMMANDS},
    **{f"{command} {count}": (f"{command}: {count:,} objects, s", 2) for command in COMMANDS for count in (FEW, MANY)},
}, targets, without_cluster=measure)
