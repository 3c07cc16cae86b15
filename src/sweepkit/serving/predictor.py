"""Raw rows in, the user's own labels out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sweepkit.data.encoder import Encoder
from sweepkit.data.prepared import Array, DataInfo
from sweepkit.training.scores import predicted_classes

if TYPE_CHECKING:
    from sweepkit.training.trained import Trained


@dataclass(frozen=True)
class Member:
    """One trial's model, with the encoder that was fitted for it."""

    encoder: Encoder
    trained: "Trained"


@dataclass(frozen=True, repr=False)
class Predictor:
    """One model, or several whose answers are averaged."""

    members: Sequence[Member]
    threshold: float | None
    """Of two classes, the second is predicted above this probability; None means one half."""

    @property
    def info(self) -> DataInfo:
        return self.members[0].encoder.info

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of the columns of `outputs`; none for a regression."""
        return self.info.classes

    def outputs(self, raw: Any) -> Array:
        """For each row, the probability of every class; or for a regression its one value."""
        return _with_both_classes(self._mean(raw)) if self.classes else self._mean(raw)

    def predict(self, raw: Any) -> list[dict[str, Any]]:
        """A `prediction` for each row, with that label's `probability` (None for a regression).

        `raw` is texts, a table, pictures or an array as in the training data, or the `Path` of a file of them.
        """
        outputs = self._mean(raw)
        if not self.classes:
            return [{"prediction": _number(value), "probability": None} for value in outputs[:, 0]]
        chosen = predicted_classes(outputs, self.threshold)
        chances = map(_number, _with_both_classes(outputs)[np.arange(len(chosen)), chosen])
        return [
            {"prediction": None if chance is None else self.classes[place], "probability": chance}
            for place, chance in zip(chosen, chances, strict=True)
        ]

    def _mean(self, raw: Any) -> Array:
        encoder = self.members[0].encoder
        if isinstance(raw, Path) or (isinstance(raw, str) and encoder.origin != "texts"):
            raw = encoder.read(raw)
        mean: Array = np.mean([one.trained.predict(one.encoder.encode(raw)) for one in self.members], axis=0)
        return mean


def _with_both_classes(outputs: Array) -> Array:
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


def _number(value: np.float32) -> float | None:
    """By way of text, so that 0.1 does not become 0.10000000149."""
    return float(str(value)) if math.isfinite(value) else None
