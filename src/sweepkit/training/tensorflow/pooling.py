"""Max-pooling before a convolution's bias and ReLU, which then have a quarter of the values to work on."""

from collections import Counter
from typing import Any

import keras
import tensorflow as tf


def pool_first(model: keras.Model) -> None:
    """A bias and ReLU keep the order of values, so the result is the same wherever the pool alone reads them."""
    graph = getattr(model, "_functional", model)
    if not isinstance(graph, keras.Function):
        return
    nodes = [node for level in graph._nodes_by_depth.values() for node in level]
    layers = [node.operation for node in nodes if isinstance(node.operation, keras.Layer)]
    uses = Counter(id(inner) for layer in layers for inner in layer._flatten_layers())
    reads = Counter(map(id, (*graph.outputs, *(x for node in nodes for x in node.input_tensors))))
    for node in nodes:
        if _is_stock(pool := node.operation, keras.layers.MaxPooling2D):
            [x] = node.input_tensors
            convolution = x._keras_history.operation
            if _can_wait(convolution) and reads[id(x)] == uses[id(pool)] == uses[id(convolution)] == 1:
                _swap(convolution, pool)


def _is_stock(layer: Any, kind: type) -> bool:
    return type(layer) is kind and layer.data_format == "channels_last"  # type: ignore[attr-defined]


def _can_wait(layer: Any) -> bool:
    if not _is_stock(layer, keras.layers.Conv2D) or layer.groups > 1 or layer.activity_regularizer:
        return False
    return bool(layer.use_bias and layer.activation is keras.activations.relu)


def _swap(convolution: keras.Layer, pool: keras.Layer) -> None:
    pooled = pool.call

    def finish(inputs: Any) -> Any:
        return tf.nn.relu(tf.nn.bias_add(pooled(inputs), tf.cast(convolution.bias.value, inputs.dtype)))

    convolution.call = lambda inputs: convolution.convolution_op(inputs, convolution.kernel)
    pool.call = finish
