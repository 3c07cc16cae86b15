"""`sweep run` with real training, from the spec to both mirrors."""

import json
import subprocess
import sys

import numpy as np
import pytest

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from tests import command
from tests.tracking.readback import assert_mirrored

SPEC = """
data: {source: ../noisy.npz}
model:
  dense_units: 256
  dropout: [0, 0.1]
train:
  epochs: 8
  batch_size: 16
  optimizer: sgd
  learning_rate: [1e-4, 0.3, 1e30]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Few rows and noisy labels overfit early. The test rows are the validation rows, in another order."""
    root = tmp_path_factory.mktemp("main")
    generator = np.random.default_rng(0)
    x = generator.normal(size=(500, 30)).astype("float32")
    y = (x[:, 0] + generator.normal(size=500) > 0).astype(int)
    held = {"x_val": x[200:], "y_val": y[200:], "x_test": x[:199:-1], "y_test": y[:199:-1]}
    np.savez(root / "noisy.npz", x_train=x[:200], y_train=y[:200], **held)
    (root / "work").mkdir()
    (root / "work" / "job.yaml").write_text(SPEC)
    for name in ("models", "keras", "random"):
        (root / "work" / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")
    return root / "work"


@pytest.fixture(scope="module")
def run(folder):
    return command.sweep(folder, "run", "job.yaml", "--workers", 4, "--json")


@pytest.fixture(scope="module")
def shown(run):
    return json.loads(run.stdout)


def test_six_points_on_four_workers_are_six_trials(shown):
    found = [
        (t["params"]["model.dropout"], t["params"]["train.learning_rate"], t["attempts"])
        for t in shown["trials"]
    ]
    assert found == [(dropout, rate, 1) for dropout in (0, 0.1) for rate in (0.0001, 0.3, 1e30)]


def test_a_diverged_trial_never_ranks_and_the_sweep_goes_on(shown):
    assert [trial["state"] for trial in shown["trials"]] == ["complete", "complete", "diverged"] * 2
    assert (shown["trials"][2]["value"], shown["trials"][2]["verdict"]) == (None, "diverged")
    assert shown["state"] == "complete"


def test_the_score_and_the_saved_weights_are_those_of_the_best_epoch(shown):
    winner = shown["trials"][shown["best"]]
    losses = [epoch["val_loss"] for epoch in winner["history"]]
    assert (winner["value"], winner["best_epoch"]) == (min(losses), losses.index(min(losses)) + 1)
    assert losses[-1] > min(losses) + 0.05
    assert shown["test"]["loss"] == pytest.approx(min(losses), rel=1e-5)


def test_each_epoch_records_scores_and_speed(shown):
    epoch = shown["trials"][0]["history"][0]
    assert all(epoch[key] > 0 for key in ("loss", "accuracy", "val_loss", "val_accuracy", *command.TIMING))


def test_both_mirrors_equal_the_ledger(folder, run):
    ledger = Ledger(Home(folder / "sweep-runs"))
    assert_mirrored(ledger, ledger.find("job"))


def test_off_a_terminal_it_prints_a_line_a_trial_and_no_noise(folder, run):
    first, *rest = run.stderr.splitlines()
    assert first.startswith("job: 6 trials (grid) on ")
    assert sorted(line.split()[1] for line in rest if line.startswith("trial ")) == list("012345")
    assert len(rest) <= 7
    assert command.processes(folder) == []


def test_show_prints_what_run_did_and_a_second_run_trains_nothing(folder, shown):
    assert command.sweep_json(folder, "show", "job") == shown
    again = command.sweep(folder, "run", "job.yaml")
    assert "complete already" in again.stderr
    assert "sweep report job" in again.stdout
    assert command.sweep_json(folder, "show", "job") == shown


def test_one_worker_from_an_unguarded_script_gives_the_same_curves(folder, shown, tmp_path):
    (tmp_path / "main.py").write_text(
        "import json, sys, sweepkit\n"
        f"result = sweepkit.run({str(folder / 'job.yaml')!r}, workers=1, home='elsewhere', quiet=True)\n"
        "assert not {'keras', 'tensorflow', 'mlflow'} & set(sys.modules)\n"
        "assert list(result.trials['model.dropout']) == [0] * 3 + [0.1] * 3\n"
        "assert result.history.query('number == 0')['epoch'].tolist() == list(range(1, 9))\n"
        "assert result.best['value'] == result.trials['value'].min()\n"
        "print(json.dumps(sweepkit.results('job', home='elsewhere').to_dict()))\n"
    )
    done = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == ""
    assert command.curves(json.loads(done.stdout)) == command.curves(shown)
