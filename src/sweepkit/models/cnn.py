"""Convolution blocks over pictures, or in one dimension over word vectors."""

import keras

from sweepkit.data.prepared import Array, DataInfo
from sweepkit.errors import InvalidTrial
from sweepkit.models import parts
from sweepkit.spec.settings import Cnn


def layers(model: Cnn, info: DataInfo, vectors: Array | None) -> list[keras.Layer]:
    pictures = info.kind == "image"
    _check_size(model, min(info.input_shape[:2]) if pictures else info.input_shape[0])
    convolution = keras.layers.Conv2D if pictures else keras.layers.Conv1D
    pool = keras.layers.MaxPooling2D if pictures else keras.layers.MaxPooling1D
    found = parts.embedding(model, info, vectors, masked=False)
    for _ in range(model.blocks):
        for filters in model.filters:
            options = {"padding": model.padding, "kernel_regularizer": parts.penalty(model)}
            found.append(convolution(filters, model.kernel_size, activation="relu", **options))
            found += parts.normalisation(model)
        found += [pool(2), parts.dropout(model.conv_dropout)]
    # A phrase means the same wherever it stands in a text.
    found.append(keras.layers.GlobalMaxPooling1D() if info.kind == "tokens" else keras.layers.Flatten())
    return [*found, *parts.head(model, info)]


def _check_size(model: Cnn, side: int) -> None:
    lost = len(model.filters) * (model.kernel_size - 1) if model.padding == "valid" else 0
    left = side
    for block in range(1, model.blocks + 1):
        left = (left - lost) // 2
        if left < 1:
            raise InvalidTrial(
                f"an input of side {side} is too small for {model.blocks} blocks: nothing is left to pool in "
                f"block {block}; use fewer blocks, a smaller kernel_size or `padding: same`"
            )
