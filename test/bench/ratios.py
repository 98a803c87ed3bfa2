"""The daemon's medians against the peer's best."""

import statistics
from dataclasses import dataclass

import peer
from rig import Goal, Round, Scenario

# Where the floor itself misses a goal, this share of the floor meets it.
NEAR_THE_FLOOR = 0.9


@dataclass(frozen=True)
class Ratio:
    title: str
    times: float
    wanted: float
    # How many times better than the peer the floor is.
    floor: float | None

    @property
    def met(self) -> bool:
        if self.floor is not None and self.floor < self.wanted:
            return self.times >= NEAR_THE_FLOOR * self.floor
        return self.times >= self.wanted

    def __str__(self) -> str:
        floor = "" if self.floor is None else f", the floor {self.floor:.2f}x"
        return f"{self.title}: {self.times:.2f}x the peer at {peer.COMMIT}; wanted {self.wanted}x{floor}"


def of(name: str, scenario: Scenario, goal: Goal, rounds: list[Round]) -> Ratio:
    def merit(side: str) -> float:
        median = statistics.median(each[side][goal.figure] for each in rounds)
        return median if goal.figure == "rate" else 1 / median

    best = max(merit(side) for side in rounds[0] if side.startswith(peer.PREFIX))
    title = ", ".join([name, *([] if goal.side == "daemon" else [goal.side]),
                       scenario.rows[goal.figure][0].partition(",")[0]])
    return Ratio(title, merit(goal.side) / best, goal.times,
                 max(map(merit, goal.floors)) / best if goal.floors else None)
