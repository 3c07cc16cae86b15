"""A trial's best epoch, as its history grows."""

from collections.abc import Iterable, Iterator

from sweepkit.ledger.records import Epoch
from sweepkit.spec.scores import improves


def running_best(history: Iterable[Epoch], objective: str, direction: str) -> Iterator[Epoch | None]:
    """The best epoch so far, after each epoch."""
    best: Epoch | None = None
    for epoch in history:
        if improves(epoch.scores.get(objective), best.scores[objective] if best else None, direction):
            best = epoch
        yield best


def best_epoch(history: Iterable[Epoch], objective: str, direction: str) -> Epoch | None:
    *_, best = None, *running_best(history, objective, direction)
    return best
