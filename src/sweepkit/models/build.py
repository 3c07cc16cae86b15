"""The one way in: settings to a seeded model."""

import random
from typing import Any

import keras
import numpy as np
from keras.src.backend.common import global_state
from keras.src.random.seed_generator import global_seed_generator

from sweepkit.data.prepared import Array, DataInfo
from sweepkit.jobs import Code
from sweepkit.models import builder, cnn, listed, mlp, parts, recurrent
from sweepkit.spec.settings import Builder, Cnn, Layers, Mlp, Settings


def build(
    settings: Settings, info: DataInfo, code: Code | None = None, vectors: Array | None = None
) -> keras.Model:
    """Raises `InvalidTrial` if the settings make no model. They must have passed `data.fit.check_fit`.

    A builder needs `user_code.importable` around it.
    The same settings give the same starting weights and layer names, whatever the process did before.
    """
    _start_afresh(settings)
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if settings.train.precision == "bfloat16" else "float32")
    try:
        return _model(settings, info, code, vectors)
    finally:
        keras.config.set_dtype_policy(before)


def _model(settings: Settings, info: DataInfo, code: Code | None, vectors: Array | None) -> keras.Model:
    section = settings.model
    assert section is not None
    if isinstance(section, Builder):
        return builder.built(section, info, code)
    inputs = parts.model_input(info)
    if isinstance(section, Layers):
        outputs = listed.outputs(section, info, inputs)
    elif isinstance(section, Mlp):
        outputs = parts.chained(inputs, mlp.layers(section, info))
    elif isinstance(section, Cnn):
        outputs = parts.chained(inputs, cnn.layers(section, info, vectors))
    else:
        outputs = parts.chained(inputs, recurrent.layers(section, info, vectors))
    return keras.Model(inputs, outputs, name=section.type)


def _start_afresh(settings: Settings) -> None:
    # `clear_session` and `set_random_seed` would also empty TensorFlow's cache of compiled graphs.
    global_state.set_global_attribute("object_name_uids", None)
    shared = global_seed_generator()
    seed = settings.seed % 2**32
    random.seed(seed)
    np.random.seed(seed)
    shared.state.assign(np.array([seed % 2**31, 0]))


def outline(model: keras.Model) -> list[dict[str, Any]]:
    """Each layer's name, type, the names of those that feed it, and its output's shape for one row."""
    return [_outlined(layer) for layer in model.layers]


def _outlined(layer: keras.Layer) -> dict[str, Any]:
    # The layers of a subclassed model have no recorded connections.
    node = layer._inbound_nodes[-1] if layer._inbound_nodes else None
    return {
        "name": layer.name,
        "type": type(layer).__name__,
        "inputs": [parent.operation.name for parent in node.parent_nodes] if node else [],
        "shape": list(node.output_tensors[0].shape[1:]) if node else [],
    }
