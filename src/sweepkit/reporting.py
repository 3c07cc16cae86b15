"""How a training script tells its sweep the scores: one JSON object a line on standard output."""

import json
import sys
from typing import TYPE_CHECKING, Any, SupportsFloat

if TYPE_CHECKING:
    SweepCallback: Any


def report(epoch: int | None = None, **scores: SupportsFloat) -> None:
    """Report one epoch: `report(loss=0.7, val_loss=0.8)`. Tensors and NumPy numbers will do."""
    line = {name: float(score) for name, score in scores.items()}
    # One write, so that the lines of several processes do not mix.
    sys.stdout.write(json.dumps(line if epoch is None else {"epoch": int(epoch), **line}) + "\n")
    sys.stdout.flush()


def __getattr__(name: str) -> type:
    # Made on first use, so that a script for another framework does not import Keras.
    if name != "SweepCallback":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import keras

    class SweepCallback(keras.callbacks.Callback):  # type: ignore[misc]
        """Reports each epoch: `model.fit(..., callbacks=[sweepkit.SweepCallback()])`."""

        def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
            numbers = {name: score for name, score in logs.items() if not len(getattr(score, "shape", ()))}
            report(**{**numbers, "epoch": epoch + 1})

    globals()[name] = SweepCallback
    return SweepCallback
