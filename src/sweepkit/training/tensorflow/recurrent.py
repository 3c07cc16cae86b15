"""LSTM and GRU layers on a CPU, with rows packed end to end into lanes so that padding costs nothing.

Between two rows of a lane stands one separator step, whose input shuts the gates and so zeroes the state.
"""

import heapq
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sweepkit.data.prepared import Array
from sweepkit.training.tensorflow import kernels

SEPARATOR = -1


def fuse(layer: keras.Layer) -> None:
    """Replace the `call` of a stock LSTM or GRU whose options allow it. Its weights stay its own."""
    if not _is_standard(layer):
        return
    stock, kernel = layer.call, kernels.lstm if type(layer) is keras.layers.LSTM else kernels.gru

    def call(sequences: Any, initial_state: Any = None, mask: Any = None, training: bool = False) -> Any:
        if initial_state is not None:
            return stock(sequences, initial_state=initial_state, mask=mask, training=training)
        if training and layer.cell.dropout:
            sequences *= layer.cell.get_dropout_mask(sequences[:, 0])[:, None]
            layer.cell.reset_dropout_mask()
        shape = tf.shape(sequences)[:2]
        ids = tf.reshape(tf.range(tf.reduce_prod(shape)), shape)
        mask = tf.ones_like(ids, tf.bool) if mask is None else keras.tree.flatten(mask)[0]
        if layer.go_backwards:
            ids, mask = ids[:, ::-1], mask[:, ::-1]
        arguments = [ids, mask, layer.zero_output_for_mask, layer.return_sequences]
        lanes, places = tf.numpy_function(pack, arguments, [tf.int32, tf.int32], stateful=False)
        lanes.set_shape([None, None])
        places.set_shape([None, sequences.shape[1]] if layer.return_sequences else [None])
        weights = [tf.cast(w.value, tf.float32) for w in layer.cell.weights]
        x = _gather(tf.reshape(sequences, [-1, sequences.shape[-1]]), tf.maximum(lanes, 0))
        states = kernel(tf.cast(x, tf.float32), tf.cast(lanes == SEPARATOR, tf.float32)[..., None], *weights)
        return tf.cast(_gather(tf.reshape(states, [-1, layer.cell.units]), places), layer.compute_dtype)

    layer.call = call


def _is_standard(layer: keras.Layer) -> bool:
    if type(layer) not in (keras.layers.LSTM, keras.layers.GRU) or layer.stateful or layer.return_state:
        return False
    cell = layer.cell
    activations = (cell.activation, cell.recurrent_activation)
    usual = activations == (keras.activations.tanh, keras.activations.sigmoid) and cell.use_bias
    usual = usual and cell.implementation == 2
    return bool(usual and not cell.recurrent_dropout and getattr(cell, "reset_after", True))


def pack(ids: Array, mask: Array, zero_masked: bool, every_step: bool) -> tuple[Array, Array]:
    """The (steps, lanes) ids to read, and where each output lies in the flattened states.

    Each row starts with a separator. That gives the zero output of the steps before its first real one.
    """
    counts = np.cumsum(mask, axis=1)
    lengths = counts[:, -1] + 1
    width = int(-(-lengths.sum() // lengths.max()))
    loads = [(0, lane) for lane in range(width)]
    starts = np.empty(len(ids), np.int64)
    for row in np.argsort(-lengths, kind="stable").tolist():
        load, lane = loads[0]
        starts[row] = load * width + lane
        heapq.heapreplace(loads, (load + int(lengths[row]), lane))
    places = starts[:, None] + (counts * mask if zero_masked else counts) * width
    lanes = np.full((max(loads)[0], width), SEPARATOR, np.int32)
    lanes.reshape(-1)[places[mask]] = ids[mask]
    return lanes, (places if every_step else places[:, -1]).astype(np.int32)


@tf.custom_gradient  # type: ignore[untyped-decorator]
def _gather(table: Any, ids: Any) -> Any:
    """Gives a dense gradient in one pass, which `tf.gather` leaves to each op before it."""
    return tf.gather(table, ids), lambda grad: (
        tf.math.unsorted_segment_sum(grad, ids, tf.shape(table)[0]),
        None,
    )
