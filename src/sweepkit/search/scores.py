"""Comparing scores in an objective's direction."""

import math
from collections.abc import Iterable, Iterator

from sweepkit.ledger.records import Epoch


def improves(value: float | None, best: float | None, direction: str) -> bool:
    """A tie is no improvement, and neither is a score that is not finite."""
    if value is None or not math.isfinite(value):
        return False
    return best is None or (value < best if direction == "minimize" else value > best)


def running_best(history: Iterable[Epoch], objective: str, direction: str) -> Iterator[Epoch | None]:
    """The best epoch so far, after each epoch."""
    best: Epoch | None = None
    for epoch in history:
        if improves(epoch.scores.get(objective), best.scores[objective] if best else None, direction):
            best = epoch
        yield best
