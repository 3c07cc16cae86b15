"""Chosen trials side by side, from one sweep or from several."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sweepkit.analysis import wording
from sweepkit.analysis.conclusion import mean
from sweepkit.analysis.ranking import score, sign
from sweepkit.analysis.review import Review
from sweepkit.analysis.verdict import Reading, validation_noise
from sweepkit.analysis.wording import MISSING, number
from sweepkit.ledger.records import Trial

# Scores are comparable only where these agree, since they choose the validation rows.
SPLIT = (
    "data.source",
    "data.target",
    "data.validation",
    "data.test",
    "data.group",
    "data.order_by",
    "split_seed",
)


@dataclass(frozen=True)
class Entry:
    review: Review
    trial: Trial

    @property
    def name(self) -> str:
        return f"{self.review.sweep.title}:{self.trial.number}"

    @property
    def reading(self) -> Reading:
        return self.review.readings[self.trial.number]

    @property
    def settings(self) -> dict[str, Any]:
        return _flattened(self.trial.settings) | self.trial.params

    @property
    def test(self) -> dict[str, float]:
        """Only a winner meets the test set."""
        return (self.trial is self.review.winner and self.review.sweep.test) or {}


def differences(entries: list[Entry]) -> list[dict[str, Any]]:
    """For each entry, the settings that are not the same for all, whether or not they were swept."""
    settings = [entry.settings for entry in entries]
    paths = dict.fromkeys(path for one in settings for path in one)
    differing = [path for path in paths if any(one.get(path) != settings[0].get(path) for one in settings)]
    return [{path: one[path] for path in differing if one.get(path) is not None} for one in settings]


def table(entries: list[Entry]) -> list[list[str]]:
    """Rows of a heading and one cell for each entry. Rows with nothing in them are left out."""

    def row(heading: str, cell: Callable[[Entry], str]) -> list[str]:
        return [heading, *(cell(entry) or MISSING for entry in entries)]

    differing = differences(entries)
    scores = [entry.review.sweep.objective for entry in entries]
    scores += [
        name for e in entries for name in e.trial.best if name.startswith("val_") and name[-4:] != "_sem"
    ]
    rows = [row("label", lambda entry: entry.trial.label or "")]
    for path in dict.fromkeys(path for one in differing for path in one):
        rows.append([path, *(wording.setting(one[path]) if path in one else MISSING for one in differing)])
    for name in dict.fromkeys(scores):
        rows.append([name, *(number(entry.trial.measure(name)) for entry in entries)])
    rows.append(row("mean of seeds", _mean_of_seeds))
    for name in dict.fromkeys(name for entry in entries for name in entry.test):
        rows.append([f"test {name}", *(number(entry.test.get(name)) for entry in entries)])
    rows += [
        row("best epoch", lambda entry: wording.best_epoch(entry.trial)),
        row("gap", lambda entry: wording.gap(entry.reading.gap)),
        row("verdict", lambda entry: wording.verdict(entry.reading)),
        row("state", lambda entry: entry.trial.state),
        row("rank in its sweep", _place),
        row("parameters", lambda entry: number(entry.trial.measure("parameters"))),
        row("training time", lambda entry: wording.duration(entry.trial.measure("seconds") or 0)),
    ]
    return [cells for cells in rows if set(cells[1:]) != {MISSING}]


def outcome(entries: list[Entry]) -> str:
    """Which is ahead, where their scores can be compared at all."""
    if len({entry.review.sweep.objectives[0] for entry in entries}) > 1:
        return "These sweeps have different objectives, so none is named best."
    if any(path.startswith(SPLIT) for one in differences(entries) for path in one):
        return "These trials were scored on different validation data, so none is named best."
    sweep = entries[0].review.sweep
    scored = [(value, entry) for entry in entries if (value := score(entry.trial)) is not None]
    if len(scored) < 2:
        return "Fewer than two of these trials have a score."
    (first, leader), (second, other), *_ = sorted(scored, key=lambda pair: sign(sweep.direction) * pair[0])
    if first == second:
        return f"{leader.name} and {other.name} are level, with {sweep.objective} {number(first)}."
    line = f"{leader.name} leads: {sweep.objective} {number(first)}, to {other.name}'s {number(second)}."
    noise = validation_noise(leader.trial, sweep.objective)
    if noise and abs(first - second) <= noise:
        return f"{line} That is within the validation set's noise of {number(noise)}."
    return line


def _mean_of_seeds(entry: Entry) -> str:
    standing = entry.review.standing(entry.trial)
    return mean(standing) if standing and len(standing.values) > 1 else ""


def _place(entry: Entry) -> str:
    place = entry.review.places.get(entry.trial.number)
    return f"{place} of {len(entry.review.standings)}" if place else ""


def _flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
