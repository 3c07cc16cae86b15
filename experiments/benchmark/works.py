"""What is timed. Every tool gets the same files, already split, and the same spec."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

RATES = {"min": 1e-5, "max": 1e-1, "log": True}

WORKS = {
    "tiny": {
        "data": {"digits": 1_500},
        "model": {
            "type": "mlp",
            "dense_layers": [1, 2],
            "dense_units": [8, 16, 32, 64],
            "dropout": [0.0, 0.2, 0.4],
        },
        "train": {"epochs": 5, "batch_size": 32, "learning_rate": [3e-4, 1e-3, 3e-3, 1e-2, 3e-2]},
    },
    "mlp": {
        "data": {"digits": 60_000},
        "model": {
            "type": "mlp",
            "dense_layers": [1, 2],
            "dense_units": [64, 128, 256],
            "dropout": [0.0, 0.3],
        },
        "train": {"epochs": 5, "batch_size": 32, "learning_rate": 1e-3},
    },
    "bag": {
        "data": {"reviews": 25_000, "vocab_size": 20_000},
        "model": {"type": "mlp", "dense_layers": 1, "dense_units": [16, 32, 64], "dropout": [0.0, 0.5]},
        "train": {"epochs": 3, "batch_size": 32, "learning_rate": 1e-3},
    },
    "lstm": {
        "data": {"reviews": 8_000, "vocab_size": 10_000, "max_length": 500},
        "model": {"type": "lstm", "embedding_size": [32, 64], "lstm_size": [32, 64], "dense_layers": 0},
        "train": {"epochs": 2, "batch_size": 64, "learning_rate": 3e-3},
    },
    "cnn": {
        "data": {"digits": 8_000},
        "model": {
            "type": "cnn",
            "filters": [[32, 64]],
            "dense_layers": 1,
            "dense_units": [64, 128],
            "dropout": [0.0, 0.25, 0.5],
        },
        "train": {"epochs": 3, "batch_size": 32, "learning_rate": 1e-3},
    },
}

SEARCHES = {
    "search-digits": {
        "data": {"digits": 10_000},
        "model": {
            "type": "mlp",
            "dense_layers": [1, 2, 3],
            "dense_units": [32, 64, 128, 256],
            "dropout": {"min": 0.0, "max": 0.6},
        },
        "train": {"epochs": 9, "batch_size": [32, 64, 128], "learning_rate": RATES},
    },
    "search-reviews": {
        "data": {"reviews": 6_000, "vocab_size": 3_000},
        "model": {
            "type": "mlp",
            "dense_layers": [1, 2],
            "dense_units": [16, 32, 64],
            "dropout": {"min": 0.0, "max": 0.8},
        },
        "train": {"epochs": 9, "batch_size": [32, 64, 128], "learning_rate": RATES},
    },
}


def write_work(work: dict, sources: Path, folder: Path, scale: float = 1) -> dict:
    """Writes the rows, a fifth of them held out, and returns the spec."""
    data = dict(work["data"])
    if rows := int(data.pop("digits", 0) * scale):
        with np.load(sources / "mnist.npz") as digits:
            x, y = digits["x_train"][:rows], digits["y_train"][:rows]
        cut = len(x) * 4 // 5
        np.savez(folder / "digits.npz", x_train=x[:cut], y_train=y[:cut], x_val=x[cut:], y_val=y[cut:])
        data["source"] = str(folder / "digits.npz")
    else:
        reviews = (
            pd.read_csv(sources / "imdb_train.csv.gz").drop_duplicates("text").sample(frac=1, random_state=0)
        )
        reviews = reviews[: int(data.pop("reviews") * scale)]
        cut = len(reviews) * 4 // 5
        reviews[:cut].to_csv(folder / "train.csv", index=False)
        reviews[cut:].to_csv(folder / "validation.csv", index=False)
        data |= {"source": str(folder / "train.csv"), "validation": str(folder / "validation.csv")}
        data |= {"text": "text", "target": "label"}
    return json.loads(json.dumps({**work, "data": data, "search": {"objective": "val_accuracy"}}))
