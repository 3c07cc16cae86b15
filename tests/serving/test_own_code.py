"""Users' builders and scripts in whole sweeps."""

import json
import subprocess

import keras
import numpy as np
import pytest

import sweepkit
from sweepkit.cli.watch import Lines
from sweepkit.errors import InputError
from tests.serving.project import write

BUILDER = """
    import keras

    def build(input_shape, outputs, copy):
        from parts import UNITS
        layers = [keras.layers.Dense(UNITS), keras.layers.Dense(outputs, "softmax")]
        return keras.Sequential([keras.Input(input_shape), *layers])
"""


class Switching(Lines):
    """Checks out another branch before the first trial starts."""

    def __init__(self, folder, files, other):
        super().__init__(True)
        self.git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        self.run("init", "-b", "other")
        for branch, content in (("other", other), ("main", files)):
            self.run("checkout", "-B", branch)
            write(folder, content)
            self.run("add", ".")
            self.run("commit", "-m", branch)
        self.commit = self.run("rev-parse", "HEAD")

    def run(self, *words):
        return subprocess.run([*self.git, *words], check=True, capture_output=True, text=True).stdout.strip()

    def began(self, sweep, trials):
        super().began(sweep, trials)
        self.run("checkout", "other")


def test_a_branch_switch_changes_no_builder_trial(swept):
    folder = swept.folder / "switched"
    folder.mkdir()
    switching = Switching(folder, {"net.py": BUILDER, "parts.py": "UNITS = 2"}, {"parts.py": "UNITS = 9"})
    model = {"builder": "switched/net.py:build", "params": {"copy": [1, 2]}}
    sweep, trials = swept.run({"name": "switched", "data": "arrays.npz", "model": model}, switching)
    assert not (folder / "net.py").exists()
    assert [(trial.state, trial.facts["parameters"]) for trial in trials] == [("complete", 10 + 9)] * 2
    found = json.loads(swept.command("predict", "switched", swept.folder / "arrays.npz", "--json").stdout)
    right = [one["prediction"] for one in found] == np.load(swept.folder / "arrays.npz")["y_val"]
    assert right.mean() == pytest.approx(trials[sweep.best].best["val_accuracy"])


def test_a_branch_switch_changes_no_script_trial(swept, tmp_path):
    files = {
        "fit.py": "import sys, parts; print('hello'); print({'val_loss': parts.BASE + int(sys.argv[1])})",
        "parts.py": "BASE = 10",
        "scripted.yaml": "script: {command: 'python fit.py {n}', params: {n: [1, 2]}}",
    }
    switching = Switching(tmp_path, files, {"parts.py": "BASE = 90"})
    sweep, trials = swept.run(tmp_path / "scripted.yaml", switching)
    assert [trial.value for trial in trials] == [11, 12]
    assert sweep.facts["code"]["commit"] == switching.commit
    assert "hello" in swept.home.log(sweep.uid, 0).read_text()
    with pytest.raises(InputError, match="ran a script"):
        swept.command("export", "scripted", "-o", tmp_path / "export")


def test_a_network_that_pools_too_often_is_invalid_and_the_sweep_goes_on(swept):
    model = {"type": "cnn", "filters": [2], "blocks": [4, 1]}
    sweep, (deep, shallow) = swept.run({"name": "pooled", "data": "train", "model": model})
    assert (deep.state, deep.history, shallow.state, sweep.best) == ("invalid", [], "complete", 1)
    assert "too small for 4 blocks" in deep.reason
    with pytest.raises(InputError, match="ended as `invalid`"):
        swept.command("predict", "pooled", swept.folder / "val", "--trial", 0)


@pytest.mark.parametrize(
    ("name", "smaller", "accuracy"),
    [
        ("residual_builder", {"model.params.blocks": 1, "model.params.dropout": 0.3, "train.epochs": 1}, 0.8),
        ("spirals_script", {"script.params.units": 64, "script.params.rate": 0.5, "search.trials": 1}, 0.95),
    ],
)
def test_the_examples_learn(swept, pytestconfig, name, smaller, accuracy):
    path = pytestconfig.rootpath / "sweeps" / f"{name}.yaml"
    _, (trial,) = swept.run(path, overrides={**smaller, "resources.cpus": 1})
    assert trial.best["val_accuracy"] > accuracy


def test_the_callback_reports_what_keras_records(capsys):
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    x = np.linspace(0, 1, 8)[:, None]
    history = model.fit(x, x, epochs=2, verbose=0, callbacks=[sweepkit.SweepCallback()]).history
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert printed == [{"epoch": epoch, "loss": loss} for epoch, loss in enumerate(history["loss"], 1)]
