"""The data and the models as a Keras user would write them, for every peer."""

import json
import sys
import time
from pathlib import Path

import numpy as np

BEGAN = time.monotonic()


def read_spec() -> dict:
    return json.loads(Path(sys.argv[1]).read_text())


def space(spec: dict) -> dict:
    """Each setting as a list of values, or as a range."""
    settings = {**spec["model"], **spec["train"]}
    return {name: value if isinstance(value, list | dict) else [value] for name, value in settings.items()}


def finished(spec: dict, best: float) -> bool:
    search = spec["search"]
    return "target" in search and (best >= search["target"] or time.monotonic() - BEGAN > search["timeout"])


def write_values(values: list[float]) -> None:
    Path("values.json").write_text(json.dumps([float(value) for value in values]))


def load(spec: dict) -> tuple:
    data = spec["data"]
    if "text" not in data:
        with np.load(data["source"]) as arrays:
            x, x_val = (arrays[name][..., None].astype("float32") / 255 for name in ("x_train", "x_val"))
            return x, arrays["y_train"], x_val, arrays["y_val"]
    import keras
    import pandas as pd

    train, validation = pd.read_csv(data["source"]), pd.read_csv(data["validation"])
    texts = [frame["text"].str.replace("<br />", " ").tolist() for frame in (train, validation)]
    form = (
        {"output_sequence_length": data["max_length"]}
        if "max_length" in data
        else {"output_mode": "multi_hot"}
    )
    vectorize = keras.layers.TextVectorization(max_tokens=data["vocab_size"], **form)
    vectorize.adapt(texts[0])
    kind = "int32" if "max_length" in data else "float32"
    x, x_val = (
        np.concatenate(
            [vectorize(part[at : at + 1000]).numpy().astype(kind) for at in range(0, len(part), 1000)]
        )
        for part in texts
    )
    return x, train["label"].to_numpy(), x_val, validation["label"].to_numpy()


def build(values: dict, data: tuple):
    import keras
    from keras import layers

    x, y = data[:2]
    model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name)])
    if values["type"] == "lstm":
        model.add(layers.Embedding(int(x.max()) + 1, values["embedding_size"], mask_zero=True))
        model.add(layers.LSTM(values["lstm_size"]))
    if values["type"] == "cnn":
        for filters in values["filters"]:
            model.add(layers.Conv2D(filters, 3, activation="relu"))
        model.add(layers.MaxPooling2D())
    if x.ndim > 2:
        model.add(layers.Flatten())
    for _ in range(values["dense_layers"]):
        model.add(layers.Dense(values["dense_units"], activation="relu"))
        model.add(layers.Dropout(values["dropout"]))
    classes = int(y.max()) + 1
    model.add(
        layers.Dense(1, activation="sigmoid") if classes == 2 else layers.Dense(classes, activation="softmax")
    )
    loss = "binary_crossentropy" if classes == 2 else "sparse_categorical_crossentropy"
    model.compile(keras.optimizers.Adam(values["learning_rate"]), loss, metrics=["accuracy"])
    return model


def fit(model, values: dict, data: tuple, **options):
    x, y, x_val, y_val = data
    options = {"epochs": values["epochs"], **options, "verbose": 0}
    return model.fit(x, y, batch_size=values["batch_size"], validation_data=(x_val, y_val), **options)
