"""Adam in one pass over each variable, and Adam on only the rows of a table that a batch reads."""

from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sweepkit.data.prepared import Array

BETAS = (0.9, 0.999)
HORIZON = 20_000
"""After this many steps Adam's bias correction is 1."""
FADED = 200
"""After this many steps with no gradient, a momentum moves nothing."""


def fuse(optimizer: Any) -> None:
    """Keras still clips, decays and counts; only the update itself is replaced."""
    if type(optimizer) not in (keras.optimizers.Adam, keras.optimizers.AdamW) or optimizer.amsgrad:
        return

    def update(gradients: list[Any], variables: list[Any], rate: Any) -> None:
        constants = _constants(optimizer, rate)
        for gradient, variable in zip(gradients, variables, strict=True):
            m, v = _moments(optimizer, variable)
            _apply(getattr(variable, "value", variable), m, v, gradient, constants)

    optimizer._backend_update_step = update


def can_defer(optimizer: Any, weight: keras.Variable) -> bool:
    """Whether a row with no gradient moves by its momentum alone, at a rate that holds for the epoch."""
    if type(optimizer) is not keras.optimizers.Adam or (optimizer.beta_1, optimizer.beta_2) != BETAS:
        return False
    extras = ("amsgrad", "weight_decay", "clipnorm", "clipvalue", "global_clipnorm", "use_ema")
    plain = not any(
        getattr(optimizer, name) for name in (*extras, "gradient_accumulation_steps", "loss_scale_factor")
    )
    steady = isinstance(optimizer._learning_rate, keras.Variable)
    return bool(plain and steady and weight.trainable and not weight.regularizer and not weight.constraint)


class DeferredRows:
    """Adam moves every row at every step. Here a row catches up on the steps it missed when it is next read."""

    def __init__(self, optimizer: Any, weight: keras.Variable) -> None:
        self.optimizer, self.weight = optimizer, weight
        self.tables = (weight.value, *_moments(optimizer, weight))
        self.steps = tf.Variable(tf.zeros(weight.shape[0], tf.int64))
        """How many steps each row has had."""
        self._scratch = [tf.Variable(0.0, shape=tf.TensorShape(None)) for _ in self.tables]

    def read(self, ids: Any) -> tuple[Any, Any, Any]:
        """These rows of the weight and of its two moments, as Adam would have them now."""
        w, m, v = (table.sparse_read(ids) for table in self.tables)
        now, then = self.optimizer.iterations.value, self.steps.sparse_read(ids)
        missed = tf.cast(now - then, tf.float32)[:, None]
        tails = tf.constant(_tails())
        ahead = tf.gather(tails, tf.minimum(now, HORIZON)) * tf.pow(
            tf.constant(_ratios(), tf.float32), missed
        )
        small, large = tf.split(tf.gather(tails, tf.minimum(then, HORIZON)) - ahead, 2, axis=1)
        # Exact where sqrt(v) is far above or below epsilon, and within 1e-5 of the movement between.
        epsilon = self.optimizer.epsilon * tf.maximum(tf.math.divide_no_nan(large, small), 1)
        w -= m * (large * self.optimizer.learning_rate) / (tf.sqrt(v) + epsilon)
        return w, m * tf.pow(BETAS[0], missed), v * tf.pow(BETAS[1], missed)

    def update(self, ids: Any, rows: tuple[Any, Any, Any], gradient: Any) -> None:
        """Take this step on rows that `read` gave. Comes before the optimizer counts the step."""
        for scratch, values in zip(self._scratch, rows, strict=True):
            scratch.assign(values)
        w, m, v = self._scratch
        _apply(w, m, v, gradient, _constants(self.optimizer, self.optimizer.learning_rate))
        for table, scratch in zip(self.tables, self._scratch, strict=True):
            table.scatter_update(tf.IndexedSlices(scratch.value(), ids))
        self.steps.scatter_update(tf.IndexedSlices(self.optimizer.iterations.value + 1, ids))

    def settle(self) -> None:
        """Bring every row up to date."""
        for table, rows in zip(self.tables, self.read(tf.range(self.weight.shape[0])), strict=True):
            table.assign(rows)
        self.steps.assign(tf.fill(self.steps.shape, self.optimizer.iterations.value))


def _ratios() -> list[float]:
    """How a missed step's movement shrinks from the one before, where sqrt(v) is small and where it is large."""
    return [BETAS[0], BETAS[0] / BETAS[1] ** 0.5]


@cache
def _tails() -> Array:
    """For each step and ratio, the sum over all later steps of the bias correction times the ratio's power."""
    steps = np.arange(1, HORIZON + FADED + 1)
    correction = np.sqrt(1 - BETAS[1] ** steps) / (1 - BETAS[0] ** steps)
    sums = [np.correlate(correction, ratio ** steps[:FADED]) for ratio in _ratios()]
    return np.stack(sums, axis=1).astype(np.float32)


def _moments(optimizer: Any, variable: Any) -> tuple[Any, Any]:
    place = optimizer._get_variable_index(variable)
    return optimizer._momentums[place].value, optimizer._velocities[place].value


def _constants(optimizer: Any, rate: Any) -> dict[str, Any]:
    step = tf.cast(optimizer.iterations + 1, tf.float32)
    beta1, beta2 = tf.constant(optimizer.beta_1), tf.constant(optimizer.beta_2)
    powers = {"beta1_power": beta1**step, "beta2_power": beta2**step}
    return {
        "lr": tf.cast(rate, tf.float32),
        "beta1": beta1,
        "beta2": beta2,
        "epsilon": optimizer.epsilon,
        **powers,
    }


def _apply(variable: Any, m: Any, v: Any, gradient: Any, constants: dict[str, Any]) -> None:
    if isinstance(gradient, tf.IndexedSlices):
        # Keras squares each occurrence of a word by itself, and only then adds them up.
        rows, ids = tf.shape(v)[0], gradient.indices
        squares = tf.math.unsorted_segment_sum(tf.square(gradient.values), ids, rows)
        v.assign_add((squares - v) * (1 - constants["beta2"]))
        gradient = tf.math.unsorted_segment_sum(gradient.values, ids, rows)
        constants = {**constants, "beta2": 1.0}
    typed = {name: tf.cast(value, variable.dtype) for name, value in constants.items()}
    tf.raw_ops.ResourceApplyAdam(var=variable.handle, m=m.handle, v=v.handle, grad=gradient, **typed)
