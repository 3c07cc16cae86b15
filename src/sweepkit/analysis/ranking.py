"""Which setting is best, and which others cannot be told apart from it."""

import math
import operator
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from sweepkit.analysis.student import critical
from sweepkit.ledger.records import Sweep, Trial

LEVEL = 0.05
"""The greatest chance that a ranking calls any setting worse than a winner that is no better."""


class Tier(IntEnum):
    """A lower tier ranks first, whatever the scores."""

    FINALIST = 0
    COMPLETE = 1
    LOST_SEEDS = 2
    """Some seeds diverged or were pruned, so the rest flatter it."""
    PRUNED = 3


@dataclass
class Standing:
    """One setting's place."""

    trials: list[Trial]
    """Its seeds that have a score, best first; a finalist's fresh seeds lead."""
    values: list[float]
    """The scores that count: a finalist's fresh seeds, else the complete ones, else the pruned."""
    tier: Tier
    tied: bool | None = None
    """Whether it cannot be told apart from the winner. None for the winner, and where seeds cannot say."""

    @property
    def mean(self) -> float:
        return math.fsum(value / len(self.values) for value in self.values)

    @property
    def squares(self) -> float:
        mean = self.mean
        return sum((value - mean) * (value - mean) for value in self.values)

    @property
    def margin(self) -> float | None:
        """Half the width of the 95% interval of the mean."""
        seeds = len(self.values)
        if seeds < 2:
            return None
        return critical(LEVEL, seeds - 1) * math.sqrt(self.squares / (seeds - 1) / seeds)

    @property
    def interval(self) -> tuple[float, float] | None:
        margin = self.margin
        return None if margin is None else (self.mean - margin, self.mean + margin)


def sign(direction: str) -> int:
    """Multiply a score by this, and lower is better."""
    return -1 if direction == "maximize" else 1


def score(trial: Trial) -> float | None:
    """The trial's value, if it may rank."""
    ranks = trial.state in ("complete", "pruned") and trial.value is not None and math.isfinite(trial.value)
    return trial.value if ranks else None


def rank(sweep: Sweep, trials: Iterable[Trial]) -> list[Standing]:
    """One standing for each setting that has a score, best first."""
    points = defaultdict(list)
    for trial in trials:
        points[trial.point].append(trial)
    way = sign(sweep.direction)
    standings = [standing for seeds in points.values() if (standing := _standing(seeds, way))]
    standings.sort(key=lambda one: (one.tier, way * one.mean, min(trial.number for trial in one.trials)))
    _mark_ties(sweep, standings)
    return standings


def best_trials(sweep: Sweep, trials: Iterable[Trial]) -> list[Trial]:
    """The complete trials in rank order, or the pruned ones if none completed. The first is the winner."""
    ranked = [trial for standing in rank(sweep, trials) for trial in standing.trials]
    return [trial for trial in ranked if trial.state == "complete"] or ranked


def pareto(sweep: Sweep, standings: list[Standing]) -> list[Standing]:
    """With several objectives: the settings that no other matches on all and beats on one.

    Pruned ones count. The pruner looks at the first objective alone, so it stops the small and the quick.
    """
    if len(sweep.objectives) < 2:
        return []
    costs = [(_costs(sweep, standing), standing) for standing in standings]
    front: list[tuple[list[float], Standing]] = []
    for cost, standing in sorted((pair for pair in costs if math.isfinite(sum(pair[0]))), key=lambda p: p[0]):
        if not any(other != cost and all(map(operator.le, other, cost)) for other, _ in front):
            front.append((cost, standing))
    return [standing for _, standing in front]


def measure(standing: Standing, objective: str) -> float:
    """An objective's mean over the seeds that count; NaN if one lacks it."""
    values = [trial.measure(objective) for trial in standing.trials[: len(standing.values)]]
    known = [value for value in values if value is not None]
    # Unlike a sum and a division, this keeps a count of parameters whole.
    return statistics.mean(known) if len(known) == len(values) else math.nan


def _costs(sweep: Sweep, standing: Standing) -> list[float]:
    return [sign(direction) * measure(standing, name) for name, direction in sweep.objectives]


def _standing(seeds: list[Trial], way: int) -> Standing | None:
    def group(trial: Trial) -> Tier:
        if trial.state == "pruned":
            return Tier.PRUNED
        return Tier.FINALIST if trial.confirms else Tier.COMPLETE

    scored = [(group(trial), value, trial) for trial in seeds if (value := score(trial)) is not None]
    if not scored:
        return None
    scored.sort(key=lambda row: (row[0], way * row[1], row[2].number))
    tier = scored[0][0]
    values = [value for kind, value, _ in scored if kind == tier]
    if tier < Tier.PRUNED and any(trial.state in ("diverged", "pruned") for trial in seeds):
        tier = Tier.LOST_SEEDS
    return Standing([trial for _, _, trial in scored], values, tier)


def _mark_ties(sweep: Sweep, standings: list[Standing]) -> None:
    """A t-test against the winner. Any pair could have come first and last, so all share the level."""
    rivals = [standing for standing in standings if standing.tier == standings[0].tier < Tier.PRUNED]
    if len(rivals) < 2:
        return
    winner, level = rivals[0], LEVEL / math.comb(len(rivals), 2)
    # Accuracy moves in steps of one row, so seeds can agree exactly by chance.
    rows = winner.trials[0].facts.get("rows", {}).get("validation")
    step = 1 / rows if rows and sweep.objective == "val_accuracy" else 0
    for other in rivals[1:]:
        freedom = len(winner.values) + len(other.values) - 2
        if freedom:
            variance = max((winner.squares + other.squares) / freedom, step * step)
            error = math.sqrt(variance * (1 / len(winner.values) + 1 / len(other.values)))
            other.tied = abs(winner.mean - other.mean) <= critical(level, freedom) * error
