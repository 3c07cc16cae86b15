"""From an engine's outputs to scores: for rows scored at once, and for an epoch while it trains."""

import numpy as np

from sweepkit.data.prepared import Array
from sweepkit.jobs import Scores
from sweepkit.training import scores
from sweepkit.training.engine import Outputs

ADDITIVE = ("loss", "accuracy", "mae", "mse")
"""Running means from which the mean of a stretch can be worked out."""


def summary(
    outputs: Outputs, targets: Array, names: list[str], threshold: float | None, own_loss: bool = False
) -> Scores:
    """Exact scores replace the model's own of the same name, except a loss that only the model knows."""
    if outputs.predictions is None or outputs.losses is None:
        return dict(outputs.logs)
    loss = (
        outputs.logs["loss"] if own_loss and "loss" in outputs.logs else outputs.losses.mean(dtype=np.float64)
    )
    exact = {"loss": float(loss), **scores.measure(names, outputs.predictions, targets, threshold)}
    return exact | {name: value for name, value in outputs.logs.items() if name not in exact}


class Tally:
    """Keeps each row's outputs, so that the epoch's scores do not depend on how it was cut into calls."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.predictions: list[Array] = []
        self.losses: list[Array] = []
        self.logs: Scores = {}
        self.logged_rows = 0
        self.logged: Scores = {}

    def add(self, outputs: Outputs) -> None:
        self.logs = outputs.logs
        if outputs.predictions is None or outputs.losses is None:
            return
        wide = outputs.predictions.shape[1] > 1 and set(self.names).isdisjoint(scores.RANKING_METRICS)
        self.predictions.append(
            scores.predicted_classes(outputs.predictions) if wide else outputs.predictions
        )
        self.losses.append(outputs.losses)

    def total(self, targets: Array, threshold: float | None) -> Scores:
        return summary(self._latest(len(targets)), targets, self.names, threshold)

    def stretch(self, targets: Array) -> Scores:
        """The scores of the rows since the last stretch, given their targets."""
        before, rows = self.logged_rows, self.logged_rows + len(targets)
        earlier, self.logged, self.logged_rows = self.logged, self.logs, rows
        if self.losses:
            latest = self._latest(len(targets))
            return summary(Outputs(latest.predictions, latest.losses), targets, self.names, None)
        return {
            name: (self.logs[name] * rows - earlier.get(name, 0) * before) / len(targets)
            for name in ADDITIVE
            if name in self.logs
        }

    def saved(self) -> tuple[list[object], dict[str, Array]]:
        notes: list[object] = [self.logs, self.logged_rows, self.logged]
        if not self.losses:
            return notes, {}
        return notes, {"predictions": np.concatenate(self.predictions), "losses": np.concatenate(self.losses)}

    def load(self, notes: list[object], arrays: dict[str, Array]) -> None:
        self.logs, self.logged_rows, self.logged = notes  # type: ignore[assignment]
        if "losses" in arrays:
            self.predictions, self.losses = [arrays["predictions"]], [arrays["losses"]]

    def _latest(self, rows: int) -> Outputs:
        if not self.losses:
            return Outputs(logs=self.logs)
        first, held = len(self.losses), 0
        while held < rows:
            first -= 1
            held += len(self.losses[first])
        predictions, losses = np.concatenate(self.predictions[first:]), np.concatenate(self.losses[first:])
        return Outputs(predictions[-rows:], losses[-rows:], self.logs)
