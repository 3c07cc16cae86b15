"""A model traced once, for any batch size: a loop over training steps, and an evaluation."""

from typing import Any

import keras
import tensorflow as tf
from keras.src.trainers.trainer import model_supports_jit
from tensorflow.python.framework.ops import gradient_registry

from sweepkit.training.learner import Learner
from sweepkit.training.tensorflow import adam, pooling, recurrent, reuse
from sweepkit.training.tensorflow.entry import Cells, Entry, table_layer


class Graph:
    """Takes over the learner's model, whose layers it rewires. Later trials copy their values into it."""

    def __init__(
        self, learner: Learner, spec: Any, *, few_rows: bool, augmented: bool, gpu: bool, dials: bool
    ):
        """`spec` describes stored rows."""
        self.learner, self.model, self.augmented = learner, learner.model, augmented
        self.reports = learner.own_steps or learner.own_metrics
        # XLA is slower than oneDNN on a CPU, and on a GPU it would keep recurrent layers from cuDNN.
        self.xla = gpu and model_supports_jit(self.model) and not isinstance(spec, Cells)
        learner.compile(jit_compile=False)
        adam.fuse(self.model.optimizer)
        self.dials = reuse.install_dials(self.model) if dials else []
        layer = None if gpu else table_layer(learner)
        self.deferred = None
        others = len(self.model.trainable_weights) > 1
        if layer and few_rows and others and adam.can_defer(self.model.optimizer, layer.weights[0]):
            self.deferred = adam.DeferredRows(self.model.optimizer, layer.weights[0])
        self.entry = Entry(learner, layer, self.deferred)
        if not gpu:
            for layer in self.model._flatten_layers():
                recurrent.fuse(layer)
            if not learner.own_steps:
                pooling.pool_first(self.model)
        y = tf.TensorSpec([None], tf.float32 if learner.info.task == "regression" else tf.int32)
        rows, size = tf.TensorSpec([None], tf.int32), tf.TensorSpec([], tf.int32)
        self.train = _traced(self._steps, spec, y, rows, size, tf.TensorSpec([None, 8]))
        self.evaluate = _traced(self._evaluate, spec, y)
        self.settle = _traced(self.deferred.settle) if self.deferred else lambda: None

    def _steps(self, x: Any, y: Any, rows: Any, size: Any, transforms: Any) -> Any:
        """The predictions, losses and last logs of training on `rows`, which for a bag are all, in order."""
        total = tf.size(rows)
        count = (total + size - 1) // size

        def batch(number: Any) -> tuple[Any, Any]:
            start, stop = number * size, tf.minimum((number + 1) * size, total)
            chosen = rows[start:stop]
            if isinstance(x, Cells):
                return x.between(start, stop), tf.gather(y, chosen)
            changes = transforms[start:stop] if self.augmented else None
            inputs = self.learner.inputs(tf.gather(x, chosen), changes)
            return tf.ensure_shape(inputs, x.shape), tf.gather(y, chosen)

        step, logs = self._own_step if self.learner.own_steps else self._step, {}
        if self.reports or self.xla:
            step = tf.function(step, autograph=False, jit_compile=self.xla)
            logs = dict.fromkeys(step.get_concrete_function(*batch(0)).structured_outputs[2], 0.0)

        def body(number: Any, predictions: Any, losses: Any, _: Any) -> Any:
            found = step(*batch(number))
            return number + 1, predictions.write(number, found[0]), losses.write(number, found[1]), found[2]

        shapes = ([None, self.learner.info.outputs], [None])
        arrays = [
            tf.TensorArray(tf.float32, count, infer_shape=False, element_shape=shape) for shape in shapes
        ]
        _, predictions, losses, logs = tf.while_loop(
            lambda number, *_: number < count, body, (0, *arrays, logs), parallel_iterations=1
        )
        return predictions.concat(), losses.concat(), logs

    def _step(self, x: Any, y: Any) -> Any:
        """Keras's `train_step`, except that it hands back each row's results and tracks no means."""
        learner, model, deferred = self.learner, self.model, self.deferred
        variables = [v for v in model.trainable_weights if not deferred or v is not deferred.weight]
        inputs, weights = self.entry.inputs(x, training=True), learner.row_weights(y)
        watched = [self.entry.rows[0]] if deferred else []
        with tf.GradientTape() as tape:
            tape.watch(watched)
            outputs = model(inputs, training=True)
            losses = learner.row_losses(y, outputs)
            if learner.precompiled:
                loss = model.compute_loss(inputs, learner.targets(y), outputs, weights)
            else:
                loss = tf.reduce_mean(losses if weights is None else losses * weights) * learner.loss_weight
                loss = sum((tf.reduce_sum(tf.cast(penalty, tf.float32)) for penalty in model.losses), loss)
            loss = model.optimizer.scale_loss(loss)
        gradients = tape.gradient(loss, [variable.value for variable in variables] + watched)
        if deferred:
            deferred.update(self.entry.ids, self.entry.rows, gradients.pop())
        model.optimizer.apply(gradients, variables)
        logs = model.compute_metrics(inputs, learner.targets(y), outputs, weights) if self.reports else {}
        return learner.predictions(outputs), losses, _scalars(logs)

    def _own_step(self, x: Any, y: Any) -> Any:
        data = keras.utils.pack_x_y_sample_weight(
            self.entry.inputs(x), self.learner.targets(y), self.learner.row_weights(y)
        )
        return tf.zeros([0, self.learner.info.outputs]), tf.zeros([0]), _scalars(self.model.train_step(data))

    def _evaluate(self, x: Any, y: Any) -> Any:
        learner = self.learner
        inputs = self.entry.inputs(x if isinstance(x, Cells) else learner.inputs(x))
        outputs, logs = self.model(inputs, training=False), {}
        if learner.own_loss:
            logs = self.model.test_step((inputs, learner.targets(y)))
        elif learner.own_metrics:
            logs = self.model.compute_metrics(inputs, learner.targets(y), outputs)
        return learner.predictions(outputs), learner.row_losses(y, outputs), _scalars(logs)


def _traced(function: Any, *specs: Any) -> Any:
    # TensorFlow registers each custom gradient for good, which would keep the graph and its weights alive.
    registry = gradient_registry._registry
    before = set(registry)
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    for name in registry.keys() - before:
        if name.startswith("CustomGradient"):
            del registry[name]
    return traced


def _scalars(logs: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in logs.items():
        flat |= value if isinstance(value, dict) else {name: value}
    tensors = {name: tf.cast(value, tf.float32) for name, value in flat.items()}
    return {name: value for name, value in tensors.items() if value.shape.rank == 0}
