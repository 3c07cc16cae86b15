"""What the epoch loop asks of an engine. Its one training primitive is: run these batches."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from sweepkit.data.prepared import Array
from sweepkit.jobs import Scores
from sweepkit.training.feed import Examples


@dataclass(frozen=True)
class Batches:
    """Consecutive steps of one epoch. Each array's first axis is over the members of the stack."""

    examples: Examples
    rows: Array
    """(members, count): the rows in the order of training. Only an epoch's last batch can be short."""
    size: int
    rates: list[float]
    """The learning rate, which is constant within an epoch. A precompiled model keeps its own."""
    transforms: Array | None = None
    """(members, count, 8), for `Learner.inputs`."""


@dataclass(frozen=True)
class Outputs:
    """What one member made of some rows. A step that hides its outputs gives `logs` alone."""

    predictions: Array | None = None
    """`Learner.predictions` for each row; in training, from the step's own forward pass."""
    losses: Array | None = None
    """`Learner.row_losses`."""
    logs: Scores = field(default_factory=dict)
    """The model's own metrics, as running means since the epoch or the evaluation began."""


class Engine(Protocol):
    """Trains a stack of learners of one shape. A member is a position in the stack.

    A member's results depend neither on how its steps are divided among calls nor on the other members.
    """

    def train(self, batches: Batches) -> list[Outputs]:
        """Take one optimizer step on each batch."""

    def evaluate(self, examples: Examples, tick: Callable[[], None]) -> list[Outputs]:
        """Score every row in inference mode, calling `tick`, which may raise, between large batches.

        Comes only between epochs, and leaves the model's own metrics reset for the next one.
        """

    def weights(self, member: int) -> list[Array]:
        """A copy of `model.weights`, whole after `evaluate`."""

    def state(self, member: int) -> dict[str, Array]:
        """A copy of all that `load` needs to go on exactly: `Learner.variables`, and any of the engine's own."""

    def load(self, member: int, state: dict[str, Array]) -> None:
        """Go on from `state`, which may hold other names too."""

    def drop(self, member: int) -> None:
        """Stop training this member; the later ones move up."""
