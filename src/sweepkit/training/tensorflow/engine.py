"""The engine: one trial at a time in a traced graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from sweepkit.data.prepared import Array
from sweepkit.training import inference
from sweepkit.training.engine import Batches, Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner


class TracedEngine:
    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        learner.compile()
        self._train = tf.function(self._steps, autograph=False, reduce_retracing=True)

    def _steps(self, x: Any, y: Any, size: Any) -> Any:
        learner, model = self.learner, self.learner.model

        def step(i: Any, predictions: Any, losses: Any) -> Any:
            bx, by = x[i * size : (i + 1) * size], y[i * size : (i + 1) * size]
            with tf.GradientTape() as tape:
                out = model(learner.inputs(bx), training=True)
                loss = model.compute_loss(bx, learner.targets(by), out, learner.row_weights(by))
            model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
            return (
                i + 1,
                predictions.write(i, learner.predictions(out)),
                losses.write(i, learner.row_losses(by, out)),
            )

        count = (tf.shape(y)[0] + size - 1) // size
        arrays = [
            tf.TensorArray(tf.float32, count, infer_shape=False, element_shape=s)
            for s in ([None, learner.info.outputs], [None])
        ]
        _, predictions, losses = tf.while_loop(lambda i, *_: i < count, step, (0, *arrays))
        return predictions.concat(), losses.concat()

    def train(self, batches: Batches) -> list[Outputs]:
        if not self.learner.precompiled:
            self.learner.model.optimizer.learning_rate = batches.rates[0]
        chunk = batches.examples.take(batches.rows[0])
        found = self._train(inference.dense(chunk.x), chunk.y, tf.constant(batches.size))
        return [Outputs(*(part.numpy() for part in found))]

    def evaluate(self, examples: Examples, tick: Callable[[], None]) -> list[Outputs]:
        return [inference.evaluate(self.learner, examples, tick)]

    def weights(self, member: int) -> list[Array]:
        return list(self.learner.model.get_weights())

    def state(self, member: int) -> dict[str, Array]:
        return {name: np.array(variable.value) for name, variable in self.learner.variables().items()}

    def load(self, member: int, state: dict[str, Array]) -> None:
        for name, variable in self.learner.variables().items():
            variable.assign(state[name])

    def drop(self, member: int) -> None:
        """Nothing is left to train."""
