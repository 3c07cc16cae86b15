"""LSTM and GRU layers over word vectors or a series."""

import keras

from sweepkit.data.prepared import Array, DataInfo
from sweepkit.models import parts
from sweepkit.spec.settings import Gru, Lstm


def layers(model: Lstm | Gru, info: DataInfo, vectors: Array | None) -> list[keras.Layer]:
    found = parts.embedding(model, info, vectors, masked=True)
    for number in range(1, model.recurrent_layers + 1):
        options = {
            "return_sequences": number < model.recurrent_layers,
            "kernel_regularizer": parts.penalty(model),
        }
        if isinstance(model, Lstm):
            layer = keras.layers.LSTM(model.lstm_size, **options)
        else:
            layer = keras.layers.GRU(model.gru_size, **options)
        found.append(keras.layers.Bidirectional(layer) if model.bidirectional else layer)
    return [*found, *parts.head(model, info)]
