"""The numbers that the report's scripts draw. Whatever is shown as text is written out here, not there."""

import math
from collections.abc import Iterable
from statistics import median
from typing import Any

from sweepkit.analysis import wording
from sweepkit.analysis.advice import TRAIN_SIZE
from sweepkit.analysis.comparison import Entry, differences
from sweepkit.analysis.conclusion import mean
from sweepkit.analysis.effects import Effect, is_number, usable_score
from sweepkit.analysis.ranking import measure
from sweepkit.analysis.review import Review
from sweepkit.analysis.summary import finite
from sweepkit.analysis.verdict import training_twin
from sweepkit.analysis.wording import number
from sweepkit.ledger.records import Trial

Json = dict[str, Any]

MOST_METRICS = 8
NOT_METRICS = ("seconds", "examples_per_second")


def of_sweep(review: Review, effects: list[Effect]) -> Json:
    entries = [Entry(review, trial) for trial in review.ordered]
    params = [trial.params for trial in review.ordered]
    names = [str(trial.number) for trial in review.ordered]
    extras = {
        "effects": [_effect(effect) for effect in effects],
        "learning": next(
            (_learning(review, effect) for effect in effects if effect.path == TRAIN_SIZE), None
        ),
        "pareto": _pareto(review),
        "details": review.sweep.details,
    }
    return {**_trials(entries, names, params, review.parameters, review.sweep.space), **finite(extras)}


def of_comparison(entries: list[Entry]) -> Json:
    params = differences(entries)
    paths = list(dict.fromkeys(path for one in params for path in one))
    return {**_trials(entries, [entry.name for entry in entries], params, paths, {}), "comparison": True}


def figures(review: Review) -> list[tuple[str, str]]:
    """The few numbers that lead the page, each with its caption."""
    winner, sweep = review.winner, review.sweep
    if winner is None:
        return []
    found = [(number(winner.value), sweep.objective)]
    test = sweep.test or {}
    # A loss is hard to picture, so another test score goes with it.
    wanted = [sweep.objective.removeprefix("val_"), *test]
    for name in [name for name in wanted if name in test and name != "loss"][:1] or test:
        found.append((number(test[name]), f"test {name}"))
    if len(winner.history) > 1:
        found.append((wording.best_epoch(winner), "best epoch"))
    if any(reading.verdict for reading in review.readings.values()):
        found.append((f"{len(review.with_verdict('overfit')):,}/{len(review.trials):,}", "trials overfitted"))
    return found


def _trials(
    entries: list[Entry], names: list[str], params: list[Json], paths: list[str], space: Json
) -> Json:
    metrics = _metrics(entry.trial for entry in entries)
    objectives = list(dict.fromkeys(name for entry in entries for name, _ in entry.review.sweep.objectives))
    short = wording.short_names(paths)
    trials = []
    for entry, name, values in zip(entries, names, params, strict=True):
        cells = [_setting(values[path]) if path in values else [None, ""] for path in paths]
        trials.append(
            {"name": name, "params": cells, **_trial(entry, objectives), **_curves(entry.trial, metrics)}
        )
    return {
        "objectives": objectives,
        "maximize": bool(entries) and entries[0].review.sweep.direction == "maximize",
        "repeated": any(trial["mean"] for trial in trials),
        "metrics": list(metrics),
        "parameters": [
            {"path": p, "name": short[p], "log": bool(space.get(p, {}).get("log"))} for p in paths
        ],
        "trials": trials,
    }


def _setting(value: Any) -> list[Any]:
    """A cell: what to sort by, and what to show."""
    text = wording.setting(value)
    return [value if is_number(value) and math.isfinite(value) else text, text]


def _figure(value: float | None) -> list[Any]:
    return [finite(value), number(value)]


def _trial(entry: Entry, objectives: list[str]) -> Json:
    trial, review = entry.trial, entry.review
    standing = review.standing(trial)
    kind, words = wording.status(trial, entry.reading)
    values = [trial.value if name == review.sweep.objective else trial.measure(name) for name in objectives]
    return {
        "label": trial.label,
        "state": trial.state,
        "reason": trial.reason,
        "kind": kind,
        "status": words,
        "winner": trial is review.winner,
        "rank": review.places.get(trial.number),
        "tied": bool(standing and standing.tied),
        "score": usable_score(trial),
        "scores": [_figure(None if trial.error else value) for value in values],
        "mean": [standing.mean, mean(standing)] if standing and len(standing.trials) > 1 else None,
        "gap": [finite(entry.reading.gap), wording.gap(entry.reading.gap)],
        "best": [trial.best_epoch, wording.best_epoch(trial)],
        "onset": entry.reading.onset,
        "baseline": finite(trial.facts.get("baseline", {})),
    }


def _metrics(trials: Iterable[Trial]) -> dict[str, str]:
    """The scores worth a chart, the loss first: each one's title and its recorded name."""
    recorded = dict.fromkeys(
        name for trial in trials for epoch in trial.history[-1:] for name in epoch.scores
    )
    metrics = {
        name.removeprefix("val_"): name
        for name in sorted(recorded, key=lambda name: (name != "val_loss", not name.startswith("val_")))
        if name not in NOT_METRICS
        and not name.endswith("_sem")
        and f"val_{name.removeprefix('train_')}" not in recorded
    }
    return dict(list(metrics.items())[:MOST_METRICS])


def _curves(trial: Trial, metrics: dict[str, str]) -> Json:
    def curve(name: str | None) -> list[float | None] | None:
        if name is None:
            return None
        values = (epoch.scores.get(name, math.nan) for epoch in trial.history)
        return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values]

    last = trial.history[-1].scores if trial.history else {}
    return {
        "epochs": [epoch.epoch for epoch in trial.history],
        "curves": [
            {"validation": curve(name), "train": curve(training_twin(name, last))}
            for name in metrics.values()
        ],
    }


def _effect(effect: Effect) -> Json:
    levels = [{**vars(level), "trials": [str(t.number) for t in level.trials]} for level in effect.levels]
    return {"path": effect.path, "numeric": effect.numeric, "importance": effect.importance, "levels": levels}


def _learning(review: Review, effect: Effect) -> Json:
    """The objective at each trial's best epoch, against the rows that it learned from."""

    def middle(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None and math.isfinite(value)]
        return median(known) if known else None

    def train(trial: Trial) -> float | None:
        return trial.best.get(training_twin(review.sweep.objective, trial.best) or "")

    levels = [level for _, level in effect.scored]
    return {
        "rows": [middle(t.facts.get("rows", {}).get("train") for t in level.trials) for level in levels],
        "validation": [level.score for level in levels],
        "train": [middle(map(train, level.trials)) for level in levels],
    }


def _pareto(review: Review) -> Json | None:
    if not review.front:
        return None
    front = {standing.trials[0].number for standing in review.front}
    points = [
        {
            "name": str(standing.trials[0].number),
            "values": [measure(standing, name) for name, _ in review.sweep.objectives],
            "front": standing.trials[0].number in front,
        }
        for standing in review.standings
    ]
    return {"directions": [direction for _, direction in review.sweep.objectives], "points": points}
