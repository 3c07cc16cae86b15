"""A builder: sweepkit calls it with the data's shape and the `params` of sweeps/residual_builder.yaml."""

import keras
from keras import layers


def build(input_shape: tuple[int, ...], outputs: int, width: int, blocks: int, dropout: float) -> keras.Model:
    inputs = keras.Input(input_shape)
    x = layers.Dense(width)(layers.Flatten()(inputs))
    for _ in range(blocks):
        change = layers.Dense(width, activation="gelu")(layers.LayerNormalization()(x))
        x = layers.Add()([x, layers.Dropout(dropout)(change)])
    # Left uncompiled, so the spec's `train` section sets the optimizer and the loss.
    return keras.Model(inputs, layers.Dense(outputs, activation="softmax" if outputs > 1 else "sigmoid")(x))
