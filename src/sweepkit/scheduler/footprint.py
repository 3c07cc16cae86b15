"""A generous guess at the memory that training one trial takes on a card, made without building its model."""

import math

from sweepkit.data.prepared import DataInfo
from sweepkit.spec.settings import Cnn, Embedded, Family, Gru, Lstm, Settings

# A weight has a gradient and two moments, and all are copied once; an activation has a gradient and a workspace.
_BYTES_PER_WEIGHT = 4 * 8
_BYTES_PER_ACTIVATION = 4 * 3
_SCORED_AT_ONCE = 64
"""Scoring takes more rows at once than a small batch has, and keeps less of each."""


def footprint_mb(settings: Settings, info: DataInfo) -> float | None:
    """None for a model that is not of a family."""
    model = settings.model
    if not isinstance(model, Family):
        return None
    weights, activations, width = _body(model, info)
    for units in [model.dense_units] * model.dense_layers + [info.outputs]:
        weights, activations, width = weights + width * units, activations + 3 * units, units
    rows = max(settings.train.batch_size, _SCORED_AT_ONCE)
    return (weights * _BYTES_PER_WEIGHT + activations * rows * _BYTES_PER_ACTIVATION) / 2**20


def _body(model: Family, info: DataInfo) -> tuple[int, int, int]:
    """Before the dense layers: the weights, the activations of one row, and the width of the output."""
    weights, shape = 0, info.input_shape
    if isinstance(model, Embedded) and info.kind == "tokens":
        weights, shape = info.vocab_size * model.embedding_size, (*shape, model.embedding_size)
    places, channels = math.prod(shape[:-1]), shape[-1]
    activations = places * channels
    if isinstance(model, Cnn):
        window = model.kernel_size ** (len(shape) - 1)
        for _ in range(model.blocks):
            for filters in model.filters:
                weights += window * channels * filters
                activations += places * (window * channels + filters)
                channels = filters
            places = max(1, places // 2 ** (len(shape) - 1))
        places = 1 if info.kind == "tokens" else places
    elif isinstance(model, Lstm | Gru):
        units = (model.lstm_size if isinstance(model, Lstm) else model.gru_size) * (1 + model.bidirectional)
        weights += model.recurrent_layers * 4 * units * (max(channels, units) + units)
        activations += model.recurrent_layers * places * 10 * units
        places, channels = 1, units
    return weights, activations, places * channels
