"""What lets one traced graph serve many trials: a name for its structure, and variables for what may differ."""

import json
from typing import Any

import keras
import tensorflow as tf
from keras.src.backend.tensorflow.random import _cast_seed, _get_concrete_noise_shape

from sweepkit.training.learner import Learner


def structure(learner: Learner) -> str | None:
    """Equal for learners that trace to the same graph. None with the user's code in it, which may do anything."""
    model, train, info = learner.model, learner.settings.train, learner.info
    layers = model._flatten_layers()
    if not all(_is_all_config(layer) for layer in layers):
        return None
    config = [model.get_config(), model.get_compile_config() if learner.precompiled else train.optimizer]
    weights = None if learner.class_weights is None else learner.class_weights.tolist()
    task = [info.kind, info.task, info.input_shape, train.loss, learner.loss_weight, weights]
    penalties = _penalties(model)
    dials = [[_is_dial(layer) for layer in layers], [penalties.index(penalty) for penalty in penalties]]
    try:
        return json.dumps([_without_dials(config), dials, task])
    except TypeError:
        return None


def _is_all_config(layer: keras.Layer) -> bool:
    """A layer that adapts to data traces what it learned as constants."""
    stock = _is_stock(type(layer).__module__)
    return stock and type(layer) is not keras.layers.Lambda and not hasattr(layer, "adapt")


def _is_stock(module: str) -> bool:
    return module.partition(".")[0] == "keras"


def _without_dials(config: Any) -> Any:
    if isinstance(config, list | tuple):
        return [_without_dials(part) for part in config]
    if not isinstance(config, dict):
        return config
    if config.get("class_name") == "__lambda__" or not _is_stock(config.get("module") or "keras"):
        raise TypeError("the user's own code")
    dial = {"Dropout": "rate", "L2": "l2"}.get(config.get("class_name", ""))
    if dial:
        config = {**config, "config": {**config["config"], dial: None}}
    if isinstance(config.get("learning_rate"), float):
        config = {**config, "learning_rate": None}
    return {name: _without_dials(part) for name, part in config.items() if name != "shared_object_id"}


def _is_dial(layer: keras.Layer) -> bool:
    """At rate 0, dropout on a flat row costs less than a graph of its own; on a feature map it does not."""
    if type(layer) is not keras.layers.Dropout or not hasattr(layer, "seed_generator"):
        return False
    return bool(layer.rate) or all(len(node.output_tensors[0].shape) == 2 for node in layer._inbound_nodes)


def _penalties(model: keras.Model) -> list[Any]:
    used = [weight.regularizer for weight in model.weights]
    used += [layer.activity_regularizer for layer in model._flatten_layers()]
    return [penalty for penalty in used if type(penalty) is keras.regularizers.L2]


def dial_values(model: keras.Model) -> list[float]:
    rates = [layer.rate for layer in model._flatten_layers() if _is_dial(layer)]
    return [float(value) for value in rates + [penalty.l2 for penalty in _penalties(model)]]


def install_dials(model: keras.Model) -> list[Any]:
    """Make dropout rates and L2 weights variables, in the order of `dial_values`."""
    dials = [tf.Variable(value, trainable=False) for value in dial_values(model)]
    dropouts = [layer for layer in model._flatten_layers() if _is_dial(layer)]
    for layer, dial in zip(dropouts, dials, strict=False):
        layer.call = _dropout(layer, dial)
    for penalty, dial in zip(_penalties(model), dials[len(dropouts) :], strict=True):
        penalty.l2 = dial
    return dials


def _dropout(layer: keras.Layer, rate: Any) -> Any:
    def call(inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        shape, seed = (
            _get_concrete_noise_shape(inputs, layer.noise_shape),
            _cast_seed(layer.seed_generator.next()),
        )
        share = tf.cast(rate, inputs.dtype)
        kept = tf.random.stateless_uniform(shape, seed, dtype=inputs.dtype) >= share
        return inputs * (tf.cast(kept, inputs.dtype) / (1 - share))

    return call
