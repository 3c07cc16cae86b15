"""LSTM and GRU layers on a CPU, with rows packed end to end into lanes so that padding costs nothing.

Between two rows of a lane stands one separator step, whose input shuts the gates and so zeroes the state.
"""

import heapq
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sweepkit.data.prepared import Array

SHUT = -1e4
SEPARATOR = -1


def fuse(layer: keras.Layer) -> None:
    """Replace the `call` of a stock LSTM or GRU whose options allow it. Its weights stay its own."""
    if not _is_standard(layer):
        return
    stock, kernel = layer.call, _lstm if type(layer) is keras.layers.LSTM else _gru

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


def _lstm(x: Any, separators: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
    """One more input, set on separators alone, shuts the input and forget gates."""
    units = recurrent.shape[0]
    shut = tf.constant([[SHUT] * 2 * units + [0.0] * 2 * units])
    start, no_peephole = tf.zeros([tf.shape(x)[1], units]), tf.zeros([units])
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(x, tf.int64)[0],
        x=tf.concat([x, separators], -1),
        cs_prev=start,
        h_prev=start,
        w=_reordered(tf.concat([kernel, shut, recurrent], 0)),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=_reordered(bias),
        forget_bias=0.0,
        cell_clip=-1.0,
    ).h


def _reordered(weights: Any) -> Any:
    """`BlockLSTMV2` takes Keras's order of gates, but TensorFlow differentiates it in this one."""
    input_gate, forget, cell, output = tf.split(weights, 4, axis=-1)
    return tf.concat([input_gate, cell, forget, output], -1)


def _gru(x: Any, separators: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
    """The input products are taken outside the loop, with the biases and the shutting as two more inputs."""
    units, real = recurrent.shape[0], 1 - separators
    x = tf.concat([x * real, real, separators], -1)
    gate_bias, shut = bias[:1, : 2 * units] + bias[1:, : 2 * units], tf.fill([1, 2 * units], SHUT)
    gates = tf.tensordot(x, tf.concat([kernel[:, : 2 * units], gate_bias, shut], 0), 1)
    fresh = tf.tensordot(
        x, tf.concat([kernel[:, 2 * units :], bias[:1, 2 * units :], tf.zeros([1, units])], 0), 1
    )
    return _gru_steps(
        gates, fresh, recurrent[:, : 2 * units], recurrent[:, 2 * units :], bias[1, 2 * units :]
    )


@tf.custom_gradient  # type: ignore[untyped-decorator]
def _gru_steps(gates: Any, fresh: Any, to_gates: Any, to_fresh: Any, bias: Any) -> Any:
    """Written out both ways, since differentiating a loop stores and replays every op of it."""
    units = to_fresh.shape[0]
    start = tf.zeros([tf.shape(fresh)[1], units])

    def forward(t: Any, h: Any) -> tuple[Any, ...]:
        z, r = tf.split(tf.sigmoid(tf.gather(gates, t) + h @ to_gates), 2, axis=1)
        recalled = r * tf.nn.bias_add(h @ to_fresh, bias)
        n = tf.tanh(tf.gather(fresh, t) + recalled)
        return n + z * (h - n), z, r, recalled, n, h

    states, *kept = _scan(forward, start, tf.shape(fresh)[0], [units] * 6)

    def gradient(from_above: Any) -> tuple[Any, ...]:
        last, back_gates, back_fresh = tf.shape(fresh)[0] - 1, tf.transpose(to_gates), tf.transpose(to_fresh)

        def backward(step: Any, carried: Any) -> tuple[Any, ...]:
            z, r, recalled, n, before = (tf.gather(values, last - step) for values in kept)
            d_h = carried + tf.gather(from_above, last - step)
            d_kept = d_h * z
            d_fresh = tf.raw_ops.TanhGrad(y=n, dy=d_h - d_kept)
            d_product = d_fresh * r
            d_gates = tf.concat([(d_kept - d_kept * z) * (before - n), (d_fresh - d_product) * recalled], 1)
            return d_kept + d_gates @ back_gates + d_product @ back_fresh, d_gates, d_fresh, d_product

        _, *found = _scan(backward, start, last + 1, [units, 2 * units, units, units], backwards=True)
        d_gates, d_fresh, d_product = found
        before, flat = tf.reshape(kept[-1], [-1, units]), tf.reshape(d_product, [-1, units])
        d_to_gates = tf.matmul(before, tf.reshape(d_gates, [-1, 2 * units]), transpose_a=True)
        return d_gates, d_fresh, d_to_gates, tf.matmul(before, flat, transpose_a=True), tf.reduce_sum(flat, 0)

    return states, gradient


def _scan(step: Any, start: Any, count: Any, widths: list[int], backwards: bool = False) -> list[Any]:
    """Stack what `step` returns, the first of which it gets back. Stacks that nothing reads are pruned."""

    def body(t: Any, state: Any, arrays: list[Any]) -> tuple[Any, Any, list[Any]]:
        found, place = step(t, state), count - 1 - t if backwards else t
        return t + 1, found[0], [array.write(place, one) for array, one in zip(arrays, found, strict=True)]

    arrays = [tf.TensorArray(tf.float32, count, element_shape=[None, width]) for width in widths]
    _, _, arrays = tf.while_loop(lambda t, *_: t < count, body, (0, start, arrays), parallel_iterations=1)
    return [array.stack() for array in arrays]
