"""Plain Keras inference, in batches of a size that suits the data."""

import math
from collections.abc import Callable

import keras
import numpy as np

from sweepkit.data.prepared import Array, Bag, DataInfo, Inputs
from sweepkit.training.engine import Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner


def batch_rows(info: DataInfo) -> int:
    """Enough rows to hide the cost of a call, and few enough that their activations stay small."""
    values = math.prod(info.input_shape) * (8 if info.kind == "tokens" else 1)
    return 256 if info.kind == "bag" else int(np.clip(2**19 // values, 4, 4096))


def dense(x: Inputs) -> Array:
    return x.dense() if isinstance(x, Bag) else x


def evaluate(learner: Learner, examples: Examples, tick: Callable[[], None]) -> Outputs:
    predictions, losses = [], []
    for piece in examples.pieces(batch_rows(learner.info)):
        outputs = learner.model(learner.inputs(keras.ops.convert_to_tensor(dense(piece.x))))
        predictions.append(np.asarray(learner.predictions(outputs)))
        losses.append(np.asarray(learner.row_losses(keras.ops.convert_to_tensor(piece.y), outputs)))
        tick()
    return Outputs(np.concatenate(predictions), np.concatenate(losses))
