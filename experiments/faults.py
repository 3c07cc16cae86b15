"""Kill a sweep's processes and cut off its MLflow server at random, then compare it with an undisturbed run.

python -m experiments.faults --faults 200
"""

import argparse
import contextlib
import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from sweepkit.scheduler.failures import RETRIES
from tests import command
from tests.tracking.readback import assert_mirrored
from tests.tracking.server import MlflowServer

SPEC = """
data: {source: mnist_sample, train_size: 2000}
model: {dense_units: [16, 32], dropout: [0, 0.3], batch_norm: true}
train: {epochs: %d, batch_size: 24, log_every: 50}
"""
KINDS = {"worker": 8, "scheduler": 3, "launcher": 1, "mirror writer": 3, "MLflow hung": 3, "MLflow killed": 1}


class Round:
    """One sweep, disturbed until it ends or the faults are used up."""

    def __init__(self, folder: Path, server: MlflowServer, generator: random.Random) -> None:
        self.folder, self.server, self.generator = folder, server, generator
        self.ledger = Ledger(Home(folder / "sweep-runs"))
        self.mend = lambda: None
        self.restart()

    def restart(self) -> None:
        self.losses = 0
        self.run = command.start(self.folder, "run", "../faults.yaml", MLFLOW_TRACKING_URI=self.server.uri)

    def wait(self, longest: float) -> bool:
        """A random while; mostly counted from when training goes on again. False once the sweep is complete."""
        before = self.epochs()
        if self.generator.random() < 0.8:
            while self.run.poll() is None and self.epochs() <= before and not self.complete():
                before = min(before, self.epochs())
                time.sleep(0.1)
        time.sleep(self.generator.uniform(0, longest))
        return self.run.poll() is None

    def epochs(self) -> int:
        return sum(len(trial.history) for one in self.ledger.sweeps() for trial in self.ledger.trials(one.id))

    def complete(self) -> bool:
        return any(sweep.state == "complete" for sweep in self.ledger.sweeps())

    def strike(self, kind: str) -> str | None:
        """Returns the fault that was dealt, if there was anything to hit."""
        if kind.startswith("MLflow"):
            self.mend()
            hung = kind == "MLflow hung"
            (self.server.hang if hung else self.server.stop)()
            self.mend = self.server.resume if hung else self.server.start
            return kind
        if self.generator.random() < 0.5:
            self.restore()
        # A trial that loses its worker too often without progress is meant to fail.
        if kind == "scheduler" or (kind != "mirror writer" and self.losses == RETRIES):
            self.run.kill()
            self.run.communicate()
            self.restart()
            return "scheduler"
        self.losses += kind != "mirror writer"
        with contextlib.suppress(psutil.NoSuchProcess, IndexError):
            self.generator.choice(self.victims(kind)).kill()
            return kind
        return None

    def victims(self, kind: str) -> list[psutil.Process]:
        children = psutil.Process(self.run.pid).children()
        launchers = [child for child in children if "sweepkit.pool.launcher" in child.cmdline()]
        if kind == "worker":
            return [worker for launcher in launchers for worker in launcher.children()]
        return launchers if kind == "launcher" else [child for child in children if child not in launchers]

    def restore(self) -> None:
        self.mend()
        self.mend = lambda: None

    def finish(self) -> dict:
        self.restore()
        _, errors = self.run.communicate()
        assert self.run.returncode == 0, errors
        command.sweep(self.folder, "sync", MLFLOW_TRACKING_URI=self.server.uri)
        assert_mirrored(self.ledger, self.ledger.find("faults"), self.server.uri)
        assert command.processes(self.folder) == []
        return command.sweep_json(self.folder, "show", "faults")


def fault_run(folder: Path, kinds: list[str], seed: int, epochs: int, longest_wait: float) -> dict:
    """Deal these faults, over as many sweeps as it takes. Raises if any result differs."""
    (folder / "faults.yaml").write_text(SPEC % epochs)
    calm = command.sweep_json(folder, "run", "faults.yaml")
    generator, kinds, dealt, totals = random.Random(seed), list(kinds), Counter(), Counter()
    with MlflowServer(folder / "server") as server:
        while kinds:
            place = folder / f"round{totals['sweeps']}"
            place.mkdir()
            disturbed = Round(place, server, generator)
            while kinds and disturbed.wait(longest_wait):
                if fault := disturbed.strike(kinds[0]):
                    dealt[fault] += 1
                    kinds.pop(0)
            shown = disturbed.finish()
            assert command.curves(shown) == command.curves(calm)
            assert (shown["best"], shown["test"]) == (calm["best"], calm["test"])
            totals.update(sweeps=1, trials=len(shown["trials"]), epochs=epochs * len(shown["trials"]))
            totals.update(attempts=sum(trial["attempts"] for trial in shown["trials"]))
    return {"faults": dict(dealt), **totals}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chosen = random.Random(options.seed).choices(list(KINDS), list(KINDS.values()), k=options.faults)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(fault_run(Path(scratch), chosen, options.seed, epochs=250, longest_wait=4)))
    print("The ledger, MLflow and TensorBoard all equal the undisturbed run.")
