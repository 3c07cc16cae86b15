"""One trial's own bookkeeping within a stack: its shuffle, rate, best epoch and reasons to stop."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from sweepkit.data.prepared import Array
from sweepkit.errors import SweepError
from sweepkit.jobs import Scores
from sweepkit.spec.scores import improves
from sweepkit.training import feed, scores
from sweepkit.training.engine import Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner
from sweepkit.training.state import State
from sweepkit.training.tally import Tally, summary

SCHEDULES: dict[str | None, Callable[[float], float]] = {
    None: lambda done: 1.0,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "linear": lambda done: 1 - done,
    "exponential": lambda done: 0.01**done,
}


@dataclass
class Record:
    """What a checkpoint carries over besides arrays."""

    best_epoch: int = 0
    best_value: float | None = None
    baseline_loss: float = math.nan
    """On the sample of training rows."""
    sample_losses: list[float] = field(default_factory=list)
    beat_chance: bool = False
    steps: list[tuple[int, Scores]] = field(default_factory=list)


class Member:
    def __init__(self, trial: int, learner: Learner) -> None:
        self.trial, self.learner, self.settings = trial, learner, learner.settings
        self.names = scores.metric_names(self.settings, learner.info)
        self.record = Record()
        self.tally = Tally(self.names)
        self.best: State | None = None
        self.order: Array = np.empty(0, np.int32)
        self.transforms: Array | None = None
        self.rate = 0.0

    def plan(self, examples: Examples, epoch: int) -> None:
        """Settle the order, the changes to pictures and the rate for this epoch, counted from 0."""
        settings, info = self.settings, self.learner.info
        self.order = feed.order(examples, settings.seed, epoch)
        if augment := self.learner.augment:
            self.transforms = feed.transforms(augment, info.input_shape, len(examples), settings.seed, epoch)
        train = settings.train
        self.rate = train.learning_rate * SCHEDULES[train.schedule](epoch / train.epochs)

    def threshold(self, outputs: Outputs, targets: Array) -> float | None:
        assert outputs.predictions is not None
        return scores.choose_threshold(self.names, outputs.predictions, targets)

    def scores(self, outputs: Outputs, targets: Array, threshold: float | None = None) -> Scores:
        return summary(outputs, targets, self.names, threshold, self.learner.own_loss)

    def is_best(self, epoch: int, found: Scores) -> bool:
        """Note the epoch's scores, and say whether its objective is finite and strictly the best so far."""
        objective = self.settings.objective
        if objective not in found:
            raise SweepError(
                f"The objective {objective} is not among this trial's scores: {', '.join(found)}."
            )
        self.record.sample_losses.append(found["train_loss"])
        if not improves(value := found[objective], self.record.best_value, self.settings.direction):
            return False
        self.record.best_epoch, self.record.best_value = epoch, value
        return True

    def out_of_patience(self, epoch: int) -> str | None:
        patience = self.settings.train.patience
        if patience and epoch - self.record.best_epoch >= patience:
            return f"stopped early: no better {self.settings.objective} since epoch {self.record.best_epoch}"
        return None

    def note_chance(self, outputs: Outputs, targets: Array) -> None:
        """A model can tell classes apart while its loss is poor, as under class weights or a low rate."""
        if self.learner.info.task != "classification" or outputs.predictions is None:
            return
        counts = np.bincount(targets)
        counts = counts[counts > 0]
        chance = 1 / len(counts)
        noise = chance * math.sqrt(np.sum(chance * (1 - chance) / counts))
        found = scores.measure(["balanced_accuracy"], outputs.predictions, targets)
        self.record.beat_chance |= found["balanced_accuracy"] > chance + 3 * noise

    def stuck(self, epoch: int) -> str | None:
        """Still at the baseline, and staying there even if the latest gains went on at thrice their pace."""
        record, epochs = self.record, self.settings.train.epochs
        if record.beat_chance or epoch < max(3, epochs / 4):
            return None
        losses = record.sample_losses
        pace = max(0, losses[-2] - losses[-1], (losses[-3] - losses[-1]) / 2)
        hoped = min(losses) - 3 * pace * (epochs - epoch)
        if hoped > record.baseline_loss - 0.01 * abs(record.baseline_loss):
            return (
                f"not learning: after {epoch} epochs the training loss is {losses[-1]:.4g}, "
                f"against {record.baseline_loss:.4g} for ignoring the input"
            )
        return None

    def checkpoint(
        self, epochs: int, position: dict[str, Any], variables: dict[str, Array], best: State
    ) -> State:
        tally, arrays = self.tally.saved()
        notes = {"position": position, "record": asdict(self.record), "tally": tally}
        return State(epochs, best.weights, best.threshold, notes, variables | arrays)

    def resume(self, saved: State) -> None:
        self.record = Record(**saved.notes["record"])
        self.record.steps = [(step, found) for step, found in self.record.steps]
        self.tally.load(saved.notes["tally"], saved.arrays)
        if self.record.best_epoch:
            self.best = State(self.record.best_epoch, saved.weights, saved.threshold)
