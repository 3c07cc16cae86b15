"""How numbers, names and verdicts are written, the same in the terminal and in the report."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sweepkit.analysis.verdict import Reading
from sweepkit.ledger.records import Trial

MISSING = "-"


def number(value: float | None) -> str:
    """A score, to four digits or so."""
    if value is None or not math.isfinite(value):
        return MISSING
    if isinstance(value, int) or 1000 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    if value == 0 or 0.001 <= abs(value) < 10:
        return f"{value:.4f}"
    return f"{value:#.4g}" if 10 <= abs(value) < 1000 else f"{value:.3e}"


def gap(value: float | None) -> str:
    """A gap is a difference of scores, so it has no more decimals than they have."""
    if not value or not abs(value) < 1:
        return number(value)
    return f"{value:.4f}" if abs(value) >= 5e-5 else f"{value:.0e}"


def setting(value: Any) -> str:
    """A parameter's value, as it could be typed in a spec. Only long, sampled fractions are rounded."""
    if isinstance(value, float):
        return f"{value:g}" if float(f"{value:g}") == value else f"{value:.3g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each dotted path's last part, or the whole where two would read alike."""
    last = {path: path.rpartition(".")[2] for path in paths}
    uses = Counter(last.values())
    return {path: name if uses[name] == 1 else path.removeprefix("model.") for path, name in last.items()}


def settings(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={setting(params[path])}" for path, name in short_names(params).items())


def scores(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {number(value)}" for name, value in values.items())


def describe(trial: Trial) -> str:
    """Its label and settings; empty if it has neither."""
    return ": ".join(filter(None, [trial.label, settings(trial.params)]))


def verdict(reading: Reading) -> str:
    if reading.onset:
        return f"overfit from {reading.onset}"
    return (reading.verdict or "").replace("_", " ")


def listing(items: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def trial_numbers(trials: Sequence[Trial]) -> str:
    return f"trial{'' if len(trials) == 1 else 's'} {listing([str(trial.number) for trial in trials])}"


def tally(states: Mapping[str, int]) -> str:
    return ", ".join(f"{amount:,} {state}" for state, amount in Counter(states).most_common())


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def best_epoch(trial: Trial) -> str:
    """`3/10`: the best, of those trained."""
    return f"{trial.best_epoch or MISSING}/{trial.history[-1].epoch}" if trial.history else ""


def status(trial: Trial, reading: Reading) -> tuple[str, str]:
    """The verdict, or the state where that says more: as a key, and in words."""
    cut_short = trial.state == "pruned" and reading.verdict in ("still_improving", "good_fit")
    if reading.verdict and trial.state in ("complete", "running", "pruned") and not cut_short:
        return reading.verdict, verdict(reading)
    return trial.state, trial.state
