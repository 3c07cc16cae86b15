"""Dense layers over flattened pictures, tables or a bag of words."""

import keras

from sweepkit.data.prepared import DataInfo
from sweepkit.models import parts
from sweepkit.spec.settings import Mlp


def layers(model: Mlp, info: DataInfo) -> list[keras.Layer]:
    flatten = [keras.layers.Flatten()] if len(info.input_shape) > 1 else []
    return [*flatten, *parts.head(model, info)]
