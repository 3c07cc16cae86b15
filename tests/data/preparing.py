"""Small sources for the tests, and one call that prepares them."""

import numpy as np
import pandas as pd
from PIL import Image

from sweepkit.data.encoder import Encoder
from sweepkit.data.prepared import Bag
from sweepkit.spec.settings import Settings

PARTS = ("train", "validation", "test")


def settings(source, model="mlp", split_seed=0, train=None, objective="val_loss", **data):
    for part in ("validation", "test"):
        if hasattr(data.get(part), "exists"):
            data[part] = str(data[part])
    return Settings(
        data={"source": str(source), **data},
        model={"type": model} if isinstance(model, str) else model,
        train=train or {},
        split_seed=split_seed,
        objective=objective,
    )


def encoder(data):
    return Encoder.load(data.encoder_path)


def dense(inputs):
    return inputs.dense() if isinstance(inputs, Bag) else np.asarray(inputs)


def contents(data):
    return data.info.classes, [(dense(data.x(part)).tolist(), data.y(part).tolist()) for part in PARTS]


def noted(data, words):
    return any(words in note for note in data.info.notes)


def csv(path, frame, **options):
    pd.DataFrame(frame).to_csv(path, index=False, **options)
    return path


def npz(path, **arrays):
    np.savez(path, **arrays)
    return path


def picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def customers(count=40):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "net income": random.uniform(900, 90_000, count).round(2),
            "balance": random.normal(0, 3, count).round(3),
            "city": np.resize(["Zürich", "São Paulo", "New York"], count),
            "churn": np.resize(["no", "no", "no", "yes"], count),
        }
    )


def reviews(count=40):
    texts = [f'A {"fine" if row % 2 else "dull"} café, "word{row}, so", isn\'t it' for row in range(count)]
    return pd.DataFrame({"text": texts, "label": np.arange(count) % 2})
