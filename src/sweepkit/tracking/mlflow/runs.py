"""What the runs of a sweep and of its trials should hold."""

import colorsys
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from sweepkit.analysis.verdict import judge
from sweepkit.ledger.records import UNFINISHED, Epoch, Sweep, Trial
from sweepkit.tracking.names import best_scores, distinct, text, trial_name

_STATUS = {
    "queued": "SCHEDULED",
    "running": "RUNNING",
    "complete": "FINISHED",
    "pruned": "FINISHED",
    "diverged": "FAILED",
    "invalid": "FAILED",
    "failed": "FAILED",
    "paused": "KILLED",
    "interrupted": "KILLED",
    "cancelled": "KILLED",
}
_KEY_LENGTH = 240
_VALUE_LENGTH = 5000


class Metric(NamedTuple):
    key: str
    value: float
    time: int
    step: int


@dataclass
class Run:
    name: str
    status: str
    start: int
    end: int | None
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    results: list[Metric] = field(default_factory=list)
    """Values that exist only once the work has ended."""


@lru_cache(4096)
def key(name: str) -> str:
    """MLflow takes few characters in a key, and reads it as a path."""
    parts = re.sub(r"[^\w/. :-]", "_", name[:_KEY_LENGTH]).split("/")
    return distinct("/".join(part if part.strip(".") else "_" for part in parts), name)


def curves(history: list[Epoch]) -> list[Metric]:
    return [point for epoch in history for point in _points("", epoch.scores, epoch.time, epoch.epoch)]


def trial_run(sweep: Sweep, trial: Trial) -> Run:
    tags = {
        **sweep.facts.get("tracking", {}).get("tags", {}),
        "mlflow.runColor": _colour(trial.number),
        "sweep": sweep.title,
        "state": trial.state,
        "reason": trial.reason,
        "seed": trial.settings.get("seed"),
        "reused_from": trial.facts.get("reused_from"),
    }
    results = []
    if trial.state not in UNFINISHED and trial.history:
        reading, time = judge(trial), trial.history[-1].time
        tags["verdict"] = reading.verdict
        results = _points("best/", best_scores(trial), time)
        results += _points("verdict/", {"onset": reading.onset, "gap": reading.gap}, time)
    start = trial.started or trial.finished or sweep.created
    return Run(
        trial_name(trial),
        *_course(trial.state, start, trial.finished),
        tags=_texts(tags),
        params={key(name): text(value, _VALUE_LENGTH) for name, value in trial.params.items()},
        results=results,
    )


def sweep_run(sweep: Sweep, winner: Trial | None) -> Run:
    """Its facts are tags, because a sweep can go on after it has ended and a parameter can never change."""
    tags = {
        **sweep.facts.get("tracking", {}).get("tags", {}),
        **{f"version.{name}": version for name, version in sweep.facts.get("versions", {}).items()},
        **{name: sweep.facts.get(name) for name in ("sampler", "pruner", "device")},
        "mlflow.source.git.commit": (sweep.facts.get("code") or {}).get("commit"),
        "sweep": sweep.title,
        "state": sweep.state,
        "reason": sweep.error,
        "objective": f"{sweep.direction} {sweep.objective}",
    }
    results = []
    if winner:
        tags |= {"winner": trial_name(winner), "winner.params": winner.params}
        time = winner.finished or sweep.created
        results = _points("best/", best_scores(winner), time) + _points("test/", sweep.test or {}, time)
    return Run(
        text(sweep.title, _KEY_LENGTH),
        *_course(sweep.state, sweep.created, sweep.finished),
        tags=_texts(tags),
        results=results,
    )


def _course(state: str, start: float, end: float | None) -> tuple[str, int, int | None]:
    return (
        _STATUS[state],
        _milliseconds(start),
        _milliseconds(end) if end and state not in UNFINISHED else None,
    )


def _points(prefix: str, scores: dict[str, Any], time: float, step: int = 0) -> list[Metric]:
    stamp = _milliseconds(time)
    return [
        Metric(key(prefix + name), float(value), stamp, step)
        for name, value in scores.items()
        if value is not None
    ]


def _texts(tags: dict[str, Any]) -> dict[str, str]:
    return {key(name): text(value, _VALUE_LENGTH) for name, value in tags.items() if value is not None}


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _colour(number: int) -> str:
    """Steps of the golden angle keep any handful of trials apart in hue."""
    channels = colorsys.hls_to_rgb((0.58 + number * 0.381966) % 1, (0.38, 0.52)[number % 2], 0.75)
    return "#" + bytes(round(channel * 255) for channel in channels).hex()
