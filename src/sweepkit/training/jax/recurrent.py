"""LSTM and GRU with only the recurrence itself in the loop over time.

A card spends a recurrent step on launching kernels, so the products with the inputs, and those that give the
weights' gradients, are taken once for the whole sequence.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import keras

from sweepkit.training.jax.devices import on_gpu

UNROLL = 4

States = tuple[Any, ...]
Cell = Callable[[States, States, States], States]
"""From each gate's share of the input and of the last output, and the states, to the new states."""


def lstm(given: States, fed_back: States, states: States) -> States:
    admit, retain, candidate, emit = (a + b for a, b in zip(given, fed_back, strict=True))
    memory = jax.nn.sigmoid(retain) * states[1] + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
    return jax.nn.sigmoid(emit) * jnp.tanh(memory), memory


def gru(given: States, fed_back: States, states: States) -> States:
    update, reset = (jax.nn.sigmoid(given[gate] + fed_back[gate]) for gate in range(2))
    return (update * states[0] + (1 - update) * jnp.tanh(given[2] + reset * fed_back[2]),)


def inner_loop(
    layer: keras.Layer, sequences: Any, initial_state: list[Any], mask: Any, training: bool = False
) -> tuple[Any, Any, list[Any]]:
    """Stands in for the method of a family's layer, whose states start at zero and are not handed on."""
    variables = layer.cell.kernel, layer.cell.recurrent_kernel, layer.cell.bias
    kernel, feedback, bias = (jnp.asarray(variable.value, sequences.dtype) for variable in variables)
    cell, biases = (lstm, (bias, jnp.zeros_like(bias))) if len(initial_state) == 2 else (gru, tuple(bias))
    steps = sequences.swapaxes(0, 1)
    real = jnp.ones(steps.shape[:2], bool) if mask is None else mask.T
    if layer.go_backwards:
        steps, real = steps[::-1], real[::-1]
    outputs = _recur(
        cell, len(initial_state), steps @ kernel + biases[0], real[..., None], feedback, biases[1]
    )
    shown = jnp.where(real[..., None], outputs, 0) if layer.zero_output_for_mask else outputs
    return shown[-1], shown.swapaxes(0, 1), []


def _unroll() -> int:
    return UNROLL if on_gpu() else 1


def _step(cell: Cell, real: Any, given: Any, fed_back: Any, states: States) -> States:
    gates = given.shape[-1] // states[0].shape[-1]
    new = cell(tuple(jnp.split(given, gates, -1)), tuple(jnp.split(fed_back, gates, -1)), states)
    return tuple(jnp.where(real, after, before) for after, before in zip(new, states, strict=True))


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _recur(cell: Cell, count: int, given: Any, real: Any, feedback: Any, bias: Any) -> Any:
    return _forward(cell, count, given, real, feedback, bias)[0]


def _forward(cell: Cell, count: int, given: Any, real: Any, feedback: Any, bias: Any) -> tuple[Any, Any]:
    def step(states: States, now: Any) -> tuple[States, States]:
        states = _step(cell, now[1], now[0], states[0] @ feedback + bias, states)
        return states, states

    start = (jnp.zeros((given.shape[1], len(feedback)), given.dtype),) * count
    history = jax.lax.scan(step, start, (given, real), unroll=_unroll())[1]
    return history[0], (given, real, feedback, bias, history)


def _backward(cell: Cell, count: int, saved: Any, wanted: Any) -> tuple[Any, ...]:
    given, real, feedback, bias, history = saved
    before = tuple(jnp.concatenate([jnp.zeros_like(state[:1]), state[:-1]]) for state in history)
    inputs = given, before[0] @ feedback + bias, before

    def step(later: States, now: Any) -> tuple[States, States]:
        real, wanted, inputs = now
        changes = (later[0] + wanted, *later[1:])
        _, of_fed_back, of_states = jax.vjp(partial(_step, cell, real), *inputs)[1](changes)
        return (of_states[0] + of_fed_back @ feedback.T, *of_states[1:]), changes

    end = tuple(jnp.zeros_like(state[0]) for state in history)
    _, changes = jax.lax.scan(step, end, (real, wanted, inputs), reverse=True, unroll=_unroll())
    of_given, of_fed_back, _ = jax.vjp(partial(_step, cell, real), *inputs)[1](changes)
    return of_given, None, jnp.einsum("tbh,tbg->hg", before[0], of_fed_back), of_fed_back.sum((0, 1))


_recur.defvjp(_forward, _backward)
