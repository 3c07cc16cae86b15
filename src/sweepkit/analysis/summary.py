"""A sweep's results as JSON and as flat rows."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from sweepkit.analysis.conclusion import conclude
from sweepkit.analysis.effects import Effect
from sweepkit.analysis.ranking import LEVEL, Standing
from sweepkit.analysis.review import Review
from sweepkit.ledger.records import Sweep, Trial


def as_json(sweep: Sweep, trials: Iterable[Trial]) -> dict[str, Any]:
    """What `run --json` and `show --json` print. Trials are in order of number."""
    review = Review(sweep, trials)
    conclusion = conclude(review)
    summary = {
        "name": sweep.name,
        "revision": sweep.revision,
        "state": sweep.state,
        "objective": sweep.objective,
        "direction": sweep.direction,
        "objectives": dict(sweep.objectives),
        "best": review.winner and review.winner.number,
        "test": sweep.test,
        "error": sweep.error,
        "seconds": sweep.seconds,
        "level": LEVEL,
        "ranking": [_standing(standing) for standing in review.standings],
        "pareto": [standing.trials[0].number for standing in review.front],
        "effects": [_effect(effect) for effect in conclusion.effects],
        "findings": conclusion.findings,
        "advice": conclusion.advice,
        "trials": [trial_json(review, trial) for trial in review.trials],
    }
    return {key: finite(value) for key, value in summary.items()}


def trial_json(review: Review, trial: Trial) -> dict[str, Any]:
    return {
        **_outcome(review, trial),
        "params": trial.params,
        "parameters": trial.facts.get("parameters"),
        "baseline": trial.facts.get("baseline"),
        "untrained": trial.facts.get("untrained"),
        "history": epoch_rows(trial),
    }


def rows(sweep: Sweep, trials: Iterable[Trial]) -> list[dict[str, Any]]:
    """One for each trial, by number: its outcome, its parameters and the scores of its best epoch."""
    review = Review(sweep, trials)
    table = []
    for trial in review.trials:
        outcome, standing = _outcome(review, trial), review.standing(trial)
        row = {key: outcome.pop(key) for key in ("number", "state")}
        row |= {path: trial.params.get(path) for path in review.parameters} | outcome
        if review.repeated:
            row |= {key: standing and getattr(standing, key) for key in ("mean", "margin", "tied")}
        row |= {"epochs": len(trial.history), "seconds": trial.measure("seconds")}
        row |= {"parameters": trial.measure("parameters")}
        table.append(finite(row | {name: value for name, value in trial.best.items() if name not in row}))
    return table


def overview(sweep: Sweep, states: Mapping[str, int], value: float | None) -> dict[str, Any]:
    """A sweep's line in `list`, from how many trials it has in each state and its winner's score."""
    fields = (
        "name",
        "revision",
        "title",
        "state",
        "objective",
        "direction",
        "best",
        "planned",
        "created",
        "seconds",
    )
    line = {field: getattr(sweep, field) for field in fields}
    return line | {"value": finite(value), "test": finite(sweep.test), "trials": dict(states)}


def epoch_rows(trial: Trial) -> list[dict[str, Any]]:
    return [{"epoch": epoch.epoch, **epoch.scores} for epoch in trial.history]


def finite(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return [finite(item) for item in value] if isinstance(value, list | tuple) else value


def _outcome(review: Review, trial: Trial) -> dict[str, Any]:
    return {
        "number": trial.number,
        "state": trial.state,
        "value": trial.value,
        "rank": review.places.get(trial.number),
        "best_epoch": trial.best_epoch,
        **vars(review.readings[trial.number]),
        "label": trial.label,
        "seed": trial.settings.get("seed"),
        "repeat": trial.repeat,
        "confirms": trial.confirms,
        "attempts": trial.attempts,
        "stack": trial.stack,
        "reason": trial.reason,
        "error": trial.error,
    }


def _standing(standing: Standing) -> dict[str, Any]:
    return {
        "trials": [trial.number for trial in standing.trials],
        "params": standing.trials[0].params,
        "values": standing.values,
        "mean": standing.mean,
        "interval": standing.interval,
        "tied": standing.tied,
    }


def _effect(effect: Effect) -> dict[str, Any]:
    levels = [{**vars(level), "trials": len(level.trials)} for level in effect.levels]
    return {"parameter": effect.path, "importance": effect.importance, "levels": levels}
