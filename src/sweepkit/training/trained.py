"""A trial's model with its saved weights, ready to predict."""

from dataclasses import dataclass

import keras
import numpy as np

from sweepkit.data.prepared import Array, DataInfo, Inputs
from sweepkit.jobs import Code
from sweepkit.models.build import build
from sweepkit.models.user_code import importable
from sweepkit.spec.settings import Embedded, Settings
from sweepkit.training import inference
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner
from sweepkit.training.state import DamagedState, read


@dataclass(frozen=True)
class Trained:
    learner: Learner
    threshold: float | None
    """Of two classes, the second is predicted above this probability; None means one half."""
    code: Code | None

    @property
    def model(self) -> keras.Model:
        """Takes uint8 pictures divided by 255 and bags as dense rows. A regression answers in the target's units."""
        return self.learner.model

    def predict(self, inputs: Inputs) -> Array:
        """(rows, `info.outputs`) probabilities or values, for inputs in their prepared form."""
        learner = self.learner
        found = [np.empty((0, learner.info.outputs), np.float32)]
        with importable(learner.settings, self.code):
            for piece in Examples(inputs, np.zeros(len(inputs))).pieces(inference.batch_rows(learner.info)):
                outputs = self.model.predict_on_batch(learner.inputs(inference.dense(piece.x)))
                found.append(np.asarray(learner.predictions(outputs)))
        return np.concatenate(found)


def restore(settings: Settings, info: DataInfo, state: bytes, code: Code | None = None) -> Trained:
    """`state` is a trial's weights or a checkpoint, which holds the best weights so far."""
    saved = read(state)
    pretrained = isinstance(settings.model, Embedded) and settings.model.embeddings and info.kind == "tokens"
    with importable(settings, code):
        model = build(settings, info, code, saved.weights[0] if pretrained else None)
        learner = Learner(model, settings, info)
    if [tuple(weight.shape) for weight in model.weights] != [weight.shape for weight in saved.weights]:
        raise DamagedState("The saved weights do not fit this trial's model.")
    model.set_weights(saved.weights)
    return Trained(learner, saved.threshold, code)
