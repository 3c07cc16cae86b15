"""The order in which a sweep's queued trials start."""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

from sweepkit.ledger.records import Trial
from sweepkit.spec.settings import Settings
from sweepkit.spec.spec import Spec


@dataclass(frozen=True, eq=False)
class Queued:
    trial: Trial
    settings: Settings
    shape: str

    @classmethod
    def of(cls, trial: Trial, spec: Spec) -> "Queued":
        settings = spec.point_of(trial.params).settings.model_copy(update={"seed": trial.settings["seed"]})
        return cls(trial, settings, settings.shape_key())


class Backlog:
    """Trials of one shape share a compiled graph, so a worker keeps to its shape while there is more of it."""

    def __init__(self, in_order: bool, stack: int = 1) -> None:
        """`in_order` is for a pruner, whose decisions depend on which trials came before."""
        self._in_order = in_order
        self._stack = stack
        self._shapes: dict[str, deque[Queued]] = {}
        self._efforts: dict[str, float] = {}
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, queued: Queued, first: bool = False) -> None:
        if queued.shape not in self._shapes:
            self._shapes[queued.shape], self._efforts[queued.shape] = deque(), _effort(queued.trial)
        line = self._shapes[queued.shape]
        (line.appendleft if first else line.append)(queued)
        self._size += 1

    def candidates(self, warm: Collection[str], busy: Collection[str]) -> list[Queued]:
        """The head of each shape's line, in the order to start them. An idle worker last ran a `warm` shape."""
        heads = [line[0] for line in self._shapes.values()]
        if self._in_order:
            return sorted(heads, key=lambda head: head.trial.number)[:1]

        def turn(head: Queued) -> tuple[bool, bool, bool, bool, bool, float]:
            trial, shape = head.trial, head.shape
            # The longest go first, so that no worker is left alone with one at the end.
            return (
                not trial.history,
                trial.label is None,
                len(self._shapes[shape]) < self._stack,
                shape not in warm,
                shape in busy,
                -self._efforts[shape],
            )

        return sorted(heads, key=turn)

    def line(self, shape: str) -> deque[Queued]:
        return self._shapes[shape]

    def remove(self, queued: Queued) -> None:
        line = self._shapes[queued.shape]
        line.remove(queued)
        self._size -= 1
        if not line:
            del self._shapes[queued.shape], self._efforts[queued.shape]

    def clear(self) -> list[Trial]:
        trials = [queued.trial for line in self._shapes.values() for queued in line]
        self._shapes, self._efforts, self._size = {}, {}, 0
        return trials


def _effort(trial: Trial) -> float:
    """A guess, on a log scale: every searched size or count lengthens a trial, except the batch size."""
    effort = 0.0
    for name, value in trial.params.items():
        size = sum(value) if name == "model.filters" else value
        if isinstance(size, int) and size > 0 and not name.startswith("script."):
            effort += -math.log(size) if name.endswith("batch_size") else math.log(size)
    return effort
