"""The manual's commands, run page by page in a folder that holds small versions of the files they name."""

import csv
import json
import lzma

import numpy as np
import pytest
from PIL import Image

from sweepkit.data.named import SAMPLES
from sweepkit.tracking.servers import free_port
from tests import command
from tests.manual import ROOT, blocks, commands
from tests.pool.scripts import eventually

BRIEF = "train: {epochs: 1}\n"
FILES = {
    "cnn_dropout.yaml": "data: {source: mnist_sample, train_size: 200}\nmodel: cnn\n" + BRIEF,
    "imdb_lstm.yaml": "data: reviews.csv\nmodel: lstm\n" + BRIEF,
    "churn.yaml": "data: {source: customers.csv, target: left}\n" + BRIEF,
    "pets.yaml": "data: photos\n" + BRIEF,
    "customers.csv": "months,left\n" + "".join(f"{n},{'yes' if n < 30 else 'no'}\n" for n in range(60)),
    "sweep.yaml": "program: train.py\nmethod: grid\nparameters: {rate: {values: [1, 2]}}\n",
    "train.py": "import sweepkit\nsweepkit.report(val_loss=1)\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    reviews = json.loads(lzma.decompress((SAMPLES / "imdb_sample.json.xz").read_bytes()))["train"]
    with (tmp_path / "reviews.csv").open("w", newline="") as file:
        rows = [(text[:80], label) for label, texts in reviews.items() for text in texts[:40]]
        csv.writer(file).writerows([("review", "sentiment"), *rows])
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(12, 8, 8), dtype=np.uint8)):
        (label := tmp_path / "photos" / ("cat", "dog")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(label / f"{number}.png")
    return tmp_path


def follow(folder, page, first=()):
    """What the page's commands print, after the sweeps that it takes to have been run."""
    for name in first:
        command.sweep(folder, "run", name)
    return [command.sweep(folder, *words).stdout for words in commands(ROOT / page) if words != ["ui"]]


def test_the_readme(folder):
    [spec] = blocks(ROOT / "README.md", "yaml")
    (folder / "reviews.yaml").write_text(spec)
    *_, predicted, _ = follow(folder, "README.md", ["cnn_dropout"])
    assert "the best store I have ever seen" in predicted
    assert (folder / "cnn_dropout.html").exists()
    assert (folder / "model" / "model.keras").exists()


def test_predicting_and_exporting(folder):
    *_, registered = follow(folder, "docs/predict.md", ["imdb_lstm", "churn", "pets"])
    assert "models:/churn/1" in registered
    assert (folder / "answers.csv").read_text().startswith("months,left,prediction,probability")


def test_coming_from_wandb(folder):
    assert "2 complete" in follow(folder, "docs/your-code.md")[-1]


def test_the_gpu_page(folder):
    assert "Winner" in follow(folder, "docs/gpu.md")[-1]


def test_the_service(folder):
    serve, token, wait, schedule = commands(ROOT / "docs/service.md")
    variables = {"SWEEP_SERVER": f"http://127.0.0.1:{(port := free_port())}"}
    with command.start(folder, *serve, "--port", port) as server:
        try:
            assert "Serving" in server.stderr.readline()
            variables["SWEEP_TOKEN"] = command.sweep(folder, *token, **variables).stdout.strip()
            assert "Winner" in command.sweep(folder, *wait, **variables).stdout
            assert "Scheduled imdb_lstm" in command.sweep(folder, *schedule, **variables).stdout
        finally:
            server.terminate()


def test_killing_the_ui_ends_its_servers(folder):
    command.sweep(folder, "run", "churn")
    with command.start(folder, "ui") as ui:
        try:
            eventually(lambda: "Ctrl-C" in ui.stdout.readline())
        finally:
            ui.kill()
    eventually(lambda: not command.processes(folder))
