"""LSTM and GRU over packed lanes, from (steps, lanes, inputs) to every step's output."""

from typing import Any

import tensorflow as tf

SHUT = -1e4
FEW_WEIGHTS = 2**14
"""Below this, a loop of small ops costs more than TensorFlow's own gradient of an LSTM."""


def lstm(x: Any, separators: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
    """One more input, set on separators alone, shuts the input and forget gates."""
    units = recurrent.shape[0]
    shut = tf.constant([[SHUT] * 2 * units + [0.0] * 2 * units])
    weights = _reordered(tf.concat([kernel, shut, recurrent], 0))
    arguments = tf.concat([x, separators], -1), weights, _reordered(bias)
    return _block(*arguments).h if weights.shape.num_elements() < FEW_WEIGHTS else _lstm_steps(*arguments)


def _block(x: Any, weights: Any, bias: Any) -> Any:
    units = bias.shape[0] // 4
    start, no_peephole = tf.zeros([tf.shape(x)[1], units]), tf.zeros([units])
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(x, tf.int64)[0],
        x=x,
        cs_prev=start,
        h_prev=start,
        w=weights,
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=bias,
        forget_bias=0.0,
        cell_clip=-1.0,
    )


@tf.custom_gradient  # type: ignore[untyped-decorator]
def _lstm_steps(x: Any, weights: Any, bias: Any) -> Any:
    """TensorFlow's own gradient passes over all the weights thrice a step. Here only the recurrence is in the loop."""
    found, inputs, units = _block(x, weights, bias), x.shape[-1], bias.shape[0] // 4

    def gradient(from_above: Any) -> tuple[Any, ...]:
        sigmoid, tanh = tf.raw_ops.SigmoidGrad, tf.raw_ops.TanhGrad
        admit, candidate = sigmoid(y=found.i, dy=found.ci), tanh(y=found.ci, dy=found.i)
        retain, emit = sigmoid(y=found.f, dy=_before(found.cs)), sigmoid(y=found.o, dy=found.co)
        slopes = tf.concat([admit, candidate, retain, emit], -1)
        to_memory, back = tanh(y=found.co, dy=found.o), tf.transpose(weights[inputs:])

        def backward(t: Any, carried: Any) -> Any:
            d_h = carried[0] + tf.gather(from_above, t)
            d_memory = carried[1] + d_h * tf.gather(to_memory, t)
            d_gates = tf.concat([d_memory] * 3 + [d_h], 1) * tf.gather(slopes, t)
            return (d_gates @ back, d_memory * tf.gather(found.f, t)), [d_gates]

        end = tf.zeros([tf.shape(x)[1], units])
        [d_gates] = _scan(backward, (end, end), tf.shape(x)[0], [4 * units], backwards=True)
        d_gates = tf.reshape(d_gates, [-1, 4 * units])
        read = tf.reshape(tf.concat([x, _before(found.h)], -1), [-1, inputs + units])
        d_x = tf.reshape(tf.matmul(d_gates, weights[:inputs], transpose_b=True), tf.shape(x))
        return d_x, tf.matmul(read, d_gates, transpose_a=True), tf.reduce_sum(d_gates, 0)

    return found.h, gradient


def _before(states: Any) -> Any:
    return tf.pad(states[:-1], [[1, 0], [0, 0], [0, 0]])


def _reordered(weights: Any) -> Any:
    """`BlockLSTMV2` takes Keras's order of gates, but TensorFlow differentiates it in this one."""
    input_gate, forget, cell, output = tf.split(weights, 4, axis=-1)
    return tf.concat([input_gate, cell, forget, output], -1)


def gru(x: Any, separators: Any, kernel: Any, recurrent: Any, bias: Any) -> Any:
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
        new = n + z * (h - n)
        return new, [new, z, r, recalled, n, h]

    states, *kept = _scan(forward, start, tf.shape(fresh)[0], [units] * 6)

    def gradient(from_above: Any) -> tuple[Any, ...]:
        back_gates, back_fresh = tf.transpose(to_gates), tf.transpose(to_fresh)

        def backward(t: Any, carried: Any) -> tuple[Any, ...]:
            z, r, recalled, n, before = (tf.gather(values, t) for values in kept)
            d_h = carried + tf.gather(from_above, t)
            d_kept = d_h * z
            d_fresh = tf.raw_ops.TanhGrad(y=n, dy=d_h - d_kept)
            d_product = d_fresh * r
            d_gates = tf.concat([(d_kept - d_kept * z) * (before - n), (d_fresh - d_product) * recalled], 1)
            return d_kept + d_gates @ back_gates + d_product @ back_fresh, [d_gates, d_fresh, d_product]

        widths = [2 * units, units, units]
        d_gates, d_fresh, d_product = _scan(backward, start, tf.shape(fresh)[0], widths, backwards=True)
        before, flat = tf.reshape(kept[-1], [-1, units]), tf.reshape(d_product, [-1, units])
        d_to_gates = tf.matmul(before, tf.reshape(d_gates, [-1, 2 * units]), transpose_a=True)
        return d_gates, d_fresh, d_to_gates, tf.matmul(before, flat, transpose_a=True), tf.reduce_sum(flat, 0)

    return states, gradient


def _scan(step: Any, start: Any, count: Any, widths: list[int], backwards: bool = False) -> list[Any]:
    """`step` gives its next state, and values to stack. Stacks that nothing reads are pruned."""

    def body(t: Any, state: Any, arrays: list[Any]) -> tuple[Any, Any, list[Any]]:
        place = count - 1 - t if backwards else t
        state, found = step(place, state)
        return t + 1, state, [array.write(place, one) for array, one in zip(arrays, found, strict=True)]

    arrays = [tf.TensorArray(tf.float32, count, element_shape=[None, width]) for width in widths]
    _, _, arrays = tf.while_loop(lambda t, *_: t < count, body, (0, start, arrays), parallel_iterations=1)
    return [array.stack() for array in arrays]
