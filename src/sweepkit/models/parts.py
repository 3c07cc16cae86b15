"""The pieces that the families share."""

import warnings
from collections.abc import Iterable
from typing import Any

import keras

from sweepkit.data.prepared import Array, DataInfo
from sweepkit.errors import InvalidTrial
from sweepkit.spec.settings import Embedded, Family

RECURRENT = (keras.layers.RNN, keras.layers.Bidirectional)
MASKED = (*RECURRENT, keras.layers.GlobalAveragePooling1D)

warnings.filterwarnings(
    "ignore", r"Layer .* \(of type (LSTM|GRU|SimpleRNN|Bidirectional)\) was passed .* a mask"
)


def model_input(info: DataInfo) -> Any:
    return keras.Input(info.input_shape, dtype="int32" if info.kind == "tokens" else "float32", name="input")


def chained(x: Any, layers: Iterable[keras.Layer]) -> Any:
    """Apply the layers in turn, and name the one that does not fit its input.

    Keras's recurrent layers drop the padding mask, so it is passed as an argument, which a saved model keeps.
    """
    mask = None
    for layer in layers:
        shape = tuple(x.shape[1:])
        misfit = f"{type(layer).__name__} ({layer.name}) does not fit its input of shape {shape}"
        try:
            before, x = x, layer(x, mask=mask) if mask is not None and isinstance(layer, MASKED) else layer(x)
        except (ValueError, TypeError) as error:
            raise InvalidTrial(f"{misfit}: {first_line(error)}") from error
        if not isinstance(x, keras.KerasTensor):
            raise InvalidTrial(f"{type(layer).__name__} ({layer.name}) must return one tensor")
        if any(side is not None and side < 1 for side in x.shape[1:]):
            raise InvalidTrial(f"{misfit}: nothing is left of it; pool less, or use `padding: same`")
        mask = _mask_after(layer, before, mask) if len(x.shape) == 3 else None
    return x


def _mask_after(layer: keras.Layer, x: Any, mask: Any) -> Any:
    if isinstance(layer, keras.layers.Embedding):
        return keras.ops.not_equal(x, 0) if layer.mask_zero else None
    keeps = layer.return_sequences if isinstance(layer, RECURRENT) else layer.supports_masking
    return mask if keeps else None


def first_line(error: BaseException) -> str:
    """Keras puts a line that names the layer before the message itself, and TensorFlow a stack."""
    text = str(error).replace("\x1b[1m", "").replace("\x1b[0m", "")
    if "[[{{node" in text:
        text = text.partition("[[{{node")[0].strip().rpartition("\n")[2]
    lines = [line.strip() for line in text.splitlines()]
    return next((line for line in lines if line and not line.startswith("Exception encountered")), "")[:400]


def penalty(model: Family) -> Any:
    return keras.regularizers.L2(model.l2) if model.l2 else None


def normalisation(model: Family) -> list[keras.Layer]:
    # At Keras's 0.99 the moving statistics lag for hundreds of steps, and early validation scores mislead.
    return [keras.layers.BatchNormalization(momentum=0.9)] if model.batch_norm else []


def dropout(rate: float) -> keras.Layer:
    """Draws its seed even at rate 0, so trials that differ in rate have the same variables and start alike."""
    layer = keras.layers.Dropout(0.5)
    layer.rate = rate
    return layer


def embedding(model: Embedded, info: DataInfo, vectors: Array | None, masked: bool) -> list[keras.Layer]:
    if info.kind != "tokens":
        return []
    size = model.embedding_size if vectors is None else vectors.shape[1]
    return [keras.layers.Embedding(info.vocab_size, size, mask_zero=masked, weights=vectors)]


def head(model: Family, info: DataInfo) -> list[keras.Layer]:
    """The dense layers and the output."""
    layers = []
    for _ in range(model.dense_layers):
        dense = keras.layers.Dense(model.dense_units, model.activation, kernel_regularizer=penalty(model))
        layers += [dense, *normalisation(model), dropout(model.dropout)]
    return [*layers, *output(info, penalty(model))]


def output_activation(info: DataInfo) -> str:
    if info.task == "regression":
        return "linear"
    return "softmax" if info.outputs > 1 else "sigmoid"


def output(info: DataInfo, regularizer: Any = None) -> list[keras.Layer]:
    activation = output_activation(info)
    dense = keras.layers.Dense(info.outputs, activation, kernel_regularizer=regularizer, dtype="float32")
    return [dense, *target_units(info)]


def target_units(info: DataInfo) -> list[keras.Layer]:
    """Lets the weights learn a standardised target while the model answers in the target's own units."""
    if info.task != "regression":
        return []
    return [keras.layers.Rescaling(info.target_scale, info.target_mean, dtype="float32", name="target_units")]
