"""Time every everyday command and the Python API, on a small and on a large input.

python -m experiments.commands DATA_FOLDER

DATA_FOLDER holds winequality-red.csv, adult.csv, imdb_train.csv.gz and imdb_test.csv.gz.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import command

CENSUS = [
    "age", "work", "weight", "school", "years", "marriage", "job", "role", "race", "sex", "gain", "loss", "hours",
    "country", "income",
]  # fmt: skip


def timed(label: str, folder: Path, *words: object) -> None:
    began = time.perf_counter()
    if words[0] == "python":
        subprocess.run([sys.executable, "-c", f"import sweepkit; {words[1]}"], cwd=folder, check=True)
    else:
        command.sweep(folder, *words)
    print(f"  {label:<32}{time.perf_counter() - began:6.2f} s", flush=True)


def tour(title: str, spec: dict, raw: Path) -> None:
    print(title)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "s.yaml").write_text(json.dumps(spec, default=str))
        timed("--help", folder, "--help")
        timed("check, preparing the data", folder, "check", "s.yaml")
        timed("check again", folder, "check", "s.yaml")
        timed("run", folder, "run", "s.yaml")
        timed("run again", folder, "run", "s.yaml")
        timed("list", folder, "list")
        timed("show", folder, "show", "s")
        timed("report", folder, "report", "s")
        timed("predict", folder, "predict", "s", raw, "-o", "answers.csv")
        timed("export", folder, "export", "s", "-o", "model")
        shutil.rmtree(folder / "sweep-runs" / "tensorboard")
        (folder / "sweep-runs" / "mlflow.db").unlink()
        timed("sync, rebuilding both mirrors", folder, "sync")
        timed("sweepkit.results(...).trials", folder, "python", "sweepkit.results('s').trials")
        predicting = f"import pathlib; sweepkit.load('model').predict(pathlib.Path({str(raw)!r}))"
        timed("sweepkit.load(...).predict", folder, "python", predicting)


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    wine, adult, reviews = (data / name for name in ("winequality-red.csv", "adult.csv", "imdb_train.csv.gz"))
    tour(
        "Regression on 1,599 wines, 4 trials of 10 epochs",
        {
            "data": {"source": wine, "target": "quality", "task": "regression"},
            "model": {"dense_units": [16, 64], "dropout": [0, 0.2]},
        },
        wine,
    )
    tour(
        "32,561 census rows, 1,000 trials of 3 epochs on 500 of them",
        {
            "data": {
                "source": adult,
                "columns": CENSUS,
                "target": "income",
                "train_size": 500,
                "validation": 500,
            },
            "model": {"dense_units": [8, 16, 32, 64], "dropout": {"min": 0, "max": 0.5}},
            "train": {"epochs": 3},
            "search": {"sampler": "random", "trials": 1000, "pruner": "none"},
        },
        adult,
    )
    tour(
        "25,000 reviews, one epoch each of a GRU and a bidirectional GRU",
        {
            "data": {"source": reviews, "max_length": 200},
            "model": {"type": "gru", "gru_size": 32, "embedding_size": 32, "bidirectional": [False, True]},
            "train": {"epochs": 1, "batch_size": 64},
        },
        data / "imdb_test.csv.gz",
    )
