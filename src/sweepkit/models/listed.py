"""The `layers` family: Keras layers listed by name."""

import inspect
from typing import Any

import keras

from sweepkit.data.prepared import DataInfo
from sweepkit.errors import InvalidTrial
from sweepkit.models import parts
from sweepkit.phrases import suggestion
from sweepkit.spec.settings import Layer, Layers

CLASSES = {
    name: value
    for name, value in vars(keras.layers).items()
    if inspect.isclass(value) and issubclass(value, keras.Layer)
}
COMMON_ARGUMENTS = {"name", "dtype", "trainable", "activity_regularizer"}


def outputs(model: Layers, info: DataInfo, inputs: Any) -> Any:
    """Apply the listed layers, and an output layer unless they end in one."""
    listed = [_layer(entry, info) for entry in model.flattened()]
    if _ends_in_output(listed, info):
        listed[-1].dtype_policy = "float32"
        return parts.chained(parts.chained(inputs, listed), _completion(listed[-1], info))
    x = parts.chained(inputs, listed)
    flatten = [keras.layers.Flatten()] if len(x.shape) > 2 else []
    return parts.chained(x, [*flatten, *parts.output(info)])


def _ends_in_output(listed: list[keras.Layer], info: DataInfo) -> bool:
    match listed:
        case [*_, keras.layers.Dense() as dense, keras.layers.Softmax()]:
            activation = "softmax"
        case [*_, keras.layers.Dense() as dense, keras.layers.Activation() as last]:
            activation = last.activation.__name__
        case [*_, keras.layers.Dense() as dense]:
            activation = dense.activation.__name__
        case _:
            return False
    if activation == "softmax":
        return bool(dense.units == len(info.classes))
    return dense.units == info.outputs and activation in ("linear", parts.output_activation(info))


def _completion(last: keras.Layer, info: DataInfo) -> list[keras.Layer]:
    if info.task == "classification" and getattr(last, "activation", None) is keras.activations.linear:
        return [keras.layers.Activation(parts.output_activation(info), dtype="float32")]
    return parts.target_units(info)


def _layer(entry: Layer, info: DataInfo) -> keras.Layer:
    name = entry.type or ""
    if name not in CLASSES:
        raise InvalidTrial(f"Keras has no layer {name!r}. {suggestion(name, sorted(CLASSES))}")
    known = _arguments(CLASSES[name])
    arguments = {key: _argument(key, value, info) for key, value in (entry.model_extra or {}).items()}
    for key in sorted(arguments.keys() - known):
        raise InvalidTrial(f"{name} has no argument {key!r}. {suggestion(key, sorted(known))}")
    if name == "Embedding":
        arguments.setdefault("input_dim", info.vocab_size)
        if arguments["input_dim"] < info.vocab_size:
            raise InvalidTrial(f"Embedding needs an input_dim of {info.vocab_size}; leave it out to get that")
    try:
        return CLASSES[name](**arguments)
    except (TypeError, ValueError) as error:
        raise InvalidTrial(f"{name}: {parts.first_line(error)}") from error


def _argument(key: str, value: Any, info: DataInfo) -> Any:
    if key in ("layer", "backward_layer") and isinstance(value, dict):
        return _layer(Layer(**value), info)
    if key.endswith("_regularizer") and isinstance(value, dict) and value.keys() <= {"l1", "l2"}:
        return keras.regularizers.L1L2(**value)
    return tuple(value) if isinstance(value, list) else value


def _arguments(kind: type) -> set[str]:
    return COMMON_ARGUMENTS | (set(inspect.signature(kind.__init__).parameters) - {"self", "args", "kwargs"})  # type: ignore[misc]
