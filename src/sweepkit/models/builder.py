"""The `python` family: a model that the user's function builds."""

from contextlib import chdir
from copy import deepcopy
from typing import Any

import keras
import numpy as np

from sweepkit.data.prepared import DataInfo
from sweepkit.errors import InvalidTrial
from sweepkit.jobs import Code
from sweepkit.models import parts
from sweepkit.models.user_code import builder_function
from sweepkit.spec.settings import Builder

TOO_SMALL = ("Computed output size would be", "Negative dimension size")


def built(section: Builder, info: DataInfo, code: Code | None) -> keras.Model:
    # Relative paths in the user's code mean the spec's folder, where this machine has it.
    with chdir(code.origin if code and code.origin.is_dir() else "."):
        function = builder_function(section, code)
        try:
            model = function(input_shape=info.input_shape, outputs=info.outputs, **deepcopy(section.params))
            if not isinstance(model, keras.Model):
                raise InvalidTrial(f"{section.builder} returned {type(model).__name__}, not a Keras model")
            shape = output_shape(model, info)
        except ValueError as error:
            if any(sign in str(error) for sign in TOO_SMALL):
                raise InvalidTrial(
                    f"the input is too small for this model: {parts.first_line(error)}"
                ) from error
            raise
    if not has_own_steps(model) and shape not in {(info.outputs,), (len(info.classes) or 1,)}:
        raise InvalidTrial(
            f"{section.builder} gives outputs of shape {shape}; this task needs ({info.outputs},)"
        )
    if info.task == "regression" and _can_rescale(model):
        inputs = parts.model_input(info)
        return keras.Model(inputs, parts.chained(model(inputs), parts.target_units(info)))
    return model


def _can_rescale(model: keras.Model) -> bool:
    """A last activation, like a compiled loss or a custom step, was chosen with the target's own units in mind."""
    activation = getattr(_last_layer(model), "activation", keras.activations.linear)
    return not model.compiled and not has_own_steps(model) and activation is keras.activations.linear


def output_shape(model: keras.Model, info: DataInfo) -> tuple[int, ...]:
    """Of one row. Builds a model that waits for its first input."""
    if getattr(model, "_functional", None) or isinstance(model, keras.Function):
        outputs: Any = model.outputs
    else:
        outputs = model(np.ones((1, *info.input_shape), parts.model_input(info).dtype))
    first, *others = keras.tree.flatten(outputs)
    if others:
        raise InvalidTrial(f"the model has {len(others) + 1} outputs, and a sweep has one target")
    return tuple(first.shape[1:])


def has_own_steps(model: keras.Model) -> bool:
    return has_own_loss(model) or _overrides(model, "train_step")


def has_own_loss(model: keras.Model) -> bool:
    return _overrides(model, "test_step", "compute_loss")


def _overrides(model: keras.Model, *methods: str) -> bool:
    return any(getattr(type(model), name) is not getattr(keras.Model, name) for name in methods)


def ends_linear(model: keras.Model) -> bool:
    """Whether the outputs are known to come straight from a Dense layer with no activation."""
    last = _last_layer(model)
    return isinstance(last, keras.layers.Dense) and last.activation is keras.activations.linear


def _last_layer(model: keras.Model) -> Any:
    """A subclassed model shows no graph, and stands for itself."""
    last = model
    while isinstance(last, keras.Sequential | keras.Function):
        last = last.outputs[0]._keras_history.operation
    return last
