"""One small real sweep for each kind of input, each with its validation rows in a file of their own."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from sweepkit.cli import app
from sweepkit.cli.watch import Lines
from sweepkit.home import Home
from sweepkit.pool.local import LocalPool
from sweepkit.running import run_sweep
from sweepkit.spec.load import load_spec
from tests.serving.project import write

CODE = {
    "nets/gated.py": """
        import keras
        from gate import Gate

        def build(input_shape, outputs, sizes):
            hidden = [keras.layers.Dense(size, "relu") for size in sizes]
            return keras.Sequential([keras.Input(input_shape), *hidden, Gate(), keras.layers.Dense(outputs)])
    """,
    "gate.py": """
        import keras

        class Gate(keras.Layer):
            def call(self, x):
                return x * keras.ops.sigmoid(x)
    """,
}
LISTED = [
    {"Reshape": {"target_shape": [2, 2]}},
    "Flatten",
    {"repeat": 2, "layers": [{"Dense": {"units": 4}}]},
]
SPECS = {
    "table": {
        "data": {"source": "train.csv", "validation": "val.csv", "target": "plan", "ignore": ["price"]},
        "model": {"dense_units": [2, 4, 16]},
        "train": {"class_weight": {"=gold": 2}, "metrics": ["f1"]},
        "tracking": {"keep": 2},
    },
    "regression": {
        "data": {"source": "train.csv", "validation": "val.csv", "target": "price", "ignore": ["plan"]},
        "model": {"dense_units": 8},
    },
    "text": {
        "data": {"source": "train.tsv", "validation": "val.tsv", "text": "review", "target": "mood"},
        "model": [{"type": "mlp", "dense_units": 4}, {"type": "cnn", "embedding_size": 4, "filters": [4]}],
    },
    "pictures": {"data": {"source": "train", "validation": "val"}, "model": {"type": "cnn", "filters": [2]}},
    "arrays": {"data": {"source": "arrays.npz"}, "model": {"layers": LISTED}, "seed": 5, "trial_seed": 9},
    "builder": {
        "data": {"source": "arrays.npz"},
        "model": {"builder": "nets/gated.py:build", "params": {"sizes": {"value": [6, 5]}}},
    },
}


def write_data(folder):
    random, arrays = np.random.default_rng(0), {}
    for part, rows in (("train", 120), ("val", 40)):
        age, city = random.normal(40, 10, rows).round(2), random.choice(["Oslo", "Köln", None], rows)
        plan = np.where(age + random.normal(0, 6, rows) > 44, "=gold", "basic")
        price = (1000 * age + random.normal(0, 900, rows)).round(2)
        table = pd.DataFrame({"age": age, "city": city, "plan": plan, "price": price})
        table.to_csv(folder / f"{part}.csv", index=False)
        moods = random.choice(["glad", "sad"], rows)
        filler = [" ".join(f"w{n}" for n in random.integers(30, size=random.integers(5, 9))) for _ in moods]
        reviews = [f"{words} so {mood}" for words, mood in zip(filler, moods, strict=True)]
        pd.DataFrame({"review": reviews, "mood": moods}).to_csv(folder / f"{part}.tsv", sep="\t", index=False)
        for row in range(rows // 2):
            shade = ("dark", "grey", "light")[row % 3]
            (folder / part / shade).mkdir(parents=True, exist_ok=True)
            pixels = random.integers(120, size=(8, 8, 3)) + 60 * (row % 3)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / part / shade / f"{row:02}.png")
        arrays[f"x_{part}"] = random.normal(3, 2, (rows, 4))
        arrays[f"y_{part}"] = 10 * arrays[f"x_{part}"][:, :3].argmax(axis=1)
    np.savez(folder / "arrays.npz", **arrays)


class KeptWarm(LocalPool):
    """Spares each sweep the import of Keras."""

    def close(self):
        pass


class Swept:
    def __init__(self, folder):
        self.folder, self.home = folder, Home(folder / "home").create()
        self.pool = KeptWarm(self.home, 1)
        self.sweeps = {}

    def run(self, spec, watcher=None, overrides=()):
        if isinstance(spec, dict):
            train = {"epochs": 3, "learning_rate": 0.02, **spec.get("train", {})}
            spec = {**spec, "train": train, "resources": {"cpus": 1}}
        return run_sweep(
            load_spec(spec, overrides, self.folder), self.home, self.pool, watcher or Lines(True)
        )

    def restart(self):
        LocalPool.close(self.pool)

    def __getitem__(self, name):
        if name not in self.sweeps:
            self.sweeps[name] = self.run({"name": name, **SPECS[name]})
        return self.sweeps[name]

    def command(self, *words):
        for name in SPECS.keys() & set(words[1:2]):
            self[name]
        environment = {"SWEEP_HOME": str(self.home.root)}
        return CliRunner().invoke(app, list(map(str, words)), env=environment, catch_exceptions=False)


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("swept"), CODE)
    write_data(folder)
    swept = Swept(folder)
    yield swept
    swept.restart()
