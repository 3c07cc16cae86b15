"""Makes one model of a family stand for a whole stack, and gives its layers forms that suit a card.

Each replacement computes what the stock layer does, from the same variables.
"""

import itertools
import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import keras
import numpy as np
from keras.src.backend.jax.random import jax_draw_seed

from sweepkit.data.prepared import Array
from sweepkit.training.jax import recurrent


def knobs(models: list[keras.Model]) -> dict[str, Array]:
    """What may differ between members, besides variables: each one's dropout rates and L2 weights.

    Those that are 0 for all are left out, and cost nothing.
    """
    found = [_knobs(model) for model in models]
    stacked = {name: np.array([one[name] for one in found], np.float32) for name in found[0]}
    return {name: values for name, values in stacked.items() if values.any()}


def _knobs(model: keras.Model) -> dict[str, float]:
    layers, weights = enumerate(model.layers), enumerate(model.trainable_weights)
    rates = {f"dropout/{i}": layer.rate for i, layer in layers if isinstance(layer, keras.layers.Dropout)}
    return rates | {f"l2/{i}": getattr(weight.regularizer, "l2", 0) for i, weight in weights}


def turn(model: keras.Model, values: dict[str, Any]) -> None:
    """Call while tracing: stock layers branch on these numbers in Python, so cannot take traced ones."""
    for name, value in values.items():
        kind, place = name.split("/")
        if kind == "dropout":
            layer = model.layers[int(place)]
            layer.call = partial(_dropout, layer, value)
        else:
            model.trainable_weights[int(place)].regularizer = partial(_penalty, value)


def adapt(model: keras.Model, stacked: bool) -> None:
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.LSTM | keras.layers.GRU):
            layer.use_cudnn = False
            layer.inner_loop = partial(recurrent.inner_loop, layer)
        elif isinstance(layer, keras.layers.MaxPooling1D | keras.layers.MaxPooling2D):
            layer.call = _pool
        elif stacked and isinstance(layer, keras.layers.Conv1D | keras.layers.Conv2D):
            layer.convolution_op = partial(_convolution, layer.padding)


def _dropout(layer: keras.Layer, rate: Any, inputs: Any, training: bool = False) -> Any:
    if not training:
        return inputs
    kept = jax.random.bernoulli(jax_draw_seed(layer.seed_generator), 1 - rate, inputs.shape)
    return jnp.where(kept, inputs / (1 - rate).astype(inputs.dtype), 0)


def _penalty(weight: Any, kernel: Any) -> Any:
    return weight * jnp.sum(jnp.square(jnp.asarray(kernel)))


def _pool(x: Any) -> Any:
    """The largest of each 2 or 2x2, as comparisons whose gradient fuses; the first of equals wins."""
    for axis in reversed(range(1, x.ndim - 1)):
        half = x.shape[axis] // 2
        even = jax.lax.slice_in_dim(x, 0, 2 * half, axis=axis)
        pairs = even.reshape(*x.shape[:axis], half, 2, *x.shape[axis + 1 :])
        first, second = jnp.unstack(pairs, axis=axis + 1)
        x = jnp.where(second > first, second, first)
    return x


def _convolution(padding: str, x: Any, kernel: Any) -> Any:
    """As a product of patches, which `vmap` turns into one batched product and not a grouped convolution."""
    *window, _, filters = kernel.shape
    if padding == "same":
        x = jnp.pad(x, [(0, 0), *(((side - 1) // 2, side // 2) for side in window), (0, 0)])
    sizes = [size - side + 1 for size, side in zip(x.shape[1:-1], window, strict=True)]
    shifted = [
        x[:, *(slice(start, start + size) for start, size in zip(corner, sizes, strict=True))]
        for corner in itertools.product(*map(range, window))
    ]
    return jnp.concatenate(shifted, -1) @ jnp.asarray(kernel).reshape(math.prod(kernel.shape[:-1]), filters)
