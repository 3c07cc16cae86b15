"""Real processes being stopped, killed and run side by side."""

import signal

import pytest

from experiments.faults import fault_run
from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from tests import command
from tests.pool.scripts import eventually
from tests.tracking.readback import assert_mirrored

LONG = """
data: {source: mnist_sample, train_size: 2000}
model: {dense_units: 16, dropout: 0.2}
train: {epochs: 100000, batch_size: 8}
"""
GREEDY = """
import os
import keras
import numpy as np

def build(input_shape, outputs, greedy):
    print("worker", os.getpid())
    if greedy:
        np.ones(2**47, "uint8")
    return keras.Sequential([keras.Input(input_shape), keras.layers.Flatten(), keras.layers.Dense(outputs, "softmax")])
"""


def test_faults_change_nothing_in_the_ledger_or_the_mirrors(tmp_path):
    kinds = ["worker", "MLflow hung", "scheduler", "mirror writer", "MLflow killed", "worker"]
    outcome = fault_run(tmp_path, kinds, seed=0, epochs=60, longest_wait=0.5)
    assert sum(outcome["faults"].values()) == len(kinds)
    assert outcome["attempts"] > outcome["trials"]


def test_a_stop_keeps_every_epoch_and_a_kill_goes_on_from_the_last_checkpoint(tmp_path):
    (tmp_path / "long.yaml").write_text(LONG)
    ledger = Ledger(Home(tmp_path / "sweep-runs"))

    def trial():
        return next((trial for sweep in ledger.sweeps() for trial in ledger.trials(sweep.id)), None)

    kept = []
    for attempt, stop in enumerate((signal.SIGINT, signal.SIGKILL, signal.SIGTERM), 1):
        run = command.start(tmp_path, "run", "long.yaml")
        eventually(lambda attempt=attempt: (found := trial()) and found.attempts == attempt)
        if stop == signal.SIGKILL:
            eventually(lambda kept=kept: trial().covered > len(kept))
        eventually(lambda kept=kept: len(trial().history) > len(kept) + 1)
        run.send_signal(stop)
        _, errors = run.communicate()
        eventually(lambda: not command.processes(tmp_path))
        found = trial()
        if stop != signal.SIGKILL:
            assert (run.returncode, found.state, found.covered) == (130, "queued", len(found.history))
            assert "The same command goes on" in errors
        assert found.history[: len(kept)] == kept
        assert [epoch.epoch for epoch in found.history] == list(range(1, len(found.history) + 1))
        kept = found.history[: found.covered]
    assert (found.attempts, found.generation, ledger.find("long").state) == (3, 0, "interrupted")


def test_a_trial_that_exhausts_memory_fails_alone_and_its_worker_is_replaced(tmp_path):
    (tmp_path / "greedy.py").write_text(GREEDY)
    (tmp_path / "s.yaml").write_text(
        "data: {source: mnist_sample, train_size: 100}\ntrain: {epochs: 1}\n"
        "model: {builder: 'greedy.py:build', params: {greedy: [true, false]}}"
    )
    first, second = command.sweep_json(tmp_path, "run", "s.yaml", "--workers", 1)["trials"]
    assert (first["state"], first["attempts"], second["state"]) == ("failed", 1, "complete")
    assert first["error"].startswith("out of memory")
    logs = command.sweep(tmp_path, "logs", "s").stdout
    assert len({line for line in logs.splitlines() if line.startswith("  worker ")}) == 2


@pytest.mark.timeout(900)
def test_eight_commands_share_a_home_and_no_sweep_is_trained_twice(tmp_path):
    (tmp_path / "train.py").write_text(
        "import sys\n"
        "open('trained.txt', 'a').write(f'{sys.argv[1:]}\\n')\n"
        "for epoch in (1, 2, 3):\n"
        '    print(\'{"epoch": %d, "val_loss": %s}\' % (epoch, float(sys.argv[2]) / epoch))\n'
    )
    names = [*"abcdef", "a", "a"]
    for name in ("first", *names):
        (tmp_path / f"{name}.yaml").write_text(
            f"script: {{command: 'python train.py {name} {{x}}', params: {{x: [1, 2, 3]}}}}"
        )
    command.sweep(tmp_path, "run", "first.yaml")
    ui = command.start(tmp_path, "ui")
    try:
        eventually(lambda: "http://" in ui.stdout.readline())
        runs = [command.start(tmp_path, "run", f"{name}.yaml", "--workers", 1) for name in names]
        outputs = ["".join(run.communicate()) for run in runs]
    finally:
        ui.terminate()
        ui.communicate()
    assert [run.returncode for run in runs] == [0] * 8, outputs
    assert not any("locked" in output for output in outputs)
    trained = (tmp_path / "trained.txt").read_text().splitlines()
    assert len(trained) == len(set(trained)) == 21
    if any("pending" in output for output in outputs):
        command.sweep(tmp_path, "sync")
    ledger = Ledger(Home(tmp_path / "sweep-runs"))
    for sweep in ledger.sweeps():
        assert [trial.value for trial in ledger.trials(sweep.id)] == [1 / 3, 2 / 3, 1]
        assert_mirrored(ledger, sweep)
