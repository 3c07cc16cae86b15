"""How a batch enters the model: word ids and sparse bags touch only their own rows of the first layer."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from sweepkit.data.prepared import Array, Bag, Inputs
from sweepkit.training.learner import Learner
from sweepkit.training.tensorflow.adam import DeferredRows

FEW_ROWS = 0.2
"""Deferring a row costs several times its plain update, so it pays when a batch reads under this share."""


class Cells(NamedTuple):
    """A bag as tensors: where each row starts, and each cell's row, column and value."""

    offsets: Any
    rows: Any
    columns: Any
    values: Any

    @classmethod
    def of(cls, bag: Bag) -> "Cells":
        return cls(bag.offsets, np.repeat(np.arange(len(bag)), np.diff(bag.offsets)), bag.columns, bag.values)

    def between(self, start: Any, stop: Any) -> "Cells":
        cells = slice(self.offsets[start], self.offsets[stop])
        rows = self.rows[cells] - tf.cast(start, tf.int64)
        return Cells(self.offsets[start : stop + 1], rows, self.columns[cells], self.values[cells])

    def matrix(self, columns: Any, width: Any) -> Any:
        shape = tf.cast([tf.size(self.offsets) - 1, width], tf.int64)
        return tf.SparseTensor(tf.stack([self.rows, tf.cast(columns, tf.int64)], 1), self.values, shape)


def table_layer(learner: Learner) -> keras.Layer | None:
    """The stock Dense or Embedding layer that alone reads a bag or word ids, and has its weights to itself."""
    model = getattr(learner.model, "_functional", learner.model)
    kind = {"bag": keras.layers.Dense, "tokens": keras.layers.Embedding}.get(learner.info.kind)
    if not kind or learner.own_steps or not isinstance(model, keras.Function):
        return None
    nodes = [node for level in model._nodes_by_depth.values() for node in level]
    readers = [node.operation for node in nodes if any(x is model.inputs[0] for x in node.input_tensors)]
    if kind is keras.layers.Embedding:
        # Masks read the ids too, and still can.
        readers = [reader for reader in readers if isinstance(reader, kind)]
    if len(readers) != 1 or type(readers[0]) is not kind or readers[0].lora_enabled:
        return None
    table = readers[0].weights[0]
    holders = [node for node in nodes if any(w is table for w in getattr(node.operation, "weights", []))]
    return readers[0] if len(holders) == 1 else None


def is_binary(learner: Learner) -> bool:
    """A bag of ones needs only sums, which are several times faster than sparse products."""
    return learner.settings.data is not None and learner.settings.data.weighting in (None, "binary")


def reads_few_rows(x: Inputs, batch_size: int, table_rows: int) -> bool:
    batch = x[np.arange(min(batch_size, len(x)))]
    ids: Array = batch.columns if isinstance(batch, Bag) else batch
    return len(np.unique(ids)) < FEW_ROWS * table_rows


class Entry:
    """While a step is traced, stands in for the first layer's `call`."""

    def __init__(self, learner: Learner, layer: keras.Layer | None, deferred: DeferredRows | None) -> None:
        self.learner, self.layer, self.deferred = learner, layer, deferred

    def inputs(self, x: Any, training: bool = False) -> Any:
        """What to call the model on. In training, `rows` and `ids` then say what was read of a deferred table."""
        layer, width = self.layer, self.learner.info.input_shape[0]
        if layer is None:
            return tf.sparse.to_dense(x.matrix(x.columns, width)) if isinstance(x, Cells) else x
        ids, table = x.columns if isinstance(x, Cells) else x, layer.weights[0].value
        if training and self.deferred:
            self.ids, places = tf.unique(tf.reshape(ids, [-1]))
            self.rows = self.deferred.read(self.ids)
            ids, table = tf.reshape(places, tf.shape(ids)), self.rows[0]
        if not isinstance(x, Cells):
            ids = tf.ensure_shape(ids, x.shape)
            layer.call = lambda inputs: tf.cast(tf.gather(table, ids), layer.compute_dtype)
            return x
        layer.call = lambda inputs, training=None: self._multiplied(x, ids, table)
        # Nothing reads these zeros, so they are never made.
        return tf.zeros([tf.size(x.offsets) - 1, width])

    def _multiplied(self, bag: Cells, ids: Any, table: Any) -> Any:
        layer = self.layer
        assert layer is not None
        if is_binary(self.learner):
            x = tf.sparse.segment_sum(table, ids, bag.rows, num_segments=tf.size(bag.offsets) - 1)
        else:
            x = tf.sparse.sparse_dense_matmul(bag.matrix(ids, tf.shape(table)[0]), table)
        x = tf.cast(tf.ensure_shape(x, [None, layer.units]), layer.compute_dtype)
        return layer.activation(tf.nn.bias_add(x, layer.bias.value) if layer.use_bias else x)
