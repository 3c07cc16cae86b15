"""The tuned TensorFlow engine: a stack of one, in a traced graph that later trials of its shape use again."""

import gc
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sweepkit.data.prepared import Array, Bag, Inputs
from sweepkit.models.build import outline
from sweepkit.training import inference
from sweepkit.training.engine import Batches, Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner
from sweepkit.training.tensorflow import reuse
from sweepkit.training.tensorflow.devices import on_gpu
from sweepkit.training.tensorflow.entry import Cells, is_binary, reads_few_rows
from sweepkit.training.tensorflow.graph import Graph

KEPT_GRAPHS = 24
KEPT_PARAMETERS = 2**23
EVALUATION_VALUES = 2**22
"""The size of the largest activation in an evaluation batch; on a CPU, larger ones fall out of the cache."""
ROW_STEPS = "rows/steps"


@dataclass(frozen=True)
class _Kept:
    graph: Graph
    optimizer_start: list[Any]
    parameters: int


_kept: dict[tuple[object, ...], _Kept] = {}
"""Least recently used first."""
_resident: dict[str, tuple[Any, Any]] = {}


class TracedEngine:
    def __init__(self, learner: Learner) -> None:
        self.graph = _graph(learner)
        self.model = self.graph.model
        self.evaluation_rows = _evaluation_rows(learner)

    def train(self, batches: Batches) -> list[Outputs]:
        if not self.graph.learner.precompiled:
            self.model.optimizer.learning_rate.assign(batches.rates[0])
        transforms = np.zeros((0, 8), np.float32) if batches.transforms is None else batches.transforms[0]
        arguments = (*_placed(batches.examples, batches.rows[0]), np.int32(batches.size), transforms)
        predictions, losses, logs = self.graph.train(*_tensors(arguments))
        if self.graph.learner.own_steps:
            return [Outputs(logs=_floats(logs))]
        return [Outputs(predictions.numpy(), losses.numpy(), _floats(logs))]

    def evaluate(self, examples: Examples, tick: Callable[[], None]) -> list[Outputs]:
        self.graph.settle()
        self._reset_metrics()
        found = []
        for piece in examples.pieces(self.evaluation_rows):
            found.append(self.graph.evaluate(*_tensors((_stored(piece.x), piece.y))))
            tick()
        self._reset_metrics()
        predictions, losses, logs = zip(*found, strict=True)
        return [Outputs(np.concatenate(predictions), np.concatenate(losses), _floats(logs[-1]))]

    def weights(self, member: int) -> list[Array]:
        return [weight.value.numpy() for weight in self.model.weights]

    def state(self, member: int) -> dict[str, Array]:
        state = {name: variable.value.numpy() for name, variable in self.graph.learner.variables().items()}
        if self.graph.deferred:
            state[ROW_STEPS] = self.graph.deferred.steps.numpy()
        return {name: np.asarray(value) for name, value in state.items()}

    def load(self, member: int, state: dict[str, Array]) -> None:
        for name, variable in self.graph.learner.variables().items():
            variable.assign(state[name])
        if deferred := self.graph.deferred:
            # A checkpoint from a GPU has deferred nothing.
            now = np.full(deferred.steps.shape, self.model.optimizer.iterations.numpy())
            deferred.steps.assign(state.get(ROW_STEPS, now))

    def drop(self, member: int) -> None:
        """Nothing is left to train."""

    def _reset_metrics(self) -> None:
        if self.graph.reports:
            self.model.reset_metrics()


def _graph(learner: Learner) -> Graph:
    """A graph that holds this learner's starting values."""
    assert learner.examples is not None
    info, x = learner.info, learner.examples.x
    table_rows = info.input_shape[0] if info.kind == "bag" else info.vocab_size
    options = {
        "few_rows": bool(table_rows) and reads_few_rows(x, learner.settings.train.batch_size, table_rows),
        "augmented": learner.augment is not None,
        "gpu": on_gpu(),
    }
    spec = keras.tree.map_structure(_spec, _stored(x[np.arange(1)]))
    structure = reuse.structure(learner)
    if structure is None:
        # The user's code may draw from TensorFlow's own generators.
        tf.random.set_seed(learner.settings.seed % 2**31)
        gc.collect()
        return Graph(learner, spec, dials=False, **options)
    key = (structure, spec, is_binary(learner), *options.values())
    if kept := _kept.pop(key, None):
        _restart(kept, learner)
    else:
        graph = Graph(learner, spec, dials=True, **options)
        start = [_compact(variable.value.numpy()) for variable in graph.model.optimizer.variables]
        kept = _Kept(graph, start, learner.parameters)
    while _kept and (
        len(_kept) >= KEPT_GRAPHS or sum(one.parameters for one in (kept, *_kept.values())) > KEPT_PARAMETERS
    ):
        del _kept[next(iter(_kept))]
        # Python cannot see how much native memory hangs on a graph's cycles.
        gc.collect()
    _kept[key] = kept
    return kept.graph


def _compact(values: Array) -> Array:
    """An optimizer's slots start at one value each, which is all that need be kept."""
    return np.array(np.ravel(values)[0]) if np.size(values) and np.ptp(values) == 0 else values


def _restart(kept: _Kept, learner: Learner) -> None:
    graph, model = kept.graph, kept.graph.model
    for variable, fresh in zip(model.variables, learner.model.variables, strict=True):
        variable.value.assign(fresh.value.numpy())
    for variable, start in zip(model.optimizer.variables, kept.optimizer_start, strict=True):
        variable.value.assign(np.broadcast_to(start, variable.shape))
    for dial, value in zip(graph.dials, reuse.dial_values(learner.model), strict=True):
        dial.assign(value)
    if learner.precompiled and isinstance(model.optimizer._learning_rate, keras.Variable):
        model.optimizer.learning_rate = learner.model.optimizer.learning_rate.numpy()
    if graph.deferred:
        graph.deferred.steps.assign(tf.zeros_like(graph.deferred.steps))


def _evaluation_rows(learner: Learner) -> int:
    shapes = [layer["shape"] for layer in outline(learner.model)]
    if on_gpu() or not shapes or not all(shapes):
        return inference.batch_rows(learner.info)
    sparse = learner.info.kind == "bag"
    sizes = [math.prod(side or 1 for side in shape) for shape in shapes]
    return int(np.clip(EVALUATION_VALUES // max(sizes), 512 if sparse else 8, 4096))


def _placed(examples: Examples, rows: Array) -> tuple[Any, Any, Array]:
    """Inputs, targets and which of them to train on. On a CPU the mapped file is the one copy of the data."""
    if examples.key is None or isinstance(examples.x, Bag) or not on_gpu():
        chunk = examples.take(rows)
        return _stored(chunk.x), chunk.y, np.arange(len(rows), dtype=np.int32)
    if examples.key not in _resident:
        _resident.clear()
        _resident[examples.key] = tf.identity(examples.x), tf.identity(examples.y)
    return *_resident[examples.key], rows


def _stored(x: Inputs) -> Any:
    return Cells.of(x) if isinstance(x, Bag) else x


def _spec(array: Array) -> Any:
    return tf.TensorSpec([None, *array.shape[1:]], array.dtype)


def _tensors(arguments: tuple[Any, ...]) -> Any:
    return tf.nest.map_structure(tf.convert_to_tensor, arguments)


def _floats(logs: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in logs.items()}
