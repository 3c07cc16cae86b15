"""What each swept parameter did to the score and to the gap."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from sweepkit.analysis import wording
from sweepkit.analysis.ranking import score
from sweepkit.analysis.review import Review
from sweepkit.analysis.verdict import blew_up
from sweepkit.ledger.records import Trial

MOST_LEVELS = 8
BANDS = 4
FEWEST_GAPS = 3
POINTS = "search.points"


@dataclass(frozen=True)
class Level:
    """The trials with one value of a parameter, or with one band of its range."""

    label: str
    trials: list[Trial]
    score: float | None
    gap: float | None
    """Like `score`, a median: one wrecked trial should not speak for the rest."""
    overfit: int
    diverged: int


@dataclass(frozen=True)
class Effect:
    path: str
    levels: list[Level]
    """Rising, for a number."""
    numeric: bool
    importance: float
    """The share of the variation in the trials' ranks that this parameter explains alone."""

    @property
    def scored(self) -> list[tuple[float, Level]]:
        return [(level.score, level) for level in self.levels if level.score is not None]


def effects(review: Review) -> list[Effect]:
    """For the parameters that took more than one value, the most important first."""
    # Finalists were retrained because they scored well; counting them again would tilt the medians.
    tried = [t for t in review.trials if not t.confirms and (score(t) is not None or t.state == "diverged")]
    found = []
    for path in review.parameters:
        trials = [trial for trial in tried if path in trial.params]
        if review.sweep.facts.get("sampler") == "grid":
            trials = _matched(path, trials)
        numeric = all(math.isfinite(_size(path, trial)) or trial.params[path] == "all" for trial in trials)
        groups = _groups(path, trials, numeric)
        if len(groups) > 1:
            labels = [_label(group[0].params[path], group[-1].params[path]) for group in groups]
            levels = [_level(review, label, group) for label, group in zip(labels, groups, strict=True)]
            found.append(Effect(path, levels, numeric, _importance(review, groups)))
    return sorted(found, key=lambda effect: -effect.importance) or _named_points(review, tried)


def _named_points(review: Review, trials: list[Trial]) -> list[Effect]:
    """Where no parameter changed alone, named points can still be compared as wholes."""
    named = defaultdict(list)
    for trial in trials:
        if trial.label:
            named[trial.label].append(trial)
    levels = [_level(review, f"“{label}”", group) for label, group in named.items()]
    return (
        [Effect(POINTS, levels, False, _importance(review, list(named.values())))] if len(levels) > 1 else []
    )


def usable_score(trial: Trial) -> float | None:
    """For averages and axes, a trial that blew up is as good as diverged."""
    return None if blew_up(trial) else score(trial)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _matched(path: str, trials: list[Trial]) -> list[Trial]:
    """Those with a twin that differs in this parameter alone, as all have in a whole grid.

    Explicit points, and a grid half run, would otherwise credit one parameter with what another did.
    """
    shared = set.intersection(*(set(trial.params) for trial in trials)) - {path} if trials else set()
    twins = defaultdict(list)
    for trial in trials:
        twins[repr([trial.params[other] for other in shared])].append(trial)
    return [
        trial for group in twins.values() if len({repr(t.params[path]) for t in group}) > 1 for trial in group
    ]


def _size(path: str, trial: Trial) -> float:
    """Where a value lies on its parameter's axis. `train_size` mixes counts, fractions and `all`."""
    rows = trial.facts.get("rows", {}).get("train") if path == "data.train_size" else None
    value = rows or trial.params[path]
    return float(value) if is_number(value) else math.inf


def _groups(path: str, trials: list[Trial], numeric: bool) -> list[list[Trial]]:
    by_value = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: (_size(path, trial), repr(trial.params[path]))):
        by_value[repr(trial.params[path])].append(trial)
    groups = list(by_value.values())
    if not numeric or (len(groups) <= MOST_LEVELS and (len(groups) <= BANDS or len(groups) < len(trials))):
        return groups
    bands = min(BANDS, len(groups) // 2)
    edges = [len(groups) * band // bands for band in range(bands + 1)]
    return [[t for group in groups[edges[band] : edges[band + 1]] for t in group] for band in range(bands)]


def _level(review: Review, label: str, trials: list[Trial]) -> Level:
    scores = [value for trial in trials if (value := usable_score(trial)) is not None]
    readings = [(trial, review.readings[trial.number]) for trial in trials]
    # A trial that stopped early, or learned nothing, has a small gap for the wrong reason.
    gaps = [
        reading.gap
        for trial, reading in readings
        if reading.gap is not None and trial.state == "complete" and reading.verdict != "not_learning"
    ]
    # Outside a grid the other parameters differ too, and in a trial or two they decide the gap.
    fewest = 1 if review.sweep.facts.get("sampler") == "grid" else FEWEST_GAPS
    verdicts = [reading.verdict for _, reading in readings]
    return Level(
        label,
        trials,
        median(scores) if scores else None,
        median(gaps) if len(gaps) >= fewest else None,
        verdicts.count("overfit"),
        verdicts.count("diverged"),
    )


def _label(low: Any, high: Any) -> str:
    if low == high:
        return wording.setting(low)
    # A band's ends fell where they did by chance, so two digits are plenty.
    rounded = [float(f"{end:.2g}") if isinstance(end, float) else end for end in (low, high)]
    return "\N{EN DASH}".join(map(wording.setting, rounded if rounded[0] != rounded[1] else (low, high)))


def _importance(review: Review, groups: list[list[Trial]]) -> float:
    worst = -math.inf if review.sweep.direction == "maximize" else math.inf
    values = [
        [worst if (value := usable_score(trial)) is None else value for trial in group] for group in groups
    ]
    everything = sorted(value for group in values for value in group)
    size = len(everything)
    ranks = [
        [bisect_left(everything, v) + bisect_right(everything, v) - size for v in group] for group in values
    ]
    total = sum(rank * rank for group in ranks for rank in group)
    if not total:
        return 0
    explained = sum(len(group) * fmean(group) ** 2 for group in ranks) / total
    if review.sweep.facts.get("sampler") == "grid" or size == len(groups):
        return explained
    # Outside a grid, the other parameters fall unevenly among the levels and explain some by chance.
    return max(0, 1 - (1 - explained) * (size - 1) / (size - len(groups)))
